"""The diagrams of docs/skinning.md."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from glports.cpu_reference.gltf.animation import normalised
from glports.tools.chapters import worked
from glports.tools.chapters.diagrams.svg import Diagram, Group, arc, plane, short, through
from glports.tools.chapters.worked import Z, figure

ELBOW, BEND = 2, 90
VERTICES, SHARES = [(1, 0.5), (2, 0.5), (3, 0.5)], [0, 0.5, 1]  # A, B and C, with the elbow's weight on each
ALONG = [0, *np.linspace(1, 3, 9), 2 * ELBOW]
OUTLINE = [(x, 0.5) for x in ALONG] + [(x, -0.5) for x in reversed(ALONG)]


def bent(degrees: float, points: worked.Points) -> np.ndarray:
    """Points of the arm, skinned. The elbow's weight runs evenly from A's through B's to C's."""
    shares = np.interp([x for x, _ in points], [x for x, _ in VERTICES], SHARES)
    return worked.skinned(worked.arm(ELBOW, Z, degrees, points, shares))[:, :2]


def limb(svg: Group, at: Callable[[Any], complex], angles: list[float], seconds: float = 0) -> None:
    """The arm's skin, bones and joints. With more than one angle, they move."""
    skins = [
        through((complex(round(p.real, 1), round(p.imag, 1)) for p in map(at, bent(each, OUTLINE))), True)
        for each in angles
    ]
    joints = [[at(world[:, 3]) for world in worked.chain([0, each, 0], [0, ELBOW, ELBOW])] for each in angles]
    for style, frames in (("blue tint", skins), ("grey thick", [through(each) for each in joints])):
        path = svg.add("path", style, d=frames[0])
        if seconds:
            path.animate("d", frames, seconds)
    for joint in joints[0][:2]:
        svg.circle(joint, 5.5, "hollow")


def axes(svg: Group, origin: complex, x: complex, y: complex, style: str, nudge: complex = 11) -> None:
    for way, name in ((x, "x"), (y, "y")):
        svg.arrow([origin, origin + way], style)
        svg.text(origin + way + way / abs(way) * nudge, name, style)


def arm() -> Diagram:
    svg = Diagram(
        330,
        "An arm bends at its elbow",
        "A follows the shoulder, C follows the elbow, and B follows each by half. The skin bends with them.",
    )
    at = plane(48 + 210j, 72)
    svg.text(192 + 26j, "The bind pose", "bold")
    limb(svg, at, [0])
    svg.text(at((0, 0)) + 33 + 18j, "shoulder")
    svg.text(at((ELBOW, 0)) + 18j, "elbow")
    svg.text(192 + 276j, "The elbow's weight", "grey")
    for name, vertex, share in zip("ABC", VERTICES, SHARES, strict=True):
        svg.circle(at(vertex), 4.5, "orange solid")
        svg.text(at(vertex) - 28j, f"{name}\n{figure(vertex)}", "orange")
        svg.text(at(vertex).real + 298j, f"{name}: {share}")
    at, seconds = plane(404 + 210j, 72), 8
    svg.text(548 + 26j, f"The elbow bends by {BEND}°", "bold")
    swing = (BEND * (1 + np.cos(np.linspace(0, np.pi, 11))) / 2).tolist()
    angles = [BEND] * 7 + swing + [0] + swing[::-1]
    svg.line(map(at, OUTLINE), "grey faint dashed", closed=True)
    limb(svg, at, angles, seconds)
    ways = np.stack([bent(each, VERTICES) for each in angles], axis=1)
    lands = svg.during([each == BEND for each in angles], seconds)
    lands.text(512 + 276j, "They land at", "grey")
    for n, (name, way, offset) in enumerate(zip("ABC", ways, (-16j, -11 - 11j, -12 - 12j), strict=True)):
        dot = svg.group("orange").animate("translate", [at(each) for each in way], seconds)
        dot.circle(0, 4.5)
        dot.text(offset, name)
        lands.text(412 + 104 * n + 298j, f"{name}: {figure(way[0])}")
    return svg


def inverse_bind() -> Diagram:
    svg = Diagram(
        290,
        "What the inverse bind matrix does",
        "It measures vertex C from the elbow, and not from the origin. The elbow's world matrix then "
        "turns C and puts it in place.",
    )
    rig = worked.arm(ELBOW, Z, BEND, VERTICES[2:], 1)
    stored = np.array([*VERTICES[2], 0, 1])
    local, posed = rig["inverse_bind"][1] @ stored, worked.skinned(rig)[0]
    panels = (
        ("In the model", 32, 192, stored, 0, 0, -28j),
        ("Measured from the elbow", 352, 104, local, -ELBOW, 0, -28j),
        ("Posed", 524, 150, posed, 0, BEND, -30 - 22j),
    )
    for n, (title, x, reach, vertex, shoulder, degrees, offset) in enumerate(panels):
        origin = x + 170j
        at = plane(origin, 44)
        svg.text(122 + 238 * n + 26j, title, "bold")
        limb(svg, plane(at((shoulder, 0)), 44), [degrees])
        axes(svg, origin, reach, -100j, "grey")
        svg.arrow(short(origin, at(vertex), 5), "orange")
        svg.circle(at(vertex), 4.5, "orange solid")
        svg.text(at(vertex) + offset, f"C\n{figure(vertex[:2])}", "orange bold")
    for x, words in ((240, "the elbow's\ninverse bind matrix"), (480, "the elbow's\nworld matrix")):
        svg.arrow([x - 60 + 226j, x + 60 + 226j], "thick")
        svg.text(x + 254j, words)
    return svg


