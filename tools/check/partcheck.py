"""One step of a part, in the middle of the program that it belongs to, judged by its port's twin."""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.scene import State, require
from glports.tools.check.lockstep import Result, lockstep
from glports.tools.parts import Character, Flock, Particles
from glports.tools.parts.part import Part


class FixedSteps:
    """A part, as the check steps it: by one fixed step, and not by seconds."""

    def __init__(self, part: Part) -> None:
        self.part = part

    def step(self) -> None:
        self.part._advance(1)

    def read(self) -> State:
        return self.part._state()

    def expect(self, before: State) -> Expectation:
        """What the step that has just been taken must have given. A twin is slow to load, so only one is."""
        part = self.part
        scene = replace(part._scene, state=before)
        if isinstance(part, Character):
            from glports.cpu_reference.skinning_compute import twin as skinning

            return skinning.expect_of(part._pose_at(scene.tick + 1), scene)
        if isinstance(part, Particles):
            from glports.cpu_reference.particles_gpu import twin as particles

            return particles.expect_of(part._last_step, scene)
        from glports.cpu_reference.boids_grid import twin as boids

        return boids.expect(scene)


def check_step(part: Character | Flock | Particles) -> Result:
    """Take one fixed step, and judge it by the twin."""
    is_part = isinstance(part, Character | Flock | Particles)
    require(is_part, f"check_step takes a Character, a Flock or a Particles, not {type(part).__name__}")
    steps = FixedSteps(part)
    result = Result(steps.read())
    for name, values in result.before.items():
        if not np.isfinite(values).all():
            result.fail(f"the field {name} already holds NaN or infinity")
    for _ in lockstep(steps, result, steps.expect, 1):
        pass
    if result.sampled:
        result.not_judged.append(f"sampled: {result.sampled:,} of {len(result.after['position']):,} elements")
    return result
