"""The diagrams of docs/boids.md."""

import math
import re

import numpy as np

from glports.cpu_reference.boids.scenes import Params
from glports.cpu_reference.boids_grid import scenes as flocks
from glports.cpu_reference.boids_grid.inputs import OVERHANG, grid_of
from glports.cpu_reference.records import groups_for
from glports.ports.support.glsl import STOCK
from glports.tools.chapters import worked
from glports.tools.chapters.diagrams.svg import Diagram, Group, bow, plane, short
from glports.tools.chapters.worked import figure


def work_groups() -> Diagram:
    count = 300
    size = int(re.findall(r"local_size_x = (\d+)", (STOCK / "boids/flock.comp").read_text("utf-8"))[0])
    groups = groups_for(count, size)
    total = groups * size
    svg = Diagram(
        270,
        "Invocations in work groups",
        f"{count} boids take {groups} groups of {size} invocations. The last {total - count} have no boid.",
    )
    svg.text(450 + 26j, f"`glDispatchCompute({groups}, 1, 1)` starts {total} invocations")
    for y, name in (
        (105, "`gl_GlobalInvocationID.x`"),
        (143, "Number in the group, `lane`"),
        (181, "Its boid"),
    ):
        svg.text(complex(200, y), name, "end")
    shown = [0, 1, 2, None, size - 1, size, size + 1, None, count - 1, count, None, total - 1]
    x = {}
    for column, n in enumerate(shown):
        x[n] = 230 + 40 * column + 10 * (column > shown.index(size - 1))
        if n is None:
            for y in (105, 143, 181):
                svg.text(complex(x[n], y), "…", "grey")
            continue
        for y, number in ((105, n), (143, n % size), (181, n if n < count else "–")):
            svg.box(complex(x[n], y), 36 + 32j, number, "blue tint" if n < count else "orange dashed")
    for group in range(groups):
        ends = x[group * size] - 18 + 76j, x[(group + 1) * size - 1] + 18 + 76j
        svg.bracket(*ends, f"work group {group}", "ink", -1j)
    svg.bracket(x[0] - 18 + 210j, x[count - 1] + 18 + 210j, f"{count} have a boid:\n`i < count`", "blue")
    svg.bracket(
        x[count] - 18 + 210j,
        x[total - 1] + 18 + 210j,
        f"{total - count} are spare,\nand write nothing",
        "orange",
    )
    return svg


def steering() -> Diagram:
    svg = Diagram(
        420,
        "How boid 0 steers",
        "Of three boids, only boid 1 is inside boid 0's separation radius. Beside them are the four "
        "rules' accelerations and their sum, which is mostly separation.",
    )
    positions, velocities, goal = [(0, 0), (3, 4), (-9, -4)], [(1, 0), (0, 2), (1, 0)], (0, 10, 0)
    found, radius = worked.steering(positions, velocities, goal), math.sqrt(Params().close_squared)
    at = plane(195 + 240j, 17)
    svg.text(180 + 26j, "The boids and their velocities", "bold")
    svg.circle(at(positions[0]), 17 * radius, "orange tint dashed")
    svg.text(at((0, -radius)) + 18j, f"separation radius, {figure(radius, 2)}", "orange")
    svg.circle(at(goal), 8, "green")
    svg.circle(at(goal), 3, "green solid")
    svg.text(at(goal) + 15, f"goal {figure(goal[:2])}", "green start")
    centre = at(np.mean(positions, axis=0))
    for way in (4 + 4j, 4 - 4j):
        svg.line([centre - way, centre + way], "purple")
    svg.text(centre - 10, "centre", "purple end")
    for n, (position, velocity) in enumerate(zip(positions, velocities, strict=True)):
        svg.arrow([at(position), at(np.add(position, velocity))])
        svg.circle(at(position), 4)
        svg.text(at(position) + 28j, f"boid {n}\n{figure(position)}")
    svg.line([345 + 20j, 345 + 400j], "grey faint")
    svg.text(530 + 26j, "Boid 0's acceleration", "bold")
    at = plane(590 + 160j, 250)
    for name, colour, times, offset in (
        ("separation", "orange", 1, 68 + 4j),
        ("alignment", "blue", 100, -40 - 22j),
        ("seeking", "green", 1, 42 + 2j),
        ("cohesion", "purple", 10, -52),
        ("acceleration", "ink", 1, -22 - 74j),
    ):
        tip, words = at(times * found[name]), "their sum" if name == "acceleration" else name
        svg.arrow([at((0, 0)), tip], f"{colour} {'dashed' if times > 1 else 'thick'}")
        svg.text(tip + offset, f"{words}{f' × {times}' * (times > 1)}\n{figure(found[name])}", colour)
    svg.circle(at((0, 0)), 4)
    svg.text(530 + 394j, "A dashed arrow is magnified. Its numbers are not.", "grey")
    return svg


