"""`Particles`: the passes of ports/smoke.py, in another program."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.arrays import numbers
from glports.cpu_reference.colliders.shapes import Collider
from glports.cpu_reference.lighting.light import Light
from glports.cpu_reference.parameters import with_values
from glports.cpu_reference.particles.births import births_in_step, fractions_after
from glports.cpu_reference.particles.effects import (
    Attractors,
    ColourByPosition,
    ColourByVelocity,
    Effect,
    Euler,
    Life,
    parts_of,
)
from glports.cpu_reference.particles.inputs import lowered
from glports.cpu_reference.particles.look import chosen_look, with_look
from glports.cpu_reference.particles.scenes import Params, empty_state
from glports.cpu_reference.particles_gpu.inputs import all_at_once, narrowed
from glports.cpu_reference.particles_gpu.scenes import MOST
from glports.cpu_reference.scene import Scene, State, require
from glports.ports.particles_gpu import GENERATORS, SIZED_PARTICLE, UPDATERS, GpuParticles, table_of
from glports.ports.shared.billboards import STAGES, UNIFORMS, Billboards
from glports.ports.smoke import PORT, CpuParticles
from glports.ports.support.programs import locations
from glports.tools.parts.arguments import Matrices, seed_of, whole_number
from glports.tools.parts.colliding import Colliding
from glports.tools.parts.gl_state import is_drawing_floats
from glports.tools.parts.part import STEP

SHORTEST_LIFE = 1e-30  # seconds. A particle holds its reciprocal in float32
SHADOW = Path(__file__).with_name("particle_shadow.frag")


class Particles(Colliding):
    """Up to `capacity` particles, which an effect gives birth to and moves."""

    dtype = SIZED_PARTICLE

    def __init__(
        self,
        effect: Effect,
        capacity: int,
        blend: str = "add",
        colliders: Sequence[Collider] = (),
        *,
        bounce: float = 0.5,
        sprite: Any = None,
        tiles: tuple[int, int] = (1, 1),
        spin: float = 0.0,
        softness: float = 0.5,
        seed: int = 0,
    ) -> None:
        self._capacity = whole_number("capacity", capacity, 1, MOST)
        look = chosen_look(blend, sprite, tiles, spin, softness)
        self._adopt(effect)
        self._fractions: list[float] = []  # of a birth, which each emitter carries over
        self._burst = 0
        slots = np.array(self._capacity + 1, np.int64)  # the article's last slot is never used
        params = with_values(Params(dt=STEP), {"bounce": float(numbers("bounce", bounce))})
        empty = Scene(params, narrowed(empty_state(seed_of(seed))), {"capacity": slots})
        self._scene = with_look(empty, look)
        self._start_with(colliders)

        with self._making(PORT) as shaders:
            system = GpuParticles if self._has_compute else CpuParticles
            self._system = self._own(system(self._scene, shaders, collides=True))
            shaders.overrides[SHADOW.name] = SHADOW
            self._shadow = shaders.program(*STAGES, SHADOW.name)
            self._objects.callback(GL.glDeleteProgram, self._shadow)
            self._shadow_at = locations(self._shadow, *UNIFORMS)

    @property
    def effect(self) -> Effect:
        """It may be replaced between steps. The living particles then follow the new updaters."""
        return self._effect

    @effect.setter
    def effect(self, effect: Effect) -> None:
        self._require_usable()
        self._adopt(effect)

    def _adopt(self, effect: Effect) -> None:
        from glports.cpu_reference.particles.soundness import require_sound  # numba is slow to load

        require(isinstance(effect, Effect), f"effect must be an effects.Effect, not {effect!r}")
        require_sound(effect)
        running = all_at_once(effect)
        require_finite_results(running)
        require_attractors_act(running)
        # This refuses a piece that has no code on the GPU, and so a program acts alike on every driver.
        a_step = lowered(running, [0] * len(running.emitters), 0, STEP, 0)
        table_of([each for emitter in a_step.emitters for each in emitter.generators], GENERATORS)
        table_of(a_step.updaters, UPDATERS)
        self._effect, self._running = effect, running

    def burst(self, count: int) -> None:
        """Add this many births to the first emitter's next step."""
        self._require_usable()
        count = whole_number("count", count, 0, 2**32)
        require(self._running.emitters, "a burst needs an emitter, and this effect has none")
        self._burst += count

    def _take_steps(self, count: int) -> None:
        self._adopt(self._effect)  # the program may have changed a list or an array in it
        for world in self._worlds(count):
            self._last_step, self._last_world = self._next_step(), world
            self._system.run(self._last_step, world=world)

    def _next_step(self) -> Effect:
        effect, tick = self._running, self._system.tick
        births = births_in_step(effect, self._fractions, tick, STEP)
        self._fractions = fractions_after(effect, self._fractions, STEP)
        if births:
            births[0], self._burst = births[0] + self._burst, 0
        return lowered(effect, births, tick, STEP, self._capacity)

    def _draw(self, matrices: Matrices, light: Light, is_shadow: bool) -> None:
        system = self._system
        assert isinstance(system.sprites, Billboards)
        if is_shadow:
            system.sprites.use(self._shadow, self._shadow_at, system.current, matrices)
            system.draw_unsorted()
        else:
            system.sprites.layer.may_pass_1 = is_drawing_floats()
            system.draw_sprites(matrices)

    def _read(self) -> State:
        return self._system.read()

    def _buffer(self) -> int:
        return self._system.current


def require_finite_results(effect: Effect) -> None:
    """Refuse the numbers that would make a step divide by zero."""
    for piece in parts_of(effect):
        if isinstance(piece, Life):
            require(min(piece) >= SHORTEST_LIFE, f"a life must be more than 0 seconds, and this is {piece}")
        elif isinstance(piece, ColourByPosition | ColourByVelocity):
            least, greatest = np.array(piece, np.float32)
            require((least != greatest).all(), f"the corners of {piece} must differ in x, in y and in z")


def require_attractors_act(effect: Effect) -> None:
    order = [type(each) for each in effect.updaters if isinstance(each, Attractors | Euler)]
    require(order[-1:] != [Attractors], "Attractors moves nothing unless an Euler comes after it")
