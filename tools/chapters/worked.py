"""The chapters' smallest cases, worked out by the twins. Most functions print a table, for cog.

A case's numbers are arguments, so that they stand in the page, beside the sentence that gives them.
The functions that return their numbers serve the diagrams too.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.boids import scenes as boids
from glports.cpu_reference.boids_grid import scenes as grid
from glports.cpu_reference.boids_grid.inputs import OVERHANG
from glports.cpu_reference.boids_grid.twin import sorting
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.gltf import animation
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.mass_spring import scenes as sheet
from glports.cpu_reference.mass_spring_volume import scenes as volume
from glports.cpu_reference.particles import twin as particles
from glports.cpu_reference.particles.effects import Ageing, Euler
from glports.cpu_reference.particles.scenes import NEWBORN
from glports.cpu_reference.scene import Scene, State, Vec3, View
from glports.cpu_reference.skinning.creature import turn
from glports.cpu_reference.skinning_compute import scenes as crowds
from glports.cpu_reference.skinning_compute.inputs import Crowd
from glports.ports.support.glsl import STOCK
from glports.tools.catalog import find
from glports.tools.chapters.listings import table

Points = Sequence[tuple[float, float]]
RULES = "separation", "alignment", "seeking", "cohesion"
JOINTS = "Shoulder", "Elbow", "Wrist"
Z = 0, 0, 1  # the axis of every turn in the plane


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


def corner_table() -> np.ndarray:
    source = (STOCK / "instancing/corner.glsl").read_text("utf-8")
    return np.array(re.findall(r"vec2\((\S+), (\S+?)\)", source), float)


def corners(positions: Points, sizes: Sequence[float]) -> None:
    """What each run of the vertex shader is given, with the corners from the shader's own table."""
    rows = [
        (instance, vertex, figure(position), size, figure(offset), figure(position + size * offset))
        for instance, (position, size) in enumerate(zip(positions, sizes, strict=True))
        for vertex, offset in enumerate(corner_table())
    ]
    table(["Instance", "`gl_VertexID`", "`a_pos`", "`a_size`", "`corner()`", "Lands on"], rows)


# Particles


def newborn(count: int) -> particles.Particles:
    fields = {name: np.full((count, 4), row, np.float32) for name, row in NEWBORN.items()}
    return particles.particles_of(fields, np.arange(count))


def ageing(lives: Sequence[float], dt: float) -> tuple[dict[str, float], dict[str, float]]:
    """Each particle's life, in the order of the slots, before and after the updater that ages the pool."""
    pool = newborn(len(lives))
    pool.fields["time"]["value"][:, 0] = lives

    def living() -> dict[str, float]:
        left = pool.fields["time"]["value"][pool.slot.argsort(), 0]
        return {chr(ord("A") + n): life for n, life in zip(pool.ids, left, strict=True)}

    before = living()
    particles.update(Ageing(skips_moved=True), pool, dt)
    return before, living()


def deaths(lives: Sequence[float], dt: float) -> None:
    """The pool before and after the updater that ages it. The particles are named A, B, C and so on."""
    before, after = (
        [f"{name}: {figure(life)}" for name, life in living.items()] + ["free"] * (len(lives) - len(living))
        for living in ageing(lives, dt)
    )
    table(["Slot", *map(str, range(len(lives)))], [["Before", *before], ["After", *after]])


def flight(speed: float, gravity: float, dt: float, steps: Sequence[int]) -> None:
    """One particle, thrown straight up."""
    pool = newborn(1)
    pool.fields["velocity"]["value"][0, 1] = speed
    rows = []
    for step in range(1, max(steps) + 1):
        pool.fields["acceleration"].fill(0)
        particles.update(Euler((0.0, gravity, 0.0)), pool, dt)
        if step in steps:
            heights = (pool.fields[name]["value"][0, 1] for name in ("acceleration", "velocity", "position"))
            rows.append((step, *map(figure, heights)))
    table(["After step", "`a.y`", "`v.y`", "`p.y`"], rows)


# Boids


