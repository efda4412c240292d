"""An image gives the same texels however it was saved, or is refused."""

import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.images import read_image

GREY = np.arange(256, dtype=np.uint8).reshape(8, 32)
DEEP = GREY.astype(np.uint16) * 257
WANTED = np.dstack([GREY, GREY, GREY, np.full_like(GREY, 255)])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", DEEP),
        ("a.tif", DEEP),
        ("a.tif", DEEP.astype(">u2")),
        ("a.tif", (GREY / 255).astype(np.float32)),
    ],
)
def test_more_than_eight_bits(name, values, tmp_path):
    Image.fromarray(values).save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), WANTED)


@pytest.mark.parametrize("white", [65535, 1023])
def test_a_pgm_of_two_bytes(white, tmp_path):
    values = np.round(GREY / 255 * white).astype(">u2")
    (tmp_path / "a.pgm").write_bytes(b"P5 32 8 %d\n" % white + values.tobytes())
    np.testing.assert_array_equal(read_image(tmp_path / "a.pgm"), WANTED)


def test_a_deep_png_keeps_its_transparent_value(tmp_path):
    Image.fromarray(DEEP).save(tmp_path / "a.png", transparency=5 * 257)
    assert np.flatnonzero(read_image(tmp_path / "a.png")[..., 3] == 0).tolist() == [5]


@pytest.mark.parametrize("values", [GREY.astype(np.float32), np.float32([[np.nan]]), GREY.astype(np.int32)])
def test_values_with_no_known_white_are_refused(values, tmp_path):
    Image.fromarray(values).save(tmp_path / "a.tif")
    with pytest.raises(CannotRun, match="save it with 8 or 16 bits"):
        read_image(tmp_path / "a.tif")


def png_with_xmp(megabytes):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", " " * (megabytes << 20), zip=True)
    Image.fromarray(GREY).save(stream := io.BytesIO(), "PNG", pnginfo=text)
    return stream


def test_a_png_with_a_long_history(tmp_path):
    (tmp_path / "a.png").write_bytes(png_with_xmp(3).getvalue())
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), WANTED)
    np.testing.assert_array_equal(read_image(png_with_xmp(3)), WANTED)
    with pytest.raises(CannotRun, match="too large"):
        read_image(png_with_xmp(65))


def test_a_photograph_is_turned_upright_and_a_models_texture_is_not(tmp_path):
    (exif := Image.Exif())[0x0112] = 3  # upside down
    Image.fromarray(DEEP).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), WANTED[::-1, ::-1])
    np.testing.assert_array_equal(read_image(io.BytesIO((tmp_path / "a.png").read_bytes())), WANTED)