def hierarchy() -> Diagram:
    svg = Diagram(
        400,
        "A chain of three joints",
        "Each joint lies along its parent's x axis and turns from there, so the turns add up.",
    )
    turns, offsets, at = [30, 60, 0], [0, 2, 2], plane(265 + 345j, 88)
    worlds, before = worked.chain(turns, offsets), 0
    joints = [at(world[:, 3]) for world in worlds]
    svg.line(joints, "grey")
    for (start, end), offset in zip(pairwise(joints), offsets[1:], strict=True):
        svg.text(start + (end - start) * (0.5 - 0.08j), offset, "grey")
    labels = -22 + 26j, 14 + 18j, 16
    for name, turn, world, joint, colour, label in zip(
        worked.JOINTS, turns, worlds, joints, ("blue", "orange", "green"), labels, strict=True
    ):
        if turn:  # the dashed line carries on the parent's x axis
            svg.line([joint, arc(joint, 125, before, before)[0]], "grey dashed")
            svg.arrow(arc(joint, 88, before, before + turn), colour)
            svg.text(arc(joint, 108, before, before + turn)[12], f"{turn}°", f"{colour} bold")
        before += turn
        x, y = (0.55 * (at(world[:, k]) - at((0, 0))) for k in range(2))
        axes(svg, joint, x, y, f"{colour} thick", 2 - 13j)
        svg.circle(joint, 6, "hollow")
        svg.text(joint + label, f"{name} {figure(world[:2, 3], 3)}", f"{colour} start")
    return svg


def keyframes() -> Diagram:
    svg = Diagram(
        300,
        "Keyframes of the elbow's angle",
        "The angle runs evenly from key to key. A playhead crosses the graph, and the arm follows it.",
    )
    keys: dict[float, float] = {0: 0, 1: 90, 2: 30}
    # The playhead starts in the middle of a span, so that the still picture shows an angle between two keys.
    tenths = [*range(15, 21), *[20] * 4, *[0] * 3, *range(16)]
    times, seconds = np.array(tenths) / 10, 7
    angles = worked.played(keys, times)[0].tolist()

    def at(time: float, degrees: float) -> complex:
        return complex(70 + 150 * time, 235 - 1.8 * degrees)

    svg.arrow([at(0, 0), at(2.2, 0)], "grey")
    svg.arrow([at(0, 0), at(0, 108)], "grey")
    svg.text(at(0, 116), "angle", "grey")
    svg.text(at(2.2, 0) + 6, "time", "grey start")
    graph = np.linspace(0, max(keys), 21)
    svg.line(map(at, graph, worked.played(keys, graph)[0]), "blue thick")
    for time, degrees in keys.items():
        svg.line([at(0, degrees), at(time, degrees), at(time, 0)], "grey faint dashed")
        svg.text(at(time, 0) + 20j, f"{time} s")
        svg.text(at(0, degrees) - 12, f"{degrees}°", "end")
        svg.line([at(time, degrees) + 8 * 1j**n for n in range(4)], "blue solid", closed=True)
    svg.text(at(1, keys[1]) - 20j, "key", "blue")
    playhead = svg.group("orange").animate("translate", [at(time, 0) for time in times], seconds)
    playhead.line([4j, -172j])
    playhead.text(42j, "playhead")
    svg.circle(0, 5, "orange solid").animate("translate", [*map(at, times, angles)], seconds)
    limb(svg, plane(460 + 195j, 56), angles, seconds)
    return svg


def slerp() -> Diagram:
    svg = Diagram(
        390,
        "Slerp and a straight mix",
        "Slerp takes even steps along the arc between two quaternions. A straight mix takes them along the "
        "chord, so its points are too short, and are unevenly spaced once they are normalised.",
    )
    degrees, radius = 120, 265
    on_arc, on_chord = worked.between(degrees, [0, 0.25, 0.5, 0.75, 1])
    for x, title, colour, points in (
        (30, "Slerp: even steps", "blue", on_arc),
        (385, "A straight mix: short, then uneven", "orange", on_chord),
    ):
        origin, angles, wz = x + 315j, worked.degrees_of(points), points[:, [3, 2]]
        at = plane(origin, radius)
        svg.text(x + 150 + 26j, title, f"{colour} bold")
        svg.line(arc(origin, radius, 0, degrees / 2), "grey")
        if points is on_chord:
            svg.line(map(at, wz[[0, -1]]), "orange dashed")
        for (w, z), unit, angle in zip(wz, normalised(wz), angles, strict=True):
            svg.line([origin, at(unit)], "grey faint")
            svg.circle(at(unit), 5, f"{colour} solid")
            svg.text(at(1.1 * unit) + 3, f"{figure(angle, 1)}°", colour)
            if np.hypot(w, z) < 0.999:
                svg.circle(at((w, z)), 4, "orange hollow")
                svg.box(at((w, z) - 0.14 * unit), 42 + 18j, figure(np.hypot(w, z), 3), "bare hollow")
        svg.text(at((0.5, 0)) + 14j, "length 1", "grey")
    svg.text(
        360 + 364j,
        f"Each point is a quaternion's (w, z). Those of 0° and {degrees}° lie only {degrees // 2}° apart.",
        "grey",
    )
    return svg


