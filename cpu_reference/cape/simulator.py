"""The cloth's simulator, held to a skinned body, for `--cpu`."""

from typing import Any

import numpy as np

from glports.cpu_reference.cape.inputs import Hold, hold_for
from glports.cpu_reference.cloth_xpbd import simulator as cloth
from glports.cpu_reference.joins.simulator import Poses
from glports.cpu_reference.scene import Scene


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
        solver.aim(np.arange(len(corners)), (self.fixed["pin_weights"][..., None] * lifted).sum(axis=1))
        if solver.passes is not None:
            solver.passes.append(solver.read())
