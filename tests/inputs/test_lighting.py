"""The sky and the table of reflectances, which the port and the twin share, against closed forms and sums."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from skies import by_axis, write_hdr

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.lighting import sky
from glports.cpu_reference.lighting.light import read_panorama, sky_from
from glports.cpu_reference.lighting.reflectance import reflectance_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hemisphere(rings=400):
    """Directions about +z, and the solid angle of each."""
    down, around = (np.mgrid[0.5:rings, 0.5 : 4 * rings] * np.pi / (2 * rings)).reshape(2, -1)
    ways = np.column_stack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)])
    return ways, np.sin(down) * (np.pi / (2 * rings)) ** 2


def ggx(cosine, roughness):
    return roughness**4 / (np.pi * (cosine**2 * (roughness**4 - 1) + 1) ** 2)


@pytest.mark.parametrize("row, column", [(31, 31), (31, 3), (16, 16), (10, 28), (12, 5)])
def test_the_table_is_the_integral_of_the_specular_brdf(row, column):
    roughness, nv, (lights, angles) = row / 31, column / 31, hemisphere()
    view = np.array([np.sqrt(1 - nv**2), 0, nv])
    half = (lights + view) / np.linalg.norm(lights + view, axis=1, keepdims=True)
    seen, reached = (c + np.sqrt(roughness**4 + (1 - roughness**4) * c**2) for c in (nv, lights[:, 2]))
    shares = ggx(half[:, 2], roughness) / (seen * reached) * lights[:, 2] * angles
    schlick = (1 - half @ view) ** 5
    assert_allclose(reflectance_table()[row, column], [shares @ (1 - schlick), shares @ schlick], atol=0.012)


def test_no_entry_of_the_table_gives_more_than_it_gets():
    table = reflectance_table()
    assert table.min() >= 0 and table.sum(axis=2).min() > 0.3 and table.sum(axis=2).max() <= 1 + 1e-6


def test_each_layer_is_the_sky_under_its_lobe():
    """A sky that is linear in the direction stays so, and shrinks by the lobe's mean cosine."""
    layers = sky.prefiltered(by_axis(64), side=65)
    lights, angles = hemisphere()
    places = {(32, 32): (0, 1, 0), (32, 64): (1, 0, 0), (0, 32): (0, 0, -1), (64, 0): (0, -1, 0)}
    places |= {(48, 16): (-(0.5**0.5), 0, 0.5**0.5), (64, 48): (0, -(0.5**0.5), 0.5**0.5)}
    for layer, roughness in zip(layers, np.linspace(0.02, 1, len(layers)), strict=True):
        lobe = ggx(np.sqrt((1 + lights[:, 2]) / 2), roughness) * lights[:, 2] * angles
        for place, way in places.items():
            assert_allclose(
                layer[place], 0.3 + 0.2 * lobe @ lights[:, 2] / lobe.sum() * np.array(way), atol=0.007
            )


def test_a_small_sun_in_a_large_panorama_keeps_its_power():
    panorama = np.zeros((1000, 2000, 3), np.float32)
    panorama[500, 1000] = 1e5
    lux = 1e5 * (np.pi / 1000) ** 2
    assert_allclose(sky.prefiltered(panorama, side=65)[-1, 32, 64], lux / np.pi, rtol=0.02)


def test_an_even_sky_stays_even():
    assert_allclose(sky.prefiltered(np.full((7, 14, 3), 0.7), side=32), 0.7, rtol=1e-5)


@pytest.mark.parametrize("saved", [{}, {"magic": b"#?RGBE"}, {"newline": b"\r\n"}])
def test_a_panorama_is_read_as_programs_save_it(saved):
    assert_allclose(
        read_panorama(write_hdr("ciel été.HDR", 50 * by_axis(4), **saved)), 50 * by_axis(4), atol=0.13
    )


def test_a_sky_that_is_saved_again_is_read_again():
    first = sky_from(write_hdr("a.hdr", np.full((4, 8, 3), 0.5)))
    assert sky_from("a.hdr") is first
    assert_allclose(sky_from(write_hdr("a.hdr", np.full((5, 10, 3), 2.0))), 4 * first, rtol=0.01)


def test_a_bad_panorama_is_refused_with_its_cause(tmp_path, monkeypatch):
    whole = write_hdr("whole.hdr", by_axis(16)).read_bytes()
    files = {"cut": whole[:-300], "empty": b""}
    for name, contents in files.items():
        (tmp_path / f"{name}.hdr").write_bytes(contents)
    monkeypatch.setattr("glports.cpu_reference.lighting.light.MOST_PIXELS", 16 * 32)
    write_hdr("huge.hdr", by_axis(17))
    write_hdr("square.hdr", by_axis(16)[:, :16])
    Image.new("RGB", (8, 4)).save("photo.png")
    for name, words in {
        "cut.hdr": "cut off",
        "empty.hdr": "damaged",
        "huge.hdr": "the limit is 16K",
        "square.hdr": "twice as wide",
        "photo.png": "does not say how bright",
        ".": "not a file",
    }.items():
        with pytest.raises(CannotRun, match=words):
            sky_from(name)
