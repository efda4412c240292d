"""What the panel says of each parameter: its label, its slider's ends and its tooltip. Nothing here draws."""

import math
from textwrap import fill
from typing import Any, NamedTuple

from glports.cpu_reference.files.names import printable
from glports.cpu_reference.parameters import About, Parameters, describe

FAR = 50  # a limit that is more than so many times the starting value would leave a slider too coarse to use
REACH = 4  # how many times that value a slider then goes to
WIDE = 100  # a slider whose ends are in this ratio or more is logarithmic


class Row(NamedTuple):
    """One parameter in the panel."""

    name: str
    about: About
    start: Any  # its value when the window opened

    @property
    def label(self) -> str:
        words = self.name.replace("_", " ").strip()
        return printable(self.about.label or words[:1].upper() + words[1:])

    @property
    def is_colour(self) -> bool:
        about = self.about
        is_named_so = any(word in self.name + about.meaning for word in ("colour", "color"))
        has_channels = isinstance(self.start, tuple) and len(self.start) in (3, 4)
        return is_named_so and has_channels and (about.least, about.greatest) == (0, 1)

    @property
    def has_slider(self) -> bool:
        return not (isinstance(self.start, bool) or self.about.names or self.is_colour)

    @property
    def ends(self) -> tuple[float, float]:
        """Within the limits. They do not follow the present value, so a drag never moves them."""
        least, greatest = self.about.least, self.about.greatest
        if self.about.slider:
            low, high = self.about.slider
            if low < greatest and high > least:
                return max(low, least), min(high, greatest)
        size = max(map(abs, parts_of(self.start))) or 1
        reach = round_up(REACH * size)
        return (least if least >= -FAR * size else -reach), (greatest if greatest <= FAR * size else reach)

    @property
    def is_logarithmic(self) -> bool:
        low, high = self.ends
        return 0 < WIDE * low <= high

    def rounded(self, value: float) -> float:
        """A slider's place as a short number, about as fine as a pixel of it."""
        low, high = self.ends
        scale = value if self.is_logarithmic else high - low
        if scale > 0:
            value = round(value, 2 - math.floor(math.log10(scale)))
        return min(max(value, low), high)

    def setting(self, value: Any) -> str:
        """As `--set` takes it."""
        text = self.about.names[value] if self.about.names else text_of(value).replace(" ", "")
        return printable(f"{self.name}={text}")

    def tooltip(self, value: Any) -> str:
        about = self.about
        lines = [fill(printable(f"{self.label}: {about.meaning}"), 56)]
        if self.has_slider:
            lines.append(f"Type {limits_of(about)} in the box")
        return "\n".join([*lines, f"--set {self.setting(value)}"])


def rows_of(params: Parameters) -> list[Row]:
    """The internal ones come last."""
    rows = (Row(name, about, getattr(params, name)) for name, about in describe(params).items())
    return sorted(rows, key=lambda row: row.about.internal)


def parts_of(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def round_up(number: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(number))
    return next(each for digit in (1, 2, 5, 10) if (each := float(f"{digit}e{power}")) >= number)


def limits_of(about: About) -> str:
    match about.least > About.least, about.greatest < About.greatest:
        case True, True:
            return f"any number from {about.least:g} to {about.greatest:g}"
        case True, False:
            return f"any number from {about.least:g} up"
        case False, True:
            return f"any number up to {about.greatest:g}"
    return "any number"


def text_of(value: Any) -> str:
    """As its box shows it."""
    if isinstance(value, tuple):
        return ", ".join(f"{part:.4g}" for part in value)
    return str(value).lower() if isinstance(value, int) else f"{value:.6g}"
