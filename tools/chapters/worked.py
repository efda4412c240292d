"""The chapters' smallest cases, worked out by the twins. Each function prints a table, for cog.

A case's numbers are arguments, so that they stand in the page, beside the sentence that gives them.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.boids import scenes as boids
from glports.cpu_reference.boids_grid import scenes as grid
from glports.cpu_reference.boids_grid.twin import sorting
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.instancing import scenes as drops
from glports.cpu_reference.mass_spring import scenes as sheet
from glports.cpu_reference.mass_spring_volume import scenes as volume
from glports.cpu_reference.particles import twin as particles
from glports.cpu_reference.particles.effects import Ageing, Euler
from glports.cpu_reference.particles.scenes import NEWBORN
from glports.cpu_reference.scene import Scene, State, Vec3, View, ticks
from glports.cpu_reference.skinning.creature import turn
from glports.cpu_reference.skinning_compute import scenes as crowds
from glports.ports.support.glsl import STOCK
from glports.tools.catalog import find
from glports.tools.chapters.listings import table

Points = Sequence[tuple[float, float]]


def figure(values: ArrayLike, places: int = 4) -> str:
    """A number or a vector, rounded. Adding zero takes the sign off -0."""
    numbers = [f"{round(each, places) + 0.0:g}" for each in np.ravel(values).tolist()]
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


def in_space(points: Points) -> np.ndarray:
    return np.pad(np.array(points, np.float32), ((0, 0), (0, 1)))


def states(port: str, scene: Scene[Any], steps: int) -> list[State]:
    """The start, and the state after each step of the port's twin alone."""
    twin = find(port).twin
    found = [scene.state]
    for _ in range(steps):
        expected = twin.expect(replace(scene, state=found[-1]))
        assert isinstance(expected, Expectation)
        _, first = np.unique(expected.element, return_index=True)  # of an element's possible outcomes
        rounded = {name: rows["value"][first].astype(np.float32) for name, rows in expected.bounded.items()}
        found.append({**expected.exact, **rounded})
    return found


# Instancing


def corners(positions: Points, sizes: Sequence[float]) -> None:
    """What each run of the vertex shader is given, with the corners from the shader's own table."""
    source = (STOCK / "instancing/corner.glsl").read_text("utf-8")
    offsets = np.array(re.findall(r"vec2\((\S+), (\S+?)\)", source), float)
    rows = [
        (instance, vertex, figure(position), size, figure(offset), figure(position + size * offset))
        for instance, (position, size) in enumerate(zip(positions, sizes, strict=True))
        for vertex, offset in enumerate(offsets)
    ]
    table(["Instance", "`gl_VertexID`", "`a_pos`", "`a_size`", "`corner()`", "Lands on"], rows)


def drop_from_rest(*steps: int) -> None:
    scene = Scene(drops.Params(), drops.new_drops((0, 0)) | {"tick": ticks()})
    run = states("instancing", scene, max(steps))
    rows = [(n, figure(run[n]["velocity"][0, 0]), figure(run[n]["position"][0, 0], 3)) for n in steps]
    table(["After step", "Velocity, in pixels a step", "Pixels moved"], rows)


# Particles


def newborn(count: int) -> particles.Particles:
    fields = {name: np.full((count, 4), row, np.float32) for name, row in NEWBORN.items()}
    return particles.particles_of(fields, np.arange(count))


def deaths(lives: Sequence[float], dt: float) -> None:
    """The pool before and after the updater that ages it. The particles are named A, B, C and so on."""
    pool = newborn(len(lives))
    pool.fields["time"]["value"][:, 0] = lives

    def slots() -> list[str]:
        left = pool.fields["time"]["value"][pool.slot.argsort(), 0]
        living = [f"{chr(ord('A') + n)}: {figure(life)}" for n, life in zip(pool.ids, left, strict=True)]
        return living + ["free"] * (len(lives) - len(living))

    before = slots()
    particles.update(Ageing(skips_moved=True), pool, dt)
    table(["Slot", *map(str, range(len(lives)))], [["Before", *before], ["After", *slots()]])


