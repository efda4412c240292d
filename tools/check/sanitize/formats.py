"""Texel formats: how their bytes become the words that a shader reads, and what a store keeps."""

import re
from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.cpu_reference.bounded.numbers import ULP

REGULAR = re.compile(r"GL_(R|RG|RGB|RGBA)(8|16|32)(|_SNORM|F|I|UI)")
LETTERS = {"": "u", "_SNORM": "i", "F": "f", "I": "i", "UI": "u"}
GL_TYPES = {
    "i1": GL.GL_BYTE, "u1": GL.GL_UNSIGNED_BYTE, "i2": GL.GL_SHORT, "u2": GL.GL_UNSIGNED_SHORT,
    "i4": GL.GL_INT, "u4": GL.GL_UNSIGNED_INT, "f2": GL.GL_HALF_FLOAT, "f4": GL.GL_FLOAT,
}  # fmt: skip


class Format(NamedTuple):
    """A format, as the type that it is read back in."""

    name: str
    channels: int
    stored: np.dtype
    normalised: bool = False
    error: float = 0.0  # of a value that is read, where the driver may decode it roughly
    regular: bool = True  # whether that type is just what its bytes hold

    @property
    def is_integer(self) -> bool:
        return self.stored.kind != "f" and not self.normalised

    @property
    def size(self) -> int:
        return self.channels * self.stored.itemsize if self.regular else 4

    @property
    def for_reading(self) -> tuple[int, int]:
        """The format and the type for glGetTexImage."""
        layout = ("RED", "RG", "RGB", "RGBA")[self.channels - 1] + "_INTEGER" * self.is_integer
        return getattr(GL, f"GL_{'DEPTH_COMPONENT' if 'DEPTH' in self.name else layout}"), GL_TYPES[
            self.stored.str[1:]
        ]

    def values(self, texels: np.ndarray) -> np.ndarray:
        """As a shader reads them: float32, int32 or uint32."""
        if not self.normalised:
            return texels.astype(f"{self.stored.kind}4")
        values = np.maximum(texels / np.iinfo(self.stored).max, -1)
        if "SRGB" in self.name:
            colour = values.reshape(-1, self.channels)[:, :3]
            colour[:] = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
        return values.astype(np.float32)

    def radii(self, values: np.ndarray) -> np.ndarray | None:
        if self.normalised or self.error:
            return np.where(values == np.rint(values), 0, 2 * ULP * np.abs(values) + self.error)
        if self.stored == np.float16:  # its subnormals may be flushed
            return np.where(np.abs(values) < 2.0**-14, np.abs(values), 0)
        return None

    @property
    def limits(self) -> dict[str, object]:
        """Fields of the machine's VIEW."""
        least, greatest, step, relative_step = -np.inf, np.inf, 0.0, 0.0
        if self.name == "R11F_G11F_B10F":
            least, greatest, step, relative_step = 0, 64512, 2.0**-14, 2.0**-5
        elif self.name == "RGB10_A2UI":
            least, greatest = 0, 3  # all that every channel holds
        elif self.name == "RGB10_A2":
            least, greatest, step = 0, 1, 1 / 3
        elif self.normalised:
            least, greatest, step = -(self.stored.kind == "i"), 1, 1 / np.iinfo(self.stored).max
        elif self.is_integer:
            least, greatest = np.iinfo(self.stored).min, np.iinfo(self.stored).max
        elif self.stored == np.float16:
            least, greatest, step, relative_step = -65504, 65504, 2.0**-14, 2.0**-10
        limits = {"least": least, "greatest": greatest, "step": step, "relative_step": relative_step}
        return {"channels": self.channels, **limits}


BYTE, FLOAT = np.dtype("u1"), np.dtype("f4")
OTHERS = [
    *(Format(name, n, BYTE, True) for n, name in enumerate(("RED", "RG", "RGB", "RGBA"), 1)),
    *(Format(name, n, BYTE, True, error=1 / 255) for n, name in ((3, "SRGB8"), (4, "SRGB8_ALPHA8"))),
    Format("R11F_G11F_B10F", 3, FLOAT, regular=False),
    Format("RGB10_A2", 4, FLOAT, error=ULP, regular=False),
    Format("RGB10_A2UI", 4, np.dtype("u4"), regular=False),
    *(
        Format(f"DEPTH{suffix}", 1, FLOAT, error=2.0**-16, regular=False)
        for suffix in ("_COMPONENT", "_COMPONENT16", "_COMPONENT24", "_COMPONENT32", "_COMPONENT32F")
    ),
    *(
        Format(name, 1, FLOAT, error=2.0**-16, regular=False)
        for name in ("DEPTH24_STENCIL8", "DEPTH32F_STENCIL8")
    ),
]
FORMATS = {int(getattr(GL, f"GL_{each.name}")): each for each in OTHERS} | {
    int(value): Format(
        name[3:],
        len(found[1]),
        np.dtype(f"{LETTERS[found[3]]}{int(found[2]) // 8}"),
        found[3] in ("", "_SNORM"),
    )
    for name, value in vars(GL).items()
    if (found := REGULAR.fullmatch(name))
}


def format_of(internal: int) -> Format:
    """Any other, such as a compressed one, is read as the driver converts it."""
    return FORMATS.get(internal, Format(f"the format {internal:#x}", 4, FLOAT, error=2.0**-5, regular=False))
