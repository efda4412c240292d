"""Writes SVG that reads on a light or a dark page, and that moves inside an <img>.

A point is a complex number, x + yj, in pixels from the top left. A style is a list of CSS classes: a colour
of the palettes, and any of those in STYLE. An animation's first frame is also the still picture.
"""

import cmath
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

WIDTH = 720
COLOURS = "card", "ink", "grey", "blue", "orange", "green", "purple"
LIGHT = dict(
    zip(COLOURS, ["#fbfcfd", "#1f2328", "#545d68", "#0757ba", "#a33f00", "#15682d", "#7139c9"], strict=True)
)
DARK = dict(
    zip(COLOURS, ["#161b22", "#e6edf3", "#a3adb8", "#79b8ff", "#ffa657", "#62d275", "#d2a8ff"], strict=True)
)
TINT = 0.13  # the opacity of a tinted fill
STYLE = f"""
svg{{font:14px Helvetica,Arial,sans-serif;text-anchor:middle;fill:none;stroke-linejoin:round}}
rect,circle,path{{stroke:currentColor;stroke-width:1.5}}text,.solid,.tint{{fill:currentColor}}
.tint{{fill-opacity:{TINT}}}.bare{{stroke:none}}.faint{{stroke-width:1;stroke-opacity:.4}}
.thick{{stroke-width:3}}.dashed{{stroke-dasharray:5 4}}.start{{text-anchor:start}}.end{{text-anchor:end}}
.bold{{font-weight:bold}}tspan{{font:13px Menlo,Consolas,'DejaVu Sans Mono',monospace}}
"""


def rules(palette: dict[str, str]) -> str:
    colours = "".join(f".{name}{{color:{colour}}}" for name, colour in palette.items())
    return f"{colours}.hollow{{fill:{palette['card']}}}"


def written(value: Any) -> str:
    """Numbers are rounded twice, so that a last bit that differs between machines cannot tip a tie."""
    if isinstance(value, str):
        return value
    if isinstance(value, complex):
        return f"{written(value.real)},{written(value.imag)}"
    return f"{round(round(float(value), 3), 2) + 0.0:g}"


def through(points: Iterable[complex], closed: bool = False) -> str:
    """The data of a path of straight lines."""
    return "M" + " ".join(written(complex(each)) for each in points) + "Z" * closed


def plane(origin: complex, scale: float) -> Callable[[Any], complex]:
    """A function that takes a vector with y up to its point on the page."""
    return lambda vector: origin + scale * complex(vector[0], -vector[1])


