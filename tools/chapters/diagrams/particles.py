"""The diagrams of docs/particles.md."""

import re

import numpy as np

from glports.cpu_reference.particles.scenes import sprite as glow
from glports.tools.catalog.loading import ROOT
from glports.tools.chapters.diagrams.svg import Diagram, bow
from glports.tools.chapters.worked import ageing, figure


def pool() -> Diagram:
    svg = Diagram(300, "A death in the pool", "B dies, and E moves into its slot. The living stay one range.")
    dt, size = 0.1, 98 + 50j
    before, after = ageing([0.9, 0.05, 0.7, 0.4, 0.6], dt)
    slots = [190 + 110 * n + 215j for n in range(len(before))]
    # The frames show the end, then the start, the death, and the move.
    shares, seconds = [1.0] * 12 + [0.0] * 14 + [n / 8 for n in range(9)], 8.75
    svg.text(24 + 64j, "Before", "bold start")
    svg.text(24 + 215j, f"A step\nof {dt} s", "bold start")
    for n, (at, (name, life)) in enumerate(zip(slots, before.items(), strict=True)):
        svg.text(at - 190j, f"slot {n}", "grey")
        svg.box(
            at - 151j, size, f"{name}\n{figure(life)} s left", "blue tint" if name in after else "orange tint"
        )
        svg.box(at, size - 4 - 4j, "free" if n >= len(after) else "", "grey dashed")
    for living, share in ((before, 0), (after, 1)):
        ends = slots[0] - 49 + 40j, slots[len(living) - 1] + 49 + 40j
        shown = svg.during([int(each) == share for each in shares], seconds)
        shown.bracket(*ends, f"`alive` = {len(living)}: one range to upload and to draw", "ink")
    for at, name in zip(slots, before, strict=True):
        tile, words, style = svg.group(), name, "blue tint"
        if name not in after:
            tile.animate("opacity", [12 <= n < 22 for n in range(len(shares))], seconds)
            words, style = f"{name} dies", "orange tint"
        elif (end := slots[[*after].index(name)]) != at:
            way, dead = bow(at - 30j, end - 30j, -52), [*before][slots.index(end)]
            svg.arrow(way, "green")
            svg.text(way[8] - 22j, f"{dead} dies, and the last, {name}, takes its slot", "green")
            hop = bow(0j, end - at, -62, points=9)
            tile = svg.group().animate("translate", [hop[round(8 * share)] for share in shares], seconds)
            style = "green tint thick"
        tile.box(at, size, "", "bare hollow")
        tile.box(at, size, words, style)
    return svg


def sprite() -> Diagram:
    svg = Diagram(
        300,
        "A point sprite",
        "One vertex grows to a square of gl_PointSize. gl_PointCoord runs from (0, 0) at its top left to "
        "(1, 1) at its bottom right, and picks each fragment's texel.",
    )
    pixels, middle, painted = 12, 335 + 160j, 605 + 160j
    side = 14 * pixels
    for x, title in (
        (80, "One vertex"),
        (middle.real, "grows to a square,"),
        (painted.real, "which is textured"),
    ):
        svg.text(x + 28j, title, "bold")
    svg.circle(80 + 160j, 4.5, "orange solid")
    svg.text(80 + 184j, "`gl_Position`", "orange")
    svg.arrow([140 + 160j, 225 + 160j], "grey")
    svg.arrow([440 + 160j, 500 + 160j], "grey")
    svg.box(middle, side * (1 + 1j), "", "blue tint", rx=0)
    for across in np.linspace(-side / 2, side / 2, pixels + 1):
        for way in (1, 1j):
            svg.line([middle + way * complex(across, end / 2) for end in (-side, side)], "blue faint")
    svg.circle(middle, 4.5, "orange solid")
    for u, v in np.ndindex(2, 2):
        way = complex(u - 0.5, v - 0.5)
        svg.circle(middle + side * way, 3, "blue solid")
        svg.text(middle + side * way + complex(52 * way.real, 12 * way.imag), figure((u, v)), "blue")
    svg.text(middle - 102j, "`gl_PointCoord`", "blue")
    svg.bracket(middle - side / 2 + 104j, middle + side / 2 + 104j, "`gl_PointSize` pixels", "ink")
    svg.box(painted, (side + 2) * (1 + 1j), "", "grey", rx=0).element.set("fill", "#000")
    texture, texels = glow()[..., 0], svg.add("g", shape_rendering="crispEdges")
    for row, column in np.ndindex(pixels, pixels):
        if grey := texture[tuple(int((each + 0.5) / pixels * len(texture)) for each in (row, column))]:
            x, y = painted.real - side / 2 + 14 * column, painted.imag - side / 2 + 14 * row
            texels.add("path", "bare", d=f"M{x:g},{y:g}h14v14h-14Z", fill="#" + f"{grey:02x}" * 3)
    svg.text(painted + 118j, "sampled at `gl_PointCoord`")
    return svg


def ring() -> Diagram:
    svg = Diagram(
        370,
        "The persistent buffer's ring",
        "The CPU writes the sections in turn. A slower GPU draws them. A fence follows each draw, and the "
        "CPU waits on it before it writes that section again.",
    )
    # The port's source is read, because to import it would take OpenGL.
    sections = int(re.findall(r"^RING = (\d+)", (ROOT / "ports/particles.py").read_text("utf-8"), re.M)[0])
    colours, write, draw, moment = ("blue", "green", "purple"), 1, 3, 4.5
    cpu, gpu, fences, doing = 0, 0, [0] * sections, ["waits its turn"] * sections

    def at(time: float, y: float) -> complex:
        return complex(112 + 57 * time, y)

    def span(start: float, end: float, y: float, words: object, style: str) -> None:
        svg.box(at((start + end) / 2, y), 57 * (end - start) - 4 + 40j, words, style)

    svg.arrow([at(0, 26), at(10, 26)], "grey")
    svg.text(24 + 26j, "time", "grey start")
    for y, name in ((70, "The CPU\nwrites"), (175, "The GPU\ndraws"), (318, "The buffer")):
        svg.text(complex(24, y), name, "bold start")
    for frame in range(sections + 2):
        part = frame % sections
        style = f"{colours[part]} tint"
        if fences[part] > cpu:
            span(cpu, fences[part], 70, "waits", "orange dashed")
            svg.arrow([at(fences[part], 150), at(fences[part], 94)], "orange")
            svg.text(at(fences[part], 122) - 8, f"fence {part} is reached", "orange end")
        start = max(cpu, fences[part])
        cpu = start + write
        span(start, cpu, 70, part, style)
        begun = max(gpu, cpu)
        gpu = fences[part] = begun + draw
        if start < moment < cpu or begun < moment < gpu:
            doing[part] = "is being written" if moment < cpu else "is being drawn"
        if frame < sections:
            span(begun, gpu, 175, f"section {part}", style)
            svg.line([at(gpu, 150), at(gpu, 204)], "orange thick")
            svg.text(at(gpu, 216) - 8, f"fence {part}", "orange")
    for top, bottom in ((92, 153), (197, 280)):
        svg.line([at(moment, top), at(moment, bottom)], "grey dashed")
    svg.text(at(moment, 258) + 8, "at this moment", "grey start")
    svg.line([at(0, 288), at(0, 280), at(10, 280), at(10, 288)], "grey")
    for part, state in enumerate(doing):
        middle = at(10 * (part + 0.5) / sections, 318)
        svg.box(middle, 570 / sections - 4 + 52j, f"section {part}\n{state}", f"{colours[part]} tint")
    return svg


DIAGRAMS = pool, sprite, ring
