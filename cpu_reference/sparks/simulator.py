"""The particles' simulator with one more generator, the skin, for `--cpu`."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.joins.simulator import Poses
from glports.cpu_reference.particles.generators import generate, in_box
from glports.cpu_reference.particles.pool import Pool, f32, floats
from glports.cpu_reference.particles_gpu import simulator as particles
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.sparks.effects import OnSurface, ending_with
from glports.cpu_reference.sparks.inputs import effect_for_step
from glports.cpu_reference.sparks.scenes import Params, pool_of, surface_for_step


class OnSkin(NamedTuple):
    """The generator, with the poses that it reads."""

    surface: OnSurface
    poses: Poses


@generate.register
def on_skin(generator: OnSkin, born: Pool, stream: int) -> None:
    g, poses = generator
    draws = np.empty((len(born.id), 4), f32)
    in_box(draws, born.id, floats(0), floats(1), stream)
    which, u, v, _ = draws.T
    triangle = g.rig["area_so_far"].searchsorted(which, side="right")
    corners = g.rig["triangles"][triangle]
    root = np.sqrt(u)
    weights = np.column_stack([1 - root, root * (1 - v), root * v])[..., None]

    before, now = poses.position[:, corners]
    velocity = f32(g.inherit) * ((now - before) / f32(g.lapse)) + f32(g.push) * poses.normal[1, corners]
    born.position[:, :3] = (weights * now).sum(axis=1)
    born.velocity[:, :3] += (weights * velocity).sum(axis=1)

    side = g.rig["swatches"].shape[1]
    swatch = g.rig["swatches"][triangle, (u * side).astype(int), (v * side).astype(int)] / f32(255)
    born.start_colour[:, :3] += f32(g.tint) * (swatch[:, :3] - born.start_colour[:, :3])
    born.start_colour[:, 3] *= swatch[:, 3]
    born.end_colour[:, 3] *= swatch[:, 3]
    born.colour[:] = born.start_colour


class Simulator:
    """Skins the body twice, and then runs the effect."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.fixed = scene.fixed
        self.poses = Poses(scene.fixed)
        self.particles = particles.Simulator(pool_of(scene))

    def step(self) -> None:
        system = self.particles.system
        surface = surface_for_step(self.fixed, self.params, system.tick)
        self.poses.skin(surface.times)
        system.params = system.params._replace(dt=self.params.dt)
        system.run(
            ending_with(OnSkin(surface, self.poses), effect_for_step(self.fixed, self.params, system.tick))
        )

    def read(self) -> State:
        return self.particles.read()
