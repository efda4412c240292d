"""The diagrams of docs/springs.md."""

import cmath

import numpy as np

from glports.cpu_reference.cloth.scenes import OFFSETS
from glports.cpu_reference.mass_spring.scenes import flat, grid_links
from glports.tools.chapters import worked
from glports.tools.chapters.diagrams.svg import Diagram, bow, plane
from glports.tools.chapters.worked import figure


def coil(start: complex, end: complex) -> list[complex]:
    """A zigzag, with a straight piece at each end."""
    aside = cmath.rect(7, cmath.phase(end - start)) * 1j
    turns = [(0.2, 0), *((0.23 + 0.06 * n, (-1) ** n) for n in range(10)), (0.8, 0)]
    return [start, *(start + share * (end - start) + side * aside for share, side in turns), end]


def spring_force() -> Diagram:
    svg = Diagram(
        310,
        "A mass's links, and one spring's force",
        "A mass links to its neighbours on the left, below, on the right and above. A stretched spring pulls "
        "it along d, the way to the other end, by its stiffness times its stretch.",
    )
    at, places = plane(165 + 168j, 88), np.column_stack(flat(3, 3))
    svg.text(165 + 24j, "A mass and its four links", "bold")
    for k, (link, name) in enumerate(
        zip(grid_links(3, 3)[4], ("left", "below", "right", "above"), strict=True)
    ):
        way = places[link] - places[4]
        svg.line(coil(at((0, 0)), at(way)), "grey")
        svg.circle(at(way), 8, "hollow")
        svg.text(at(way) + (12 * way[0] - 32j if way[0] else 48), f"`links[{k}]`\n{name}")
    svg.circle(at((0, 0)), 10, "blue solid")
    svg.line([330 + 20j, 330 + 290j], "grey faint")

    length, rest, stiffness = 1.5, 1.0, 4.0
    scene = worked.hanging(length, stiffness=stiffness, rest_length=rest, gravity=(0.0, 0.0, 0.0), dt=1.0)
    force = worked.states("mass_spring", scene, 1)[1]["velocity"][1, 1]  # a mass of 1, after a step of 1
    mass, slack, other = (390 + 180 * x + 150j for x in (0, length - rest, length))
    svg.text(525 + 24j, f"One spring, of stiffness {figure(stiffness)}", "bold")
    svg.arrow([mass - 62j, other - 62j], "blue")
    svg.text((mass + other) / 2 - 78j, f"`d`, of length {figure(length)}", "blue")
    for end in (mass, other):
        svg.line([end - 70j, end + 84j], "grey faint")
    svg.line(coil(mass, other), "grey")
    svg.circle(mass, 10, "blue solid")
    svg.circle(other, 8, "hollow")
    svg.bracket(mass + 32j, slack - 2 + 32j, f"stretch {figure(length - rest)}", "orange")
    svg.bracket(slack + 2 + 32j, other + 32j, f"rest length {figure(rest)}", "ink")
    svg.arrow([mass + 84j, mass + 65 * force + 84j], "orange thick")
    svg.text(
        mass + 110j,
        f"force = {figure(stiffness)} × {figure(length - rest)} = {figure(force)}, along `d`",
        "orange start",
    )
    return svg


def feedback() -> Diagram:
    svg = Diagram(
        350,
        "The data flow of the springs' step",
        "step.vert reads current, as attributes and as a buffer texture, and links. Its outputs are captured "
        "into next, and the rasteriser is discarded. Then the two swap names, and the draw reads current.",
    )
    svg.buffer(90 + 125j, 120 + 84j, "`current`\npositions,\nvelocities")
    svg.buffer(630 + 125j, 120 + 84j, "`next`\npositions,\nvelocities", "orange")
    svg.buffer(270 + 290j, 90 + 40j, "`links`", "grey")
    svg.box(405 + 128j, 130 + 90j, "`step.vert`\nonce for\neach mass", "ink")
    svg.arrow([152 + 108j, 338 + 108j], "blue")
    svg.text(245 + 94j, "attributes: this mass", "blue")
    svg.arrow([152 + 146j, 338 + 146j], "blue")
    svg.text(245 + 170j, "buffer texture:\nits neighbours' positions", "blue")
    svg.arrow([317 + 290j, 370 + 290j, 370 + 176j], "grey")
    svg.text(362 + 235j, "attribute", "grey end")
    svg.arrow([472 + 128j, 568 + 128j], "orange thick")
    svg.text(518 + 112j, "captured", "orange")
    svg.text(518 + 154j, "transform\nfeedback", "orange")
    svg.arrow([630 + 74j, 630 + 42j, 90 + 42j, 90 + 73j], "dashed")
    svg.text(360 + 26j, "after the step, the two swap names")
    svg.line([440 + 175j, 440 + 228j], "grey dashed")
    for way in (7 + 7j, 7 - 7j):
        svg.line([440 + 238j - way, 440 + 238j + way], "thick")
    svg.text(458 + 238j, "`GL_RASTERIZER_DISCARD`", "start")
    svg.box(500 + 292j, 180 + 52j, "the rasteriser\ngets nothing", "grey dashed")
    svg.arrow([90 + 176j, 90 + 264j], "blue")
    svg.text(98 + 225j, "after the swap", "blue start")
    svg.box(90 + 292j, 120 + 52j, "the draw", "ink")
    return svg