class Group:
    """An element of the picture. One can draw in a group, and animate any element."""

    def __init__(self, element: Element) -> None:
        self.element = element

    def add(self, tag: str, style: str = "", **attributes: Any) -> "Group":
        named = {name.replace("_", "-"): written(value) for name, value in attributes.items()}
        return Group(SubElement(self.element, tag, named | ({"class": style} if style else {})))

    def group(self, style: str = "") -> "Group":
        return self.add("g", style)

    def text(self, at: complex, words: object, style: str = "") -> "Group":
        """The lines are centred on the point, and what stands between backticks is set as code."""
        lines = str(words).split("\n")
        group = self.group() if len(lines) > 1 else self
        for n, line in enumerate(lines):
            text = group.add("text", style, x=at.real, y=at.imag + 5 + 18 * n - 9 * (len(lines) - 1))
            text.element.text, *pieces = line.split("`")
            for code, after in zip(pieces[::2], pieces[1::2], strict=True):
                span = text.add("tspan").element
                span.text, span.tail = code, after
        return group if len(lines) > 1 else text

    def line(self, points: Iterable[complex], style: str = "", closed: bool = False) -> "Group":
        return self.add("path", style, d=through(points, closed))

    def circle(self, at: complex, radius: float, style: str = "solid") -> "Group":
        return self.add("circle", style, cx=at.real, cy=at.imag, r=radius)

    def box(
        self, at: complex, size: complex, words: object = "", style: str = "grey", rx: int = 4
    ) -> "Group":
        """A rectangle about the point, with words in it."""
        group, corner = self.group() if words != "" else self, at - size / 2
        box = group.add("rect", style, x=corner.real, y=corner.imag, width=size.real, height=size.imag, rx=rx)
        if words == "":
            return box
        group.text(at, words)
        return group

    def buffer(self, at: complex, size: complex, words: str, colour: str = "blue") -> None:
        """A flow chart's cylinder."""
        corner, arc = at - size / 2, f"a{size.real / 2:g},7 0 0 "
        right, left = f"{size.real:g},0", f"{-size.real:g},0"
        body = f"M{written(corner)}{arc}1 {right}v{size.imag:g}{arc}1 {left}Z"
        self.add("path", f"{colour} tint", d=body)
        self.add("path", colour, d=f"M{written(corner)}{arc}0 {right}")
        self.text(at + 6j, words)

    def arrow(self, points: Sequence[complex], style: str = "") -> "Group":
        *way, tip = points
        back = cmath.rect(11 if "thick" in style else 8, cmath.phase(way[-1] - tip))
        group = self.group(" ".join(word for word in style.split() if word in COLOURS))
        group.line([*way, tip + 0.9 * back], style)
        group.line([tip, tip + back * (1 + 0.45j), tip + back * (1 - 0.45j)], "solid bare", closed=True)
        return group

    def bracket(
        self, left: complex, right: complex, words: str, style: str = "grey", side: complex = 1j
    ) -> None:
        """A bracket along a row, with its words on that side of it."""
        self.line([left - 6 * side, left, right, right - 6 * side], style)
        self.text((left + right) / 2 + (14 + 9 * words.count("\n")) * side, words, style)

    def animate(self, name: str, frames: Sequence[Any], seconds: float, smooth: bool = True) -> "Group":
        """An attribute takes these values in turn, for ever. `translate` and `scale` are transforms."""
        values = [written(each) for each in frames]
        timing = {"values": ";".join(values), "dur": f"{seconds:g}s", "repeatCount": "indefinite"}
        timing["calcMode"] = "linear" if smooth else "discrete"
        if name in ("translate", "scale"):
            self.element.set("transform", f"{name}({values[0]})")
            self.add("animateTransform", attributeName="transform", type=name, **timing)
        else:
            self.element.set(name, values[0])
            self.add("animate", attributeName=name, **timing)
        return self

    def during(self, frames: Iterable[object], seconds: float) -> "Group":
        """A new group, which shows only in the frames that are true."""
        return self.group().animate("opacity", [bool(each) for each in frames], seconds, smooth=False)


class Diagram(Group):
    """A picture on a card of its own, which keeps it legible whatever the colour of the page."""

    def __init__(self, height: int, title: str, description: str) -> None:
        size = {"width": str(WIDTH), "height": str(height), "viewBox": f"0 0 {WIDTH} {height}"}
        super().__init__(
            Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "class": "ink"} | size, role="img")
        )
        style = f"{STYLE}{rules(LIGHT)}\n@media(prefers-color-scheme:dark){{{rules(DARK)}}}\n"
        for tag, text in (("title", title), ("desc", description), ("style", style)):
            self.add(tag).element.text = text
        self.box(complex(WIDTH, height) / 2, complex(WIDTH - 1, height - 1), "", "grey faint hollow", rx=10)

    def markup(self) -> str:
        for child in self.element:
            child.tail = "\n"
        return tostring(self.element, "unicode") + "\n"


def bow(start: complex, end: complex, rise: float, points: int = 17) -> list[complex]:
    """A parabola that rises this far to the left of the way from the start to the end."""
    aside = cmath.rect(rise, cmath.phase(end - start)) * -1j
    shares = [n / (points - 1) for n in range(points)]
    return [start + t * (end - start) + 4 * t * (1 - t) * aside for t in shares]


def arc(centre: complex, radius: float, first: float, last: float) -> list[complex]:
    """The points of an arc, with its angles in degrees anticlockwise."""
    angles = (first + (last - first) * n / 24 for n in range(25))
    return [centre + cmath.rect(radius, -angle * cmath.pi / 180) for angle in angles]


def short(start: complex, end: complex, gap: float) -> list[complex]:
    """The line between two points, with a gap at each end."""
    step = cmath.rect(gap, cmath.phase(end - start))
    return [start + step, end - step]