def skin_once() -> Diagram:
    svg = Diagram(
        320,
        "The data flow of skinning once",
        "skin.vert reads rest, influences and the joints that the CPU uploads. Its outputs are captured into "
        "skinned, which any number of display passes draw, and which glports pose reads back.",
    )
    for y, name, way in (
        (50, "rest", "attributes"),
        (122, "influences", "storage buffer"),
        (194, "joints", "storage buffer"),
    ):
        svg.buffer(complex(80, y), 112 + 36j, f"`{name}`", "blue" if name == "joints" else "grey")
        svg.arrow([complex(138, y + 3), complex(248, y + 3)])
        svg.text(complex(191, y - 10), way)
    svg.box(80 + 286j, 112 + 44j, "the clip,\non the CPU", "ink", rx=20)
    svg.arrow([80 + 263j, 80 + 222j], "blue")
    svg.text(90 + 244j, "uploaded in each step", "blue start")
    svg.box(300 + 125j, 100 + 190j, "`skin.vert`\nonce for\neach vertex", "ink")
    svg.arrow([352 + 125j, 428 + 125j], "orange thick")
    svg.text(388 + 108j, "captured", "orange")
    svg.buffer(472 + 122j, 84 + 60j, "`skinned`", "orange")
    svg.text(650 + 26j, "Display passes", "bold")
    svg.text(554 + 111j, "attributes")
    for y, name in ((67, "a shadow"), (125, "the picture"), (183, "an outline")):
        svg.box(complex(657, y), 90 + 40j, name, "ink")
        svg.arrow([516 + 125j, 592 + 125j, complex(592, y), complex(610, y)])
    svg.arrow([472 + 161j, 472 + 262j])
    svg.text(482 + 225j, "read back", "start")
    svg.box(472 + 286j, 136 + 44j, "`glports pose`,\non the CPU", "ink", rx=20)
    return svg


def pinch() -> Diagram:
    svg = Diagram(
        350,
        "The pinch of a linear blend",
        "Each joint puts B on a circle about the elbow. A linear blend lands halfway along the chord, inside "
        "the circle. Dual quaternions land halfway along the arc.",
    )
    rig = worked.arm(ELBOW, Z, BEND, [VERTICES[1]] * 3, [0, 1, SHARES[1]])
    for x, title, colour, is_dual in (
        (270, "Linear blend", "orange", False),
        (625, "Dual quaternions", "green", True),
    ):
        elbow, scale, radius = x + 255j, 310, VERTICES[1][1]
        at, lands = plane(elbow - scale * ELBOW, scale), worked.skinned(rig, is_dual)[:, :2]
        by_shoulder, by_elbow, blend = map(at, lands)
        svg.text(x - 85 + 26j, title, f"{colour} bold")
        svg.line(arc(elbow, scale * radius, 68, 200), "grey dashed")
        svg.line([by_shoulder, elbow, by_elbow], "grey faint")
        svg.line(
            arc(elbow, scale * radius, 90, 90 + BEND) if is_dual else [by_shoulder, by_elbow],
            f"{colour} thick",
        )
        svg.line([elbow, blend], colour)
        svg.text((elbow + blend) / 2 + 16 - 11j, figure(abs(blend - elbow) / scale, 2), colour)
        svg.circle(blend, 6.5, f"{colour} solid")
        svg.text(blend - 13 - 13j, "B", f"{colour} bold")
        svg.text(
            x - 85 + 326j,
            f"B lands at {figure(lands[2], 3)}, {'on' if is_dual else 'inside'} the circle",
            colour,
        )
        svg.circle(elbow, 5.5, "hollow")
        svg.text(elbow + 20j, f"elbow {figure((ELBOW, 0))}")
        for point, place, name, offset in (
            (by_shoulder, lands[0], "shoulder", -30j),
            (by_elbow, lands[1], "elbow", -50),
        ):
            svg.circle(point, 4.5, "blue solid")
            svg.text(point + offset, f"by the {name}\n{figure(place)}", "blue")
    return svg


DIAGRAMS = arm, inverse_bind, hierarchy, keyframes, slerp, skin_once, pinch
