"""One step of a part, in the middle of the program that it belongs to, judged by its port's twin."""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.cloth_xpbd.inputs import Clock
from glports.cpu_reference.expectation import Expectation, PassByPass
from glports.cpu_reference.scene import State, require
from glports.tools.check.lockstep import Result, difference, lockstep
from glports.tools.parts import Character, Cloth, Flock, Particles
from glports.tools.parts.part import Part


class FixedSteps:
    """A part, as the check steps it: by one fixed step, and not by seconds."""

    count = 1  # of calls of step() that make a fixed step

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

            return particles.expect_of(part._last_step, scene, part._last_world)
        from glports.cpu_reference.boids_grid import twin as boids

        assert isinstance(part, Flock)
        return boids.expect(scene, world=part._last_world)


class Substeps:
    """A Cloth, whose fixed step is judged substep by substep. Making this begins that step."""

    def __init__(self, part: Cloth) -> None:
        self.part = part
        part._require_usable()
        with part._working(part._upload_state):
            self.world = next(part._begun_steps(1))
        self.count = part.substeps

    def step(self) -> None:
        self.part._take_substeps(1)

    def read(self) -> State:
        return self.part._read()

    def record_passes(self, passes: list[State] | None) -> None:
        self.part._solver.passes = passes

    def wrong_pins(self) -> str | None:
        """The twin takes the pins and their targets from the state, so those must be what was asked for."""
        state, part = self.read(), self.part
        wanted = {"pinned": np.sort(part.pinned), "target": part._aimed.astype(np.float32)}
        return difference(
            wanted, {"pinned": np.flatnonzero(state["pinned"]), "target": state["target"][part.pinned]}
        )

    def expect(self, before: State) -> PassByPass:
        from glports.cpu_reference.cloth_xpbd.twin import passes_of

        clock = Clock(replace(self.part._scene, state=before))
        clock.world, clock.has_pins = self.world, self.part._clock.has_pins
        return PassByPass(before, passes_of(clock, self.part._scene.params, None))


def check_step(part: Character | Cloth | Flock | Particles) -> Result:
    """Take one fixed step, and judge it by the twin."""
    kinds = "a Character, a Cloth, a Flock or a Particles"
    require(isinstance(part, Part), f"check_step takes {kinds}, not {type(part).__name__}")
    if not isinstance(part, Cloth):
        return judged(FixedSteps(part))
    steps = Substeps(part)
    with part._working(part._upload_state):
        try:
            return judged(steps)
        finally:  # a failure ends the check at once, but the part must not be left in the middle of a step
            while part._clock.world:
                steps.step()
            part._publish()


def judged(steps: FixedSteps | Substeps) -> Result:
    result = Result(steps.read())
    for name, values in result.before.items():
        if not np.isfinite(values).all():
            result.fail(f"the field {name} already holds NaN or infinity")
    result.fail(isinstance(steps, Substeps) and steps.wrong_pins())
    for _ in lockstep(steps, result, steps.expect, steps.count):
        pass
    if result.sampled:
        result.not_judged.append(f"sampled: {result.sampled:,} of {len(result.after['position']):,} elements")
    return result
