"""The cloth's simulator, held to a skinned body, for `--cpu`."""

from typing import Any

import numpy as np

from glports.cpu_reference.cape.inputs import Hold, hold_for
from glports.cpu_reference.cloth_xpbd import simulator as cloth
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.colliders.simulator import surface_of
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH
from glports.cpu_reference.joins.simulator import Poses
from glports.cpu_reference.scene import Scene


@lean_kernel
def find_gaps(pins: np.ndarray, world: World, gaps: np.ndarray) -> None:
    for i in range(0, len(gaps), WIDTH):
        for k in range(len(world.colliders)):
            gap, _ = surface_of(world, k, lanes.load3(pins, i))
            lanes.store(gaps, i, lanes.minimum(lanes.load(gaps, i), gap))


@lean_kernel
def give_leeway(masses: cloth.Masses, count: int, gaps: np.ndarray, clearance: np.float32) -> None:
    for i in range(count):
        own, pin = masses.sphere[i], masses.sphere[i % len(gaps)]
        down = np.sqrt((own[0] - pin[0]) ** 2 + (own[1] - pin[1]) ** 2 + (own[2] - pin[2]) ** 2)
        masses.target[i, 3] = max(clearance * own[3] - down / 4 - gaps[i % len(gaps)], 0)


class Simulator(cloth.Simulator):
    """Each step begins with the hold that the body has on the cloth."""

    def __init__(self, scene: Scene[Any]) -> None:
        super().__init__(scene)
        self.fixed = scene.fixed
        self.poses = Poses(scene.fixed)

    def step(self) -> None:
        if not self.clock.world:
            body = hold_for(self.fixed, self.params, self.clock.time)
            self.clock.world = body.world
            if not self.clock.substep:
                self.hold(body)
        super().step()

    def hold(self, body: Hold) -> None:
        solver = self.solver
        if not np.array_equal(body.carry, np.eye(3, 4)):
            masses = solver.masses
            for field, shift in ((masses.position, 1), (masses.velocity, 0), (masses.target, 1)):
                field[: solver.count, :3] = (
                    field[: solver.count, :3] @ body.carry[:, :3].T + shift * body.carry[:, 3]
                )
        self.poses.skin([body.time])
        corners = self.fixed["pin_corners"]
        lifted = (
            self.poses.position[0, corners]
            + np.float32(self.params.thickness) * self.poses.normal[0, corners]
        )
        pins = (self.fixed["pin_weights"][..., None] * lifted).sum(axis=1)
        solver.aim(np.arange(len(pins)), pins)
        gaps = lanes.by_component(np.full(len(pins), np.inf))[0]
        find_gaps(lanes.by_component(pins), body.world, gaps)
        give_leeway(solver.masses, solver.count, gaps[: len(pins)], np.float32(self.params.clearance))
        if solver.passes is not None:
            solver.passes.append(solver.read())