def flight(speed: float, gravity: float, dt: float, steps: Sequence[int]) -> None:
    """One particle, thrown straight up."""
    pool = newborn(1)
    pool.fields["velocity"]["value"][0, 1] = speed
    rows = []
    for step in range(1, max(steps) + 1):
        pool.fields["acceleration"].fill(0)
        particles.update(Euler((0.0, gravity, 0.0), scales_twice=True), pool, dt)
        if step in steps:
            heights = (pool.fields[name]["value"][0, 1] for name in ("acceleration", "velocity", "position"))
            rows.append((step, *map(figure, heights)))
    table(["After step", "`a.y`", "`v.y`", "`p.y`"], rows)


# Boids


def flocking_rules(positions: Points, velocities: Points, goal: Vec3) -> None:
    """The first boid's acceleration under each rule alone, and then its whole step."""
    params = boids.Params(goal=goal, goal_swing=(0.0, 0.0, 0.0))
    rules = "separation", "alignment", "seeking", "cohesion"

    def first_boid(field: str, **weights: Any) -> str:
        scene = boids.flock_of(params._replace(**weights), in_space(positions), in_space(velocities), View())
        return figure(states("boids", scene, 1)[1][field][0, :2])

    rows = []
    for rule in rules:
        others = {other: 0.0 for other in rules if other != rule}
        rows.append(
            (f"{rule.title()}, with weight {getattr(params, rule)}", first_boid("acceleration", **others))
        )
    rows.append(("Their sum, the acceleration", first_boid("acceleration")))
    rows += [(f"The new {field}", first_boid(field)) for field in ("velocity", "position")]
    table(["For boid 0", "(x, y)"], rows)


def counting_sort(xs: Sequence[float]) -> None:
    """Boids along x, in a box from -2 to 2 that the grid cuts into four cells."""
    position = in_space([(x, 0) for x in xs])
    box = np.array([2, 0.1, 0.1]) / 1.125  # the grid reaches this much further than the walls
    scene = grid.flock_of(grid.Params(view_radius=0.9), position, 0 * position, box)
    # The twin judges each stage from the one before, so it is asked for the cells, and then for the rest.
    unsorted = {"cell": np.zeros(len(xs), int), "order": np.arange(len(xs))}
    cell = sorting(scene, {}, unsorted).bounded["cell"]["value"][:, 0].astype(int)
    expected = sorting(scene, {}, unsorted | {"cell": cell}).exact
    start, slot = expected["start"], expected["order"].argsort()
    by_boid = {"x": xs, "Cell": cell, "Rank in the cell": slot - start[cell], "Slot = start + rank": slot}
    table(["Boid", *map(str, range(len(xs)))], [(name, *row) for name, row in by_boid.items()])
    by_cell = [("Count", *np.diff(start), 0), ("Start", *start)]
    table(["Cell", *map(str, range(len(start) - 1)), "End"], by_cell)


# Springs


def hanging(length: float, **params: Any) -> Scene[sheet.Params]:
    """Mass 1 hangs at rest, this far below mass 0, which has no link and so is fixed."""
    links = np.full((2, 4), sheet.NO_LINK)
    links[1, 0] = 0
    return sheet.sheet(sheet.Params(**params), 1, links, in_space([(0, 0), (0, -length)]), 0.0, 1.0)


def one_spring(length: float, steps: Sequence[int], **params: Any) -> None:
    run = states("mass_spring", hanging(length, **params), max(steps) + 1)
    y, velocity = (np.array([state[name][1, 1] for state in run]) for name in ("position", "velocity"))
    force = np.diff(velocity) / params["dt"]
    rows = [(n, figure(y[n]), figure(velocity[n]), figure(force[n])) for n in steps]
    table(["After step", "Height", "Velocity", "Force, for the next step"], rows)


