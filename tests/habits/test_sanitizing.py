"""A right program is not failed for its driver's habits, and a fault of the driver's is named."""

import pytest

from habits.evidence import DRIVERS_TEXT, PROGRAMS

pytestmark = pytest.mark.gl
KNOWN = "a known fault of the driver's: "
WINDOW_VALUES = 4 * 64 * 64  # the channels of each pixel of the programs' window


def known_faults(report):
    """Return what is said of each known fault. There must be no other finding."""
    assert all(each["severity"] == "warning" and KNOWN in each["message"] for each in report["findings"])
    return [each["message"].removeprefix(KNOWN) for each in report["findings"]]


def test_with_a_macs_habits_everything_is_judged(sanitized, with_habits):
    """The buffer texture's format is misreported, and the query for its buffer is refused."""
    report = sanitized(with_habits("mac"), "gradient buffer_texture tessellation medium_point")
    assert known_faults(report) == ["The driver rounds each point's size to the nearest whole number"]
    assert report["not_judged"] == []


def test_softpipes_fault_is_not_blamed_on_another_driver(sanitized, with_habits):
    report = sanitized(with_habits("mac"), "flat_point")
    assert known_faults(report) == ["The driver rounds each point's size to the nearest whole number"]


def test_with_the_other_habits_everything_is_judged(sanitized, with_habits):
    """The tessellator's process and the JSON both have a driver that prints."""
    scenes = "large_point wireframe waves directions tessellation small_point"
    report = sanitized(with_habits("other"), scenes)
    assert known_faults(report) == ["The driver rounds each point's size down to a multiple of 1/8"]
    assert report["not_judged"] == []


def test_a_window_is_judged_up_to_its_edge_and_its_srgb_is_named(sanitized, with_habits):
    report = sanitized(with_habits("other", without=["unowned-pixels"]), "gradient large_viewport srgb")
    assert known_faults(report) == [
        "The driver converts the window's colours to sRGB, though it reports the window as linear"
    ]
    assert report["not_judged"] == [] and report["compared"] == 3 * WINDOW_VALUES


def test_pixels_that_a_window_does_not_own_prove_nothing(sanitized, with_habits):
    report = sanitized(with_habits("other"), "gradient large_viewport srgb")
    assert report["findings"] == [] and report["compared"] > 0
    assert report["not_judged"] and all("need not own all its pixels" in why for why in report["not_judged"])


def test_a_nan_in_a_window_is_not_taken_for_a_pixel_that_it_does_not_own(glports_on, with_habits):
    ran = glports_on(with_habits(), "sanitize", PROGRAMS / "near_nan.py", code=1)
    assert "not_finite: the driver stored a NaN" in ran.out


def test_what_the_specification_allows_is_no_fault(sanitized, with_habits):
    """A size may be rounded to the granularity, and anisotropy needs no mipmaps."""
    variables = with_habits("points-rounded-to-eighths", "point-granularity-eighth")
    assert sanitized(variables, "small_point anisotropy")["findings"] == []


def test_a_sine_beyond_what_direct3d_allows_still_fails(sanitized, with_habits):
    report = sanitized(with_habits("wrong-sine", "points-cut-to-whole"), "small_point waves", code=1)
    sine, point = report["findings"]
    assert sine["severity"] == "error" and "the driver and glports disagree" in sine["message"]
    assert point["message"] == f"{KNOWN}The driver rounds each point's size down to a whole number"


def test_the_json_of_explain_survives_a_driver_that_prints(glports_on, with_habits):
    variables = with_habits("other", without=["unowned-pixels"])
    ran = glports_on(variables, "explain --json", PROGRAMS / "right.py", "gradient")
    assert ran.json["causes"] == [] and DRIVERS_TEXT in ran.err