def energy() -> Diagram:
    svg = Diagram(
        450,
        "An undamped spring under two kinds of step",
        "Under the sheet's step, each swing is larger than the last. Under symplectic Euler they stay alike.",
    )
    steps, scale, seconds = 100, 92, 12
    frames = [steps] * 15 + [*range(steps + 1)]
    for top, colour, (name, (stretch, held)) in zip(
        (44, 254), ("orange", "blue"), worked.swings(1.25, 4.0, 0.1, steps).items(), strict=True
    ):
        svg.text(complex(24, top - 20), name, f"{colour} bold start")
        svg.text(
            complex(690, top - 20),
            f"energy: {figure(held[0], 3)} at first, {figure(held[-1], 3)} at the end",
            "end",
        )
        trace = [complex(130 + 4.8 * n, top + scale * (1 + each)) for n, each in enumerate(stretch)]
        rest, swing = complex(370, top + scale), 2j * scale * stretch[0]
        svg.box(rest, 480 + swing, "", "grey tint bare", rx=0)
        svg.line([rest - 240, rest + 240], "grey faint")
        svg.text(rest + 250, "the true\nswing", "grey start")
        svg.line(trace, colour)
        svg.line([complex(40, top), complex(100, top)], "thick")
        spring = svg.add("g", transform=f"translate(70,{top})").line(coil(0j, scale * 1j), "grey")
        spring.element.set("vector-effect", "non-scaling-stroke")
        spring.animate("scale", [complex(1, 1 + stretch[n]) for n in frames], seconds)
        svg.circle(70, 10, f"{colour} solid").animate("cy", [trace[n].imag for n in frames], seconds)
        svg.circle(0, 4.5, f"{colour} solid").animate("translate", [trace[n] for n in frames], seconds)
    svg.line([130 + 405j, 610 + 405j], "grey")
    for n in range(0, steps + 1, 25):
        svg.line([130 + 4.8 * n + 405j, 130 + 4.8 * n + 410j], "grey")
        svg.text(130 + 4.8 * n + 423j, n, "grey")
    svg.text(70 + 423j, "step", "grey")
    return svg


def cloth_springs() -> Diagram:
    svg = Diagram(
        290,
        "The twelve springs of a cloth's mass",
        "Four stretch springs go to its neighbours, four shear springs along the diagonals, and four bend "
        "springs to the masses two places away.",
    )
    kinds = (
        ("Stretch", "to the four neighbours", "blue"),
        ("Shear", "along the diagonals", "orange"),
        ("Bend", "to those two places away", "green"),
    )
    for n, ((name, words, colour), offsets) in enumerate(zip(kinds, np.split(OFFSETS, 3), strict=True)):
        middle = 126 + 234 * n + 145j
        at = plane(middle, 43)
        svg.text(middle - 118j, name, f"{colour} bold")
        svg.text(middle + 118j, words)
        for k in range(-2, 3):
            svg.line([at((k, -2)), at((k, 2))], "grey faint")
            svg.line([at((-2, k)), at((2, k))], "grey faint")
        for place in np.ndindex(5, 5):
            svg.circle(at(np.subtract(place, 2)), 3.5, "grey hollow")
        for offset in offsets:  # a bend spring is bowed, to show that it passes the mass between
            way = bow(middle, at(offset), 7 * offset.sum()) if name == "Bend" else [middle, at(offset)]
            svg.line(way, f"{colour} thick")
            svg.circle(at(offset), 5.5, f"{colour} solid")
        svg.circle(middle, 8)
    return svg


DIAGRAMS = spring_force, feedback, energy, cloth_springs
