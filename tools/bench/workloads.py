"""The scenes that are timed."""

from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.cloth_xpbd.inputs import Clock
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.mass_spring.scenes import Params as SpringParams
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning import scenes as skinning
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import Case

FLOCK, MILLION = 16_384, 1_000_000


def case_of(port: str, name: str, count: int, **values: Any) -> Case:
    entry = find(port)
    return Case(entry, "", Choice(values=values).build(entry, name, entry.recipes[name], count), 1)


def evolved(case: Case, steps: int) -> Case:
    simulator = case.entry.reference.simulator(case.scene)
    for _ in range(steps):
        simulator.step()
    return replace(case, scene=case.at(simulator.read()))


def even_flock(count: int = FLOCK) -> Case:
    return case_of("boids_grid", "even", count)


def clumped_flock() -> Case:
    return evolved(case_of("boids_grid", "murmuration", FLOCK), 400)


def sheet(count: int = 1024**2, substeps: int = 1) -> Case:
    """Each substep is as long as the sample's own step. That holds for up to eight."""
    return case_of("mass_spring", "sample", count, interval=substeps * SpringParams().interval)


def fountain(alive: int, port: str = "particles") -> Case:
    """In its steady state, where as many die in a step as are born. A life is 3.5 s on average."""
    return evolved(case_of(port, "fountain", round(1.1 * alive), emission=1 / (1.1 * 3.5)), 260)


def embers(alive: int) -> Case:
    """In their steady state too. A life is 0.925 s on average."""
    return evolved(case_of("sparks", "embers", round(1.1 * alive), emission=1 / (1.1 * 0.925)), 110)


def specks(alive: int) -> Case:
    """A full pool, in random places."""
    return evolved(case_of("smoke", "specks", alive, emission=100.0), 1)


def heap(count: int = 128**2, **values: Any) -> Case:
    """A second and a half after it was dropped. It has piled up, and is still settling."""
    case = case_of("cloth_xpbd", "heap", count, **values)
    return evolved(case, 90 * Clock(case.scene).substeps(case.scene.params))


def cloud(count: int = MILLION) -> Case:
    """Vertices with normals, each on four of 64 joints chosen at random."""
    random = np.random.default_rng(0)
    joints = 64
    binds = np.tile(np.identity(4), (joints, 1, 1))
    binds[:, :3] += random.uniform(-0.3, 0.3, (joints, 3, 4))
    mesh = (
        random.uniform(-1, 1, (count, 3)),
        random.normal(size=(count, 3)),
        np.zeros((count, 2)),
        np.empty((0, 3), int),
    )
    part = rigs.Part(*mesh, random.integers(0, joints, (count, 4)), random.uniform(0.05, 1, (count, 4)))
    nodes = rigs.nodes_at_rest([-1] * joints)
    scene: Scene[Any] = skinning.scene_of(
        rigs.assemble(nodes, [part], [], rigs.every_node(nodes, binds)), skinning.Params()
    )
    return Case(find("skinning"), "", scene, 1)


def hold_still(stepper: Any, case: Case) -> Any:
    """A flock's cost depends on its shape. With a step of no length it does the same work and keeps that."""
    if case.entry.name.startswith(("boids", "herd")):
        stepper.params = stepper.params._replace(dt=0.0)
    return stepper
