"""The light as a user gives it: to a part as a `Light`, or to a port by `--sun` and `--sky`."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.arrays import numbers
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.lighting import sky as skies
from glports.cpu_reference.scene import require

SUN = 3.0  # lux. A white surface that faces it is then about white
MOST_PIXELS = 16_384 * 8_192


class Light:
    """A sun and a sky.

    `sun` is in glTF's lux, a number or a colour. `sky` is a radiance that comes from all round, a number or
    a colour, or the path of an equirectangular .hdr file. By default it is the built-in one, and 0 is none.
    """

    __slots__ = ("_sky", "_sun", "_towards_sun")

    def __init__(
        self, towards_sun: ArrayLike, sun: ArrayLike = SUN, sky: ArrayLike | os.PathLike[str] | None = None
    ) -> None:
        direction = numbers("towards_sun", towards_sun, 3)
        require(direction.any(), "towards_sun is the direction to the sun, and cannot be (0, 0, 0)")
        self._towards_sun = direction / np.abs(direction).max()
        self._sun = colour_of("sun", sun)
        self._sky = sky_from(sky)


def unpacked(light: Light) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The direction to the sun, its colour, and the sky's texels. To a user, a `Light` shows none of them."""
    return light._towards_sun, light._sun, light._sky


def colour_of(name: str, given: Any) -> np.ndarray:
    """From a number, or from red, green and blue."""
    colour = numbers(name, given, *([] if np.isscalar(given) else [3]))
    is_in_range = ((colour >= 0) & (colour <= skies.MOST_RADIANCE)).all()
    require(is_in_range, f"{name} must be from 0 to {skies.MOST_RADIANCE:g}, not {colour.tolist()}")
    return np.full(3, colour, np.float32)


def sky_from(given: Any) -> np.ndarray:
    if given is None:
        return skies.built_in()
    if not isinstance(given, str | os.PathLike):
        is_image = isinstance(given, np.ndarray) and given.ndim > 1
        require(not is_image, "sky is a number, a colour or the path of an .hdr file, and cannot be an image")
        return skies.uniform(colour_of("sky", given))
    path = Path(given).expanduser()
    try:
        status = path.stat()
    except OSError as error:
        raise CannotRun(f"cannot read the sky {path}: {error.strerror}") from error
    require(path.is_file(), f"the sky {path} is not a file")
    return sky_in(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def sky_in(path: Path, *version: int) -> np.ndarray:
    """The cache lets a program make a new `Light` in every frame."""
    return skies.prefiltered(read_panorama(path))


def error_of(image: Any) -> str:
    return str(image.geterror()).strip().partition("\n")[0]


def read_panorama(path: Path) -> np.ndarray:
    import OpenImageIO  # it is large, and only a user's own sky needs it

    image = OpenImageIO.ImageBuf(str(path))
    header = image.nativespec()
    if image.has_error:
        raise CannotRun(f"the sky {path} is damaged, or is not an .hdr file ({error_of(image)})")
    require(
        image.file_format_name in ("hdr", "openexr"),
        f"the sky {path} is not an .hdr or .exr file, so it does not say how bright its light is",
    )
    size = f"{header.width:,} x {header.height:,}"
    require(header.width * header.height <= MOST_PIXELS, f"the sky {path} is {size}, and the limit is 16K")
    if not image.read(force=True, convert="float"):
        raise CannotRun(f"the sky {path} is cut off or damaged ({error_of(image)})")
    pixels = np.asarray(
        (OpenImageIO.ImageBufAlgo.reorient(image) if image.orientation > 1 else image).get_pixels()
    )
    rows, columns, channels = pixels.shape
    require(
        abs(columns / rows - 2) < 0.1,
        f"the sky {path} is {size}, but an equirectangular panorama is twice as wide as it is high",
    )
    radiance = pixels[..., :3] if channels >= 3 else pixels[..., [0, 0, 0]]
    # In half floats a sun may overflow. It is then taken to be as bright as the brightest other value.
    brightest = np.max(radiance, where=np.isfinite(radiance), initial=0)
    np.fmax(radiance, 0, out=radiance)  # NaN becomes 0
    return np.fmin(radiance, min(brightest, skies.MOST_RADIANCE), out=radiance)
