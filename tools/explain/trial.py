"""Find the fewest cures with which a lost draw shows."""

from collections.abc import Iterator
from typing import NamedTuple

from glports.tools.explain.case import Case, Suspect, Weight
from glports.tools.explain.losses import Loss
from glports.tools.explain.recording.images import differs
from glports.tools.explain.suspects import (
    clipping,
    fixed_stages,
    matrices,
    shader,
    textures,
    uniforms,
    vertices,
)

MOST_CURES, MOST_RUNS = 4, 40  # at once, and for one draw
LEAST_SHARE = 0.002  # of the pixels. So many may differ from the driver's by rounding alone


class Verdict(NamedTuple):
    suspects: list[Suspect]
    pixels: int | None = None  # that the draw gives with all their cures. None if it still gives none


def bad_data_in(case: Case) -> Iterator[Suspect]:
    yield from vertices.misread(case)
    yield from uniforms.missed(case)
    yield from matrices.misshapen(case)
    yield from textures.missed(case)


def suspects_in(case: Case) -> Iterator[Suspect]:
    """A root comes before its symptoms: bad data before the stage that it trips, and guesses last."""
    yield from bad_data_in(case)
    yield from vertices.absent(case)
    yield from clipping.clipped(case)
    yield from fixed_stages.taken(case)
    yield from textures.dark(case)
    yield from uniforms.zero(case)
    yield from fixed_stages.by_alpha(case)
    yield from shader.computed(case)


class Trial:
    def __init__(self) -> None:
        self.runs = 0

    def verdict(self, case: Case, depth: int = 1) -> Verdict:
        """A cure that moves the loss to a later stage has uncovered a second fault."""
        unproven: list[Suspect] = []
        for suspect in suspects_in(case):
            if not suspect.cure or self.runs >= MOST_RUNS:
                return Verdict(unproven or ([] if suspect.cure else [suspect]))
            self.runs += 1
            after = case.cured(suspect.cure)
            if after.pixels:
                return Verdict([suspect], after.pixels)
            is_sure = suspect.weight >= Weight.SURE
            if depth < MOST_CURES and (is_sure or after.loss > case.loss):
                rest = self.verdict(after, depth + 1)
                if rest.pixels:
                    return Verdict([suspect, *rest.suspects], rest.pixels)
                if after.loss > case.loss and suspect.weight > Weight.GUESS:
                    return Verdict([suspect, *rest.suspects])
            if is_sure and not unproven and case.loss < Loss.CULLED:
                unproven = [suspect]
        return Verdict(unproven)


def verdict_on(case: Case) -> Verdict:
    verdict = Trial().verdict(case)
    for suspect in verdict.suspects[:-1] if verdict.pixels else ():
        others = [each for each in verdict.suspects if each is not suspect]
        if pixels := case.cured(*(each.cure for each in others if each.cure)).pixels:
            verdict = Verdict(others, pixels)
    return verdict


def glaring_in(case: Case) -> Iterator[Verdict]:
    """For a draw that need not be blank: the mistakes whose cure changes what it draws."""
    for suspect in bad_data_in(case):
        if suspect.weight != Weight.GLARING or not suspect.cure:
            continue
        after = case.cured(suspect.cure)
        if not after.pixels:
            continue
        tolerance = 4 * case.step.after[case.key].close
        if differs(after.texels, case.texels, tolerance).mean() > LEAST_SHARE:
            yield Verdict([suspect], after.pixels)
            return
