"""Find the fewest cures that make a lost draw visible, by replaying it with each suspect's cure."""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple

from glports.cpu_reference.softgpu.interpreter.sampling import GREATER
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.recording.images import differs
from glports.tools.sanitizer.explain.replay import Replay, with_state
from glports.tools.sanitizer.explain.suspects import Confidence, Suspect
from glports.tools.sanitizer.explain.suspects.clipping import clipped_vertices
from glports.tools.sanitizer.explain.suspects.fixed_stages import bad_blending, bad_state
from glports.tools.sanitizer.explain.suspects.matrices import bad_matrices
from glports.tools.sanitizer.explain.suspects.shader import (
    bad_fragment_inputs,
    bad_fragment_shader,
    lost_position,
    lost_primitives,
)
from glports.tools.sanitizer.explain.suspects.textures import dark_textures, unusable_textures
from glports.tools.sanitizer.explain.suspects.uniforms import bad_uniforms
from glports.tools.sanitizer.explain.suspects.vertices import misread_vertices, missing_vertices
from glports.tools.sanitizer.intercept.places import Place

MOST_CURES = 4  # that are applied together
MOST_REPLAYS = 40  # of one draw
CLOSE_DEPTHS = 64  # steps of the depth buffer by which the driver's depths may differ from ours
# A root cause comes before its symptoms: bad data before the stage that it trips, and guesses last.
DATA_CHECKS = misread_vertices, bad_uniforms, bad_matrices, unusable_textures
STAGE_CHECKS = missing_vertices, lost_primitives, lost_position, clipped_vertices, bad_state
CHECKS = *DATA_CHECKS, *STAGE_CHECKS, dark_textures, bad_fragment_inputs, bad_blending, bad_fragment_shader


class Diagnosis(NamedTuple):
    suspects: list[Suspect]
    pixels: int | None = None  # that the draw gives with all their cures. None if it still gives none


class CureSearch:
    """The search for the cures of one draw, which may replay the draw only so many times."""

    def __init__(self) -> None:
        self.replays = 0

    def run(self, replay: Replay, chain_length: int = 1) -> Diagnosis:
        """Try each suspect's cure in turn, until the draw is visible.

        A cure that moves the loss to a later stage has uncovered a second fault, which is looked for next.
        """
        unproven: list[Suspect] = []
        for suspect in (each for check in CHECKS for each in check(replay)):
            if not suspect.cure:
                return Diagnosis(unproven or [suspect])
            if self.replays >= MOST_REPLAYS:
                break
            self.replays += 1
            after = replay.apply(*suspect.cure.edits)
            if after.pixels:
                return Diagnosis([suspect], after.pixels)
            is_sure, gets_further = suspect.confidence >= Confidence.SURE, after.loss > replay.loss
            if chain_length < MOST_CURES and (is_sure or gets_further):
                rest = self.run(after, chain_length + 1)
                if rest.pixels or (gets_further and suspect.confidence > Confidence.GUESS):
                    return Diagnosis([suspect, *rest.suspects], rest.pixels)
            # A sure fault in a draw that is lost before culling is reported even if its cure shows nothing.
            if is_sure and not unproven and replay.loss < Loss.CULLED:
                unproven = [suspect]
        return Diagnosis(unproven)


def diagnose(replay: Replay) -> Diagnosis:
    """Find cures that make the draw visible, and then drop those that it can do without."""
    if not replay.is_edited and replay.apply().pixels:
        # The driver has drawn nothing where the CPU draws something, so any cure would seem to work.
        sign = -1 if replay.draw.framebuffer.depth_function & GREATER else 1
        farther = replay.apply(with_state(offset=(0, sign * CLOSE_DEPTHS, 0)))
        if farther.pixels:
            return Diagnosis([])
        replay = replace(replay, event=replace(replay.event, statistics=farther.statistics))
    diagnosis = CureSearch().run(replay)
    for suspect in diagnosis.suspects[:-1] if diagnosis.pixels else ():
        others = [each for each in diagnosis.suspects if each is not suspect]
        if pixels := replay.apply(*(edit for each in others if each.cure for edit in each.cure.edits)).pixels:
            diagnosis = Diagnosis(others, pixels)
    return diagnosis


def sure_mistakes(replay: Replay, known: Container[Place] = ()) -> Iterator[Diagnosis]:
    """Yield the first mistake that no right program makes, and whose cure changes what a draw shows.

    The draw need not be blank. If it is, less evidence will do. Lines that are `known` are passed over.
    """
    least = Confidence.OBVIOUS if replay.pixels else Confidence.SURE
    tolerance, unedited = 4 * replay.event.after[replay.key].tolerance, replay.apply()
    for suspect in (each for check in (*DATA_CHECKS, bad_state) for each in check(replay)):
        if suspect.confidence >= least and suspect.cure and suspect.place not in known:
            after = replay.apply(*suspect.cure.edits)
            if after.pixels and all(
                differs(after.texels, each.texels, tolerance).any() for each in (replay, unedited)
            ):
                yield Diagnosis([suspect], after.pixels)
                return