def energies(length: float, stiffness: float, dt: float, steps: Sequence[int]) -> None:
    """The same spring, with a rest length of 1, no gravity and no damping, under the steps of two ports."""
    shared: dict[str, Any] = {"stiffness": stiffness, "dt": dt, "damping": 0.0, "rest_length": 1.0}
    shared["gravity"] = 0.0, 0.0, 0.0
    as_sheet = hanging(length, **shared)
    as_volume = Scene(
        volume.Params(**shared, damper=0.0, floor=-10.0),
        as_sheet.state | {"pinned": np.array([True, False])},
        {"shape": np.array([1, 2, 1]), "script": volume.NO_SCRIPT},
    )

    def energy(port: str, scene: Scene[Any]) -> list[str]:
        run = states(port, scene, max(steps))
        stretch = np.array([abs(run[n]["position"][1, 1]) - 1 for n in steps])
        speed = np.array([run[n]["velocity"][1, 1] for n in steps])
        return [figure(each, 3) for each in (speed**2 + stiffness * stretch**2) / 2]

    rows = [
        ("The sheet's step", *energy("mass_spring", as_sheet)),
        ("Symplectic Euler", *energy("mass_spring_volume", as_volume)),
    ]
    table(["Energy after step", *map(str, steps)], rows)


# Skinning


def arm(elbow: float, axis: Vec3, degrees: float, vertices: Points, shares: ArrayLike) -> rigs.Rig:
    """A shoulder at the origin, and an elbow along x that is turned. `shares` are the elbow's weights."""
    nodes = rigs.nodes_at_rest([-1, 0])
    nodes["node_trs"][1, 0, 0] = elbow
    inverse_bind = np.linalg.inv(world_matrices(nodes, nodes["node_trs"]))
    nodes["node_trs"][1, 1] = turn(axis, math.radians(degrees))
    position = in_space(vertices)
    share = np.full(len(position), shares, float)
    skin = np.tile((0, 1), (len(position), 1)), np.column_stack([1 - share, share])
    part = rigs.Part(position, np.ones_like(position), position[:, :2], np.zeros((1, 3), int), *skin)
    return rigs.assemble(nodes, [part], [], rigs.every_node(nodes, inverse_bind))


def skinned(rig: rigs.Rig, dual_quaternion: bool = False) -> np.ndarray:
    scene = crowds.scene_of(rig, crowds.Params(dual_quaternion=dual_quaternion))
    return states("skinning_compute", scene, 1)[1]["position"]


def bent_arm(elbow: float, degrees: float, vertices: Points, shares: Sequence[float]) -> None:
    by_shoulder, by_elbow, blended = (
        arm(elbow, (0, 0, 1), degrees, vertices, each) for each in (0, 1, shares)
    )
    unbound = {**blended, "inverse_bind": np.tile(np.identity(4), (2, 1, 1))}
    columns = {
        "Vertex at rest": vertices,
        "Weights: shoulder, elbow": [(1 - share, share) for share in shares],
        "The shoulder puts it at": skinned(by_shoulder)[:, :2],
        "The elbow puts it at": skinned(by_elbow)[:, :2],
        "Blended": skinned(blended)[:, :2],
        "Blended with no inverse bind matrix": skinned(unbound)[:, :2],
    }
    table(["", *"ABC"[: len(shares)]], [(name, *map(figure, each)) for name, each in columns.items()])


def twisted_arm(*degrees: float) -> None:
    """How far from the bone a vertex ends, if it starts at 1 and is weighted equally to both joints."""

    def radius(angle: float, dual_quaternion: bool) -> str:
        _, y, z = skinned(arm(2, (1, 0, 0), angle, [(2, 1)], 0.5), dual_quaternion)[0]
        return figure(math.hypot(y, z), 3)

    rows = [
        (name, *(radius(angle, is_dual) for angle in degrees))
        for name, is_dual in (("Linear blend", False), ("Dual quaternions", True))
    ]
    table(["Twist", *(f"{angle}°" for angle in degrees)], rows)