def steering(positions: Points, velocities: Points, goal: Vec3) -> dict[str, np.ndarray]:
    """The first boid's acceleration under each rule alone, and then each of its fields after a whole step."""
    params = boids.Params(goal=goal, goal_swing=(0.0, 0.0, 0.0))

    def first_boid(field: str, **weights: Any) -> np.ndarray:
        scene = boids.flock_of(params._replace(**weights), in_space(positions), in_space(velocities), View())
        return states("boids", scene, 1)[1][field][0, :2]

    alone = {
        rule: first_boid("acceleration", **{other: 0.0 for other in RULES if other != rule}) for rule in RULES
    }
    return alone | {field: first_boid(field) for field in ("acceleration", "velocity", "position")}


def flocking_rules(positions: Points, velocities: Points, goal: Vec3) -> None:
    found = {name: figure(vector) for name, vector in steering(positions, velocities, goal).items()}
    rows = [(f"{rule.title()}, with weight {getattr(boids.Params(), rule)}", found[rule]) for rule in RULES]
    rows.append(("Their sum, the acceleration", found["acceleration"]))
    rows += [(f"The new {field}", found[field]) for field in ("velocity", "position")]
    table(["For boid 0", "(x, y)"], rows)


def sorted_flock(scene: Scene[grid.Params]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each boid's cell, each cell's start, and each boid's slot."""
    count = len(scene.state["position"])
    # The twin judges each stage from the one before, so it is asked for the cells, and then for the rest.
    unsorted = {"cell": np.zeros(count, int), "order": np.arange(count)}
    cell = sorting(scene, {}, unsorted).bounded["cell"]["value"][:, 0].astype(int)
    expected = sorting(scene, {}, unsorted | {"cell": cell}).exact
    return cell, expected["start"], expected["order"].argsort()


def counting_sort(xs: Sequence[float]) -> None:
    """Boids along x, in a box from -2 to 2 that the grid cuts into four cells."""
    position = in_space([(x, 0) for x in xs])
    box = np.array([2, 0.1, 0.1]) / OVERHANG
    cell, start, slot = sorted_flock(grid.flock_of(grid.Params(view_radius=0.9), position, 0 * position, box))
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


def swings(length: float, stiffness: float, dt: float, steps: int) -> dict[str, tuple[np.ndarray, ...]]:
    """The same spring's stretch and energy at every step, under the steps of two ports.

    It has a rest length of 1, no gravity and no damping.
    """
    shared: dict[str, Any] = {"stiffness": stiffness, "dt": dt, "damping": 0.0, "rest_length": 1.0}
    shared["gravity"] = 0.0, 0.0, 0.0
    as_sheet = hanging(length, **shared)
    as_volume = Scene(
        volume.Params(**shared, damper=0.0, floor=-10.0),
        as_sheet.state | {"pinned": np.array([True, False])},
        {"shape": np.array([1, 2, 1]), "script": volume.NO_SCRIPT},
    )

    def swing(port: str, scene: Scene[Any]) -> tuple[np.ndarray, ...]:
        run = states(port, scene, steps)
        stretch = np.array([abs(state["position"][1, 1]) - 1 for state in run])
        speed = np.array([state["velocity"][1, 1] for state in run])
        return stretch, (speed**2 + stiffness * stretch**2) / 2

    return {
        "The sheet's step": swing("mass_spring", as_sheet),
        "Symplectic Euler": swing("mass_spring_volume", as_volume),
    }


def energies(length: float, stiffness: float, dt: float, steps: Sequence[int]) -> None:
    runs = swings(length, stiffness, dt, max(steps))
    rows = [(name, *(figure(energy[n], 3) for n in steps)) for name, (_, energy) in runs.items()]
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
    by_shoulder, by_elbow, blended = (arm(elbow, Z, degrees, vertices, each) for each in (0, 1, shares))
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


def degrees_of(quaternions: np.ndarray) -> np.ndarray:
    """How far each turns about z. A quaternion holds the sine and the cosine of half its angle."""
    return np.degrees(2 * np.arctan2(quaternions[..., 2], quaternions[..., 3]))


def chain(turns: Sequence[float], offsets: Sequence[float]) -> np.ndarray:
    """The world matrices of joints that each lie along their parent's x axis, and are turned in degrees."""
    nodes = rigs.nodes_at_rest(range(-1, len(turns) - 1))
    nodes["node_trs"][:, 0, 0] = offsets
    nodes["node_trs"][:, 1] = turn(Z, np.radians(turns))
    return world_matrices(nodes, nodes["node_trs"])


def hierarchy(turns: Sequence[float], offsets: Sequence[float]) -> None:
    """A shoulder, an elbow and a wrist, each as its parent sees it and as the world does."""
    rows = []
    for name, degrees, offset, world in zip(JOINTS, turns, offsets, chain(turns, offsets), strict=True):
        in_world = math.degrees(math.atan2(world[1, 0], world[0, 0]))
        rows.append(
            (name, f"{degrees}°", figure((offset, 0)), f"{figure(in_world)}°", figure(world[:2, 3], 3))
        )
    table(["Joint", "Local turn", "Local offset", "World turn", "World position"], rows)


def played(keys: Mapping[float, float], times: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """At each time, a joint's angle, and the number of the key before plus the share of the way to the next.

    `keys` gives the degrees at each key's time.
    """
    at = np.array([*keys], float)
    turns = rigs.Channel(0, "rotation", at, turn(Z, np.radians([*keys.values()])))
    # The sampler keeps its search to itself. A channel whose values are the keys' numbers gives it away.
    numbers = rigs.Channel(0, "translation", at, np.arange(len(at))[:, None])
    values = animation.sample(rigs.clip_arrays([turns, numbers]), np.array(times, float)[:, None])
    return degrees_of(values[:, 0]), values[:, 1, 0]


def keyframes(keys: Mapping[float, float], times: Sequence[float]) -> None:
    """A clip that does not loop, so that after its last key that key holds."""
    names = [f"{degrees}° at {time} s" for time, degrees in keys.items()]
    rows = [
        (
            f"{time} s",
            names[int(n)],
            names[min(int(n) + 1, len(keys) - 1)],
            figure(n % 1),
            f"{figure(angle)}°",
        )
        for time, angle, n in zip(times, *played(keys, times), strict=True)
    ]
    table(["Time", "Key before", "Key after", "Share", "Angle"], rows)


def between(degrees: float, shares: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The quaternions at each share of the way from no turn to this one, by slerp and by a straight mix."""
    start, finish = turn(Z, np.radians([0, degrees]))
    share = np.array(shares, float)[:, None]
    return animation.slerp(start, finish, share), (1 - share) * start + share * finish


def slerp(degrees: float, shares: Sequence[float]) -> None:
    on_arc, on_chord = between(degrees, shares)
    angles = {"Angle by slerp": on_arc, "Angle by a straight mix, normalised": animation.normalised(on_chord)}
    rows = [(name, *(f"{figure(angle, 1)}°" for angle in degrees_of(each))) for name, each in angles.items()]
    rows.append(
        ("Length of the straight mix", *(figure(each, 3) for each in np.linalg.norm(on_chord, axis=1)))
    )
    table(["Share", *map(figure, shares)], rows)


def dual_quaternion(elbow: float, degrees: float, vertex: tuple[float, float]) -> None:
    """The bent arm's two joints, their equal blend, and where each puts the vertex B."""
    rig = arm(elbow, Z, degrees, [vertex] * 3 + [(0, 0)], [0, 1, 0.5, 0.5])
    *lands, moved = skinned(rig, dual_quaternion=True)  # a translation is where the origin goes
    scene = crowds.scene_of(rig, crowds.Params(dual_quaternion=True))
    pose = Crowd(scene).pose(scene.params, 0)
    r, d, t = pose.dual[0]["real"], pose.dual[0]["dual"], pose.matrices[0, :, :3, 3]
    size = np.linalg.norm(r.mean(axis=0))
    rows: list[tuple[Any, ...]] = [(JOINTS[n], t[n], r[n], d[n], lands[n][:2]) for n in range(2)]
    rows.append(("Half of each", None, r.mean(axis=0), d.mean(axis=0), None))
    divided = r.mean(axis=0) / size, d.mean(axis=0) / size
    rows.append((f"Divided by \\|r\\| = {figure(size, 3)}", moved, *divided, lands[2][:2]))
    table(
        ["", "Translation `t`", "`r`", "`d`", "Puts B at"],
        [(name, *("" if each is None else figure(each, 3) for each in row)) for name, *row in rows],
    )