def two_buffers() -> Diagram:
    svg = Diagram(
        290,
        "Two buffers that swap names",
        "The step reads current and writes next. Then the names swap, and the draw reads current.",
    )
    seconds, titles = 15, ("1. Step", "2. Swap the names", "3. Draw")
    for phase, title in enumerate(titles):
        x = 124 + 236 * phase
        svg.during([n % 3 == phase for n in range(6)], seconds).box(x + 145j, 226 + 266j, "", "grey", rx=8)
        svg.text(x + 34j, title, "bold")
        if phase == 1:
            for side in (-44, 44):
                svg.arrow(bow(x - side + 70j, x + side + 70j, 0.3 * side)[8:], "grey")
        for old in range(2):  # the buffer that this round's step reads
            g = svg.during([n // 3 == old for n in range(6)], seconds)
            was, now = (x - 54, x + 54) if old == 0 else (x + 54, x - 54)
            g.buffer(was + 140j, 92 + 48j, f"buffer {'AB'[old]}\nold flock", "grey")
            g.buffer(now + 140j, 92 + 48j, f"buffer {'AB'[1 - old]}\nnew flock", "grey")
            for name, colour, start, end in (("current", "blue", was, now), ("next", "orange", now, was)):
                tag = g.box((end if phase else start) + 90j, 76 + 24j, f"`{name}`", f"{colour} tint", rx=12)
                if phase == 1:  # in each round the names go back, and then cross over
                    hop = bow(start - end + 0j, 0j, 14, points=6)
                    tag.animate("translate", [0j] * 9 + hop + [0j] * 9, seconds / 2)
            if phase == 0:
                g.arrow([was + 174j, was + 220j], "blue thick")
                g.arrow([now + 220j, now + 174j], "orange thick")
                g.text(was + 28 + 198j, "read", "blue")
                g.text(now + 28 + 198j, "write", "orange")
            if phase == 2:
                g.arrow([now + 174j, now + 220j], "blue thick")
                g.text(now + 28 + 198j, "read", "blue")
        words = ("`flock.comp`", "Nothing is copied.", "`batched.vert`")[phase]
        svg.box(x + 240j, 170 + 36j, words, "bare" if phase == 1 else "ink")
    return svg


def mark(svg: Group, at: complex, kind: str) -> None:
    """Each kind of boid has a shape of its own, as well as a colour."""
    if kind == "self":
        svg.line([at + 6.5 * 1j**n for n in range(4)], "solid bare", closed=True)
    elif kind == "rejected":
        svg.circle(at, 3.7, "orange hollow")
    else:
        svg.circle(at, *((4.5, "green solid bare") if kind == "neighbour" else (2, "grey solid bare")))


def grid_cells() -> Diagram:
    svg = Diagram(
        450,
        "A search in the grid",
        "A boid tests the boids in the 3 by 3 cells around it, and its neighbours are those within its view "
        "radius. Each row of that block is one run of the sorted flock.",
    )
    count, side, corner, params = 64, 78, 24 + 24j, flocks.Params()
    box = np.array([3.01, 2.01, 0.1]) / OVERHANG
    grid = grid_of(box.astype(np.float32), params, count)
    columns, rows, _ = grid.cells.tolist()
    places = np.random.default_rng(2636).random((count, 2)) * (columns, rows)
    places = places // 1 + (0.08, 0.3) + places % 1 * (0.84, 0.62)  # clear of the cells' borders and numbers
    places[0] = 2.62, 1.6
    position = grid.corner + np.pad(places, ((0, 0), (0, 1))) / grid.cells_per_unit
    cell, start, slot = worked.sorted_flock(flocks.flock_of(params, position, 0 * position, box))
    row, column = divmod(cell[0], columns)
    kinds = np.full(count, "unseen", object)
    for y in range(row - 1, row + 2):
        low = y * columns + column - 1
        first, end = start[low], start[low + 3]
        kinds[(first <= slot) & (slot < end)] = "rejected"
        svg.box(corner + side * complex(column + 0.5, y + 0.5), side * (3 + 1j), "", "blue tint", rx=0)
        svg.box(24 + 10.5 * (first + end) / 2 + 388j, 10.5 * (end - first) + 24j, "", "blue tint", rx=0)
        svg.text(
            24 + 10.5 * (first + end) / 2 + 422j,
            f"cells {low} to {low + 2}:\nslots {first} to {end - 1}",
            "blue",
        )
    kinds[np.linalg.norm(position - position[0], axis=1) < params.view_radius] = "neighbour"
    kinds[0] = "self"
    for n, (y, x) in enumerate(np.ndindex(rows, columns)):
        svg.box(corner + side * complex(x + 0.5, y + 0.5), side * (1 + 1j), "", "grey faint", rx=0)
        svg.text(corner + side * complex(x, y) + 4 + 10j, n, "grey start")
    svg.circle(
        corner + side * complex(*places[0]),
        side * params.view_radius * grid.cells_per_unit[0],
        "green dashed",
    )
    svg.text(24 + 360j, "The flock, sorted by cell", "bold start")
    svg.box(360 + 388j, 672 + 24j, "", "grey faint", rx=0)
    for place, n, kind in zip(places, slot, kinds, strict=True):
        mark(svg, corner + side * complex(*place), kind)
        mark(svg, 24 + 10.5 * (n + 0.5) + 388j, kind)
    legend = {
        "self": "boid that searches",
        "neighbour": "neighbours",
        "rejected": "tested and rejected",
        "unseen": "never looked at",
    }
    for n, (kind, words) in enumerate(legend.items()):
        mark(svg, complex(526, 90 + 32 * n), kind)
        svg.text(complex(546, 90 + 32 * n), f"{(kinds == kind).sum()} {words}", "start")
    svg.circle(526 + 232j, 10, "green dashed")
    svg.text(546 + 232j, "its view radius", "start")
    svg.box(526 + 264j, 20 + 16j, "", "blue tint", rx=0)
    svg.text(546 + 264j, "a row of its block", "start")
    return svg


def scan_rounds(own: np.ndarray) -> dict[int, np.ndarray]:
    """Every lane's sum after the round of each reach, by the loop of shaders/boids_grid/scan.comp."""
    rounds, sums, reach = {}, own, 1
    while reach < len(own):
        sums = rounds[reach] = sums + np.pad(sums[:-reach], (reach, 0))
        reach *= 2
    return rounds


def scan() -> Diagram:
    svg = Diagram(
        420,
        "A prefix sum in three rounds",
        "In each round a lane adds the sum from 1, 2 and then 4 lanes back. It then takes off its count, "
        "which leaves its cell's start.",
    )
    own = np.array([2, 0, 4, 2, 1, 3, 0, 1])
    rounds = scan_rounds(own)
    rows = [("Counts", 0, own), *((f"Reach {reach}", reach, sums) for reach, sums in rounds.items())]
    rows.append(("Minus its own:\nthe starts", 0, rounds[max(rounds)] - own))
    frames = [len(rows) - 1] * 2 + [*range(len(rows) - 1)]
    svg.text(24 + 26j, "Lane", "grey start")
    for row, (name, reach, sums) in enumerate(rows):
        svg.text(complex(24, 60 + 80 * row), name, "bold start")
        g, is_last = svg.during([frame >= row for frame in frames], 12), row == len(rows) - 1
        for lane, number in enumerate(sums):
            at, adds = complex(170 + 71 * lane, 60 + 80 * row), 0 < reach <= lane
            svg.box(at, 43 + 29j, "", "grey faint")
            g.box(at, 44 + 30j, number, "green tint" if is_last else "blue tint" if adds else "grey")
            if row:
                g.arrow(short(at - 80j, at, 17), "grey")
            else:
                svg.text(at - 34j, lane, "grey")
            if adds:
                g.arrow([at - 71 * reach + 10 - 62j, at - 10 - 20j], "blue")
            if is_last:
                g.text(at + 7 - 42j, f"− {own[lane]}", "green start")
    return svg


DIAGRAMS = work_groups, steering, two_buffers, grid_cells, scan
