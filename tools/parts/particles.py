"""`Particles`: the passes of ports/particles_gpu.py, in another program."""

import math
from typing import TYPE_CHECKING

import numpy as np
from OpenGL import GL

from glports.cpu_reference.errors import choose
from glports.cpu_reference.particles.effects import (
    Attractors,
    ColourByPosition,
    ColourByVelocity,
    Effect,
    Euler,
    Life,
)
from glports.cpu_reference.particles.scenes import Params, empty_state
from glports.cpu_reference.particles_gpu.inputs import all_at_once, narrowed
from glports.cpu_reference.particles_gpu.scenes import MOST
from glports.cpu_reference.scene import Scene, State, require
from glports.ports.particles_gpu import GENERATORS, PARTICLE, PORT, UPDATERS, GpuParticles, table_of
from glports.tools.parts.arguments import Matrices, numbers, seed_of, whole_number
from glports.tools.parts.part import STEP, Part

if TYPE_CHECKING:
    from glports.tools.parts.simulated import SimulatedParticles

BLENDS = {"add": "each particle adds its light to the picture"}
SHORTEST_LIFE = 1e-30  # seconds. A particle holds its reciprocal in float32
ROUNDING = 1e-9  # of a particle. Sixty steps of half a particle must come to thirty


class Particles(Part):
    """Up to `capacity` particles, which an effect gives birth to and moves."""

    dtype = PARTICLE

    def __init__(self, effect: Effect, capacity: int, blend: str = "add", *, seed: int = 0) -> None:
        self._capacity = whole_number("capacity", capacity, 1, MOST)
        choose("blend", str(blend), BLENDS)
        self._adopt(effect)
        self._owed: dict[int, float] = {}  # the fraction of a birth that each emitter carries over
        self._burst = 0
        slots = np.array(self._capacity + 1, np.int64)  # the article's last slot is never used
        self._scene = Scene(Params(dt=STEP), narrowed(empty_state(seed_of(seed))), {"capacity": slots})

        with self._making(PORT) as shaders:
            self._system: GpuParticles | SimulatedParticles
            if self._has_compute:
                self._system = self._own(GpuParticles(self._scene, shaders))
            else:
                from glports.tools.parts import simulated  # numba is slow to load

                self._system = self._own(simulated.SimulatedParticles(self._scene, shaders))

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
        running = in_seconds(all_at_once(effect))
        require_finite_results(running)
        require_attractors_act(running)
        # This refuses a piece that has no code on the GPU, and so a program acts alike on every driver.
        table_of([each for emitter in running.emitters for each in emitter.generators], GENERATORS)
        table_of(running.updaters, UPDATERS)
        self._effect, self._running = effect, running

    def burst(self, count: int) -> None:
        """Add this many births to the first emitter's next step."""
        self._require_usable()
        count = whole_number("count", count, 0, 2**32)
        require(self._running.emitters, "a burst needs an emitter, and this effect has none")
        self._burst += count

    def _take_steps(self, count: int) -> None:
        self._adopt(self._effect)  # the program may have changed a list or an array in it
        for _ in range(count):
            self._last_step = self._next_step()
            self._system.run(self._last_step)

    def _next_step(self) -> Effect:
        """The article's emitters lose any fraction of a particle. So each is given a whole number."""
        emitters = []
        for n, emitter in enumerate(self._running.emitters):
            owed = self._owed.get(n, 0.0) + min(STEP * float(emitter.rate), self._capacity)
            births = max(math.ceil(owed - ROUNDING), 0)
            self._owed[n] = owed - births
            births, self._burst = min(births + self._burst, self._capacity), 0
            emitters.append(emitter._replace(rate=(births + 0.5) / STEP))
        return self._running._replace(emitters=emitters)

    def _draw(self, matrices: Matrices, light: np.ndarray | None, is_shadow: bool) -> None:
        GL.glDepthMask(is_shadow)  # what is solid hides the particles, but none of them hides another
        self._system.draw_sprites(matrices)

    def _read(self) -> State:
        return self._system.read()

    def _buffer(self) -> int:
        return self._system.current


def in_seconds(effect: Effect) -> Effect:
    """The article's Euler scales gravity by the time step once too often. This makes it an acceleration."""
    updaters = [
        Euler(tuple((np.array(each.gravity, float) / STEP).tolist())) if isinstance(each, Euler) else each
        for each in effect.updaters
    ]
    return effect._replace(updaters=updaters)


def require_finite_results(effect: Effect) -> None:
    """Refuse the numbers that a step would divide by zero for, or that overflow float32."""
    for piece in (*(each for emitter in effect.emitters for each in emitter.generators), *effect.updaters):
        if isinstance(piece, Life):
            require(min(piece) >= SHORTEST_LIFE, f"a life must be more than 0 seconds, and this is {piece}")
        elif isinstance(piece, ColourByPosition | ColourByVelocity):
            least, greatest = np.array(piece, np.float32)
            require((least != greatest).all(), f"the corners of {piece} must differ in x, in y and in z")
        elif isinstance(piece, Euler):
            numbers("gravity", piece.gravity, 3)


def require_attractors_act(effect: Effect) -> None:
    order = [type(each) for each in effect.updaters if isinstance(each, Attractors | Euler)]
    require(order[-1:] != [Attractors], "Attractors moves nothing unless an Euler comes after it")
