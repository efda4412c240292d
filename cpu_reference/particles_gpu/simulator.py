"""The article's float32 system with every particle ageing at once, for `--cpu`."""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.colliders.inputs import NO_COLLIDERS, World
from glports.cpu_reference.colliders.simulator import fly
from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH
from glports.cpu_reference.compiling.records import load_records, store_records
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.particles import simulator as particles
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.pool import Pool, f32
from glports.cpu_reference.particles.scenes import Params
from glports.cpu_reference.particles_gpu.inputs import effect_for_step, narrowed, widened
from glports.cpu_reference.records import groups_for
from glports.cpu_reference.scene import Scene, State


@lean_kernel
def bounce(
    first: int,
    end: int,
    pool: Pool,
    slots: np.ndarray,
    starts: np.ndarray,
    world: World,
    restitution: f32,
    rate: f32,
) -> None:
    """`slots` is filled up to a whole vector with its last, which is then worked out and stored alike."""
    for i in range(first * WIDTH, end * WIDTH, WIDTH):
        start, _ = load_records(starts, slots, i)
        position, position_w = load_records(pool.position, slots, i)
        velocity, velocity_w = load_records(pool.velocity, slots, i)
        position, velocity = fly(
            world, start, velocity, position - start, restitution, rate, lanes.mask_of(0xFFFF)
        )
        store_records(pool.position, slots, i, position, position_w)
        store_records(pool.velocity, slots, i, velocity, velocity_w)


class Simulator:
    """Runs the article's system, and converts its state to the form that the GPU port has."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.system = particles.Simulator(replace(scene, state=widened(scene.state)))

    def step(self) -> None:
        system = self.system
        self.run(effect_for_step(system.effect, self.params, system.tick, system.capacity))

    def run(self, effect: Effect, world: World = NO_COLLIDERS) -> None:
        system = self.system
        system.params = self.params
        if not len(world.colliders):
            system.run(effect)
            return
        system.emit_all(effect)
        # A death moves another particle into its slot, so each finds its start again by its id.
        by_id = system.living.id.argsort()
        ids, starts = system.living.id[by_id], system.living.position[by_id]
        system.update_all(effect)
        living = system.living
        vectors = groups_for(system.alive, WIDTH)
        slots = np.minimum(np.arange(vectors * WIDTH), system.alive - 1).astype(np.uint32)
        inputs = living, slots, starts[ids.searchsorted(living.id)], world
        cost = 200 * len(world.colliders)
        in_parallel(bounce, vectors, cost, *inputs, f32(self.params.bounce), f32(1 / self.params.dt))

    def read(self) -> State:
        return narrowed(self.system.read())
