"""The ports pass with other drivers' habits, and with the same bounds."""

import pytest
from helpers import ARTICLES_PORTS, ROOT, slow

from habits.evidence import DRIVERS_TEXT, PROGRAMS
from habits.names import SETS

pytestmark = pytest.mark.gl
BRIEFLY = "--steps 2 --json"
ROUNDS = "The driver rounds each point's size "


@pytest.fixture
def strict_check(python):
    """A check in which a name that dangles is sure to be spoilt: Python frees it, and writes over it."""

    def results(variables, words):
        variables = variables | {"PYTHONMALLOC": "debug"}
        return python(variables, PROGRAMS / "collecting.py", "check", words, BRIEFLY).json["results"]

    return results


@pytest.fixture
def check(glports_on):
    """The command as a user runs it, whose JSON must survive a driver that prints."""

    def results(variables, words, code=0):
        return glports_on(variables, "check --jobs 1", words, BRIEFLY, code=code).json["results"]

    return results


@pytest.fixture
def changed_port(tmp_path):
    """`changed_port(old, new)` writes mass_spring with a change, and gives the words that check it."""

    def change(old, new):
        source = (ROOT / "ports/mass_spring.py").read_text("utf-8")
        assert old in source
        (tmp_path / "mine.py").write_text(source.replace(old, new), "utf-8")
        return "mine.py --scene patch"

    return change


def assert_all_pass(results):
    """The sanitizer must have run, and must agree with the driver without the twin's help."""
    assert results and all(each["ok"] and each["sanitized"] and each["pixels"] for each in results)
    assert not any(each["overruled"] or each["findings"] for each in results)


def test_the_ports_with_buffer_textures_and_captures_pass_on_a_mac(strict_check, with_habits):
    ports = "mass_spring cloth mass_spring_volume skinning"
    results = strict_check(with_habits("mac", "dangling-varying-names"), f"{ports} --count 27")
    assert_all_pass(results)
    assert {each["port"] for each in results} == set(ports.split())
    assert any(f"{ROUNDS}to the nearest whole number" in (each["driver_fault"] or "") for each in results)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["skinning --scene chain", "skinning_deferred --scene cards"])
def test_a_newer_port_with_captures_keeps_their_names_until_the_link(case, strict_check, with_habits):
    variables = with_habits("other", without=["prints-to-stdout"])
    assert_all_pass(strict_check(variables, case))


@pytest.mark.slow
def test_a_port_that_leaves_a_buffer_texture_bound_crashes(check, changed_port, with_habits):
    words = changed_port("GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)", "pass")
    [result] = check(with_habits("mac"), words, code=1)
    assert "crashed" in result["failure"]


@pytest.mark.slow
def test_a_port_that_lets_its_names_dangle_does_not_link(python, changed_port, with_habits):
    words = changed_port('b"out_velocity"', '"out_velocity"')
    variables = with_habits("dangling-varying-names") | {"PYTHONMALLOC": "debug"}
    assert "does not link" in python(variables, PROGRAMS / "collecting.py", "check", words, code=2).err


@pytest.mark.parametrize(
    ("habits", "rounding"),
    [
        slow("mac", "to the nearest whole number"),
        ("other", "down to a multiple of 1/8"),
        ("points-cut-to-whole", "down to a whole number"),
    ],
)
def test_a_rounding_of_points_is_measured_and_named(habits, rounding, check, with_habits):
    [result] = check(with_habits(habits), "particles --scene burst --variant subdata")
    assert_all_pass([result])
    assert ROUNDS + rounding in result["driver_fault"]


@pytest.mark.parametrize(
    ("habits", "faults"),
    [
        slow("other", [f"{ROUNDS}down to a multiple of 1/8."]),
        ("points-rounded-to-eighths point-granularity-eighth", []),
        slow("mac", [f"{ROUNDS}to the nearest whole number."]),
    ],
)
def test_the_doctor_names_a_rounding_only_if_it_is_a_fault(habits, faults, glports_on, with_habits):
    ran = glports_on(with_habits(*habits.split(), "prints-to-stdout"), "doctor --json")
    assert [each for each in ran.json["faults"] if "point" in each] == faults
    assert f"{DRIVERS_TEXT}a context" in ran.err and f"{DRIVERS_TEXT}linking" in ran.err


@pytest.mark.parametrize(
    "case",
    [
        "particles_gpu --scene edges",
        "boids_grid --scene ties",
        slow("boids --scene few"),
        slow("cloth --scene rag"),
    ],
)
def test_a_port_passes_with_the_other_habits(case, check, with_habits):
    """These take sines, normalize vectors, fill new buffers, and depend on no order of invocations."""
    assert_all_pass(check(with_habits("other"), case))


def test_a_sine_beyond_what_direct3d_allows_still_fails_a_port(check, with_habits):
    [result] = check(with_habits("wrong-sine"), "particles_gpu --scene edges", code=1)
    assert 1 < result["worst"] < 1.5 and not result["driver_fault"]


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS)
def test_the_tour_passes(name, glports_on, with_habits, tmp_path):
    ran = glports_on(with_habits(name), "tour")
    pictures = {path.stem for path in (tmp_path / "pictures").iterdir()}
    # A Mac has no compute shaders.
    assert pictures == set(ARTICLES_PORTS) - ({"boids"} if name == "mac" else set()) and " agree" in ran.out


@pytest.mark.slow
def test_the_tests_can_be_collected_with_no_egl(python, with_habits):
    python(with_habits("no-egl"), "-m pytest --collect-only -qq -p no:cacheprovider", ROOT / "tests")


def test_a_character_looks_as_in_three_js_on_a_mac(python, with_habits, models):
    chosen = "-q -p no:cacheprovider -k three_js --models"
    said = python(with_habits("mac"), "-m pytest", ROOT / "tests/parts/test_light.py", chosen, models).out
    assert "2 passed, 2 skipped" in said  # a Mac has no compute shader, so only the simulator's way is open
