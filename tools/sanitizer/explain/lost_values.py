"""Follow a lost value back through a data flow, to the input or the line that made it what it is."""

import math
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from glports.cpu_reference.softgpu.instructions import Op
from glports.tools.sanitizer.explain.data_flow import InputKind, Step

FAINT = 0.5 / 255  # a colour below this shows as black
HUGE = 1e5
MOST_WASTED = 8  # steps. Beyond this, one wasted computation weighs as much as another
SUMS = {Op.ADD, Op.SUBTRACT, Op.WHOLE_ADD, Op.WHOLE_SUBTRACT}
PRODUCTS = {Op.MULTIPLY, Op.WHOLE_MULTIPLY}
COPIES = {Op.MOVE, Op.SET, Op.OUTPUT, Op.STORE, Op.WIDEN, Op.TAINT_IF}
KEEP_THE_SIGN = PRODUCTS | COPIES | {Op.DIVIDE}


class Symptom(Enum):
    """What is wrong with a value."""

    ZERO = auto()
    DARK = auto()  # too faint to be seen, or negative
    CONSTANT = auto()  # the same in every invocation
    HUGE = auto()  # or not a number

    def is_in(self, step: Step) -> bool:
        if self is Symptom.CONSTANT:
            return step.varies
        if self is Symptom.HUGE:
            return not abs(step.value) < HUGE
        return step.value < FAINT if self is Symptom.DARK else step.value == 0


class Trail(NamedTuple):
    """How far a value has been followed back. Where the trail ends, the value was lost."""

    step: Step
    symptom: Symptom
    named: Step  # the last step on the way that has a variable's name
    placed: Step  # and likewise a line
    first_sum: "Trail | None" = None
    # How many steps a zero has wasted, by a product or a clamp. A zero that is only added wastes none.
    wasted: int = 0

    def on_to(self, step: Step, symptom: Symptom | None = None, wasted: int | None = None) -> "Trail":
        is_sum = self.step.op in SUMS and self.symptom in (Symptom.ZERO, Symptom.DARK)
        return Trail(
            step,
            symptom or self.symptom,
            step if step.name else self.named,
            step if step.line else self.placed,
            self.first_sum or (self if is_sum else None),
            (0 if is_sum else self.wasted) if wasted is None else max(wasted, self.wasted),
        )

    @property
    def source(self) -> object:
        """What is to blame, in a form that is equal for all invocations."""
        return self.step.input.name if self.step.input else (self.placed.stage, self.placed.line)


def work_in(step: Step) -> int:
    """Count the steps that a value took, up to MOST_WASTED. A texel or a varying counts as one."""
    if step.op in (Op.SAMPLE, Op.INPUT, Op.GATHER, Op.LOAD, None):
        return 1
    count, queue = 0, [step]
    for each in islice(queue, 4 * MOST_WASTED):
        count += each.op not in COPIES and not each.is_constant
        queue += () if each.op in (Op.SAMPLE, Op.INPUT, Op.GATHER) else each.operands
    return min(count, MOST_WASTED)


def zero_factors(trail: Trail, symptom: Symptom) -> list[Trail]:
    """Follow the factors that have wiped out a product. If one is a constant, the line is to blame."""
    a, b = trail.step.operands
    pairs = [(own, other) for own, other in ((a, b), (b, a)) if symptom.is_in(own)]
    pairs = [each for each in pairs if each[0].value == 0] or pairs
    if trail.symptom is Symptom.CONSTANT:
        pairs = [(own, other) for own, other in pairs if other.varies]
    return [trail.on_to(own, symptom, work_in(other)) for own, other in pairs]


def one_step_back(trail: Trail) -> list[Trail]:
    """Follow the operands that have passed the symptom on. If there are none, it arises at this step."""
    step, symptom = trail.step, trail.symptom
    op, operands = step.op, step.operands
    if op == Op.SELECT:
        return [trail.on_to(operands[1 if operands[0].value else 2])]
    if op == Op.SAMPLE and symptom in (Symptom.ZERO, Symptom.DARK):  # a coordinate of 0 reads one corner
        is_corner = all(each.value == 0 and each.varies for each in operands[1:])
        return [trail.on_to(each, Symptom.ZERO) for each in operands[1:] if is_corner]
    if step.input:
        return []
    if symptom is Symptom.HUGE:
        if huge := [each for each in operands if symptom.is_in(each)]:
            return [trail.on_to(max(huge, key=lambda each: math.isnan(each.value) or abs(each.value)))]
        has_pole = op in (Op.DIVIDE, Op.INVERSE_SQRT, Op.LOG) and operands[-1].value == 0
        return [trail.on_to(operands[-1], Symptom.ZERO, MOST_WASTED)] if has_pole else []
    if symptom is Symptom.CONSTANT:
        wiped = zero_factors(trail, Symptom.ZERO) if op in PRODUCTS else []
        return wiped or [trail.on_to(each) for each in operands if each.varies]
    if op in PRODUCTS:
        return zero_factors(trail, symptom)
    if op == Op.DIVIDE and not symptom.is_in(operands[0]):
        return [trail.on_to(each, Symptom.HUGE) for each in operands[1:] if Symptom.HUGE.is_in(each)]
    lost = [each for each in operands[: 1 if op in (Op.DIVIDE, Op.POWER) else None] if symptom.is_in(each)]
    if op not in KEEP_THE_SIGN:  # a clamp or a sum that meets a negative number has made the zero itself
        lost = [each for each in lost if min(each.value, step.value) > -FAINT]
    if op in (Op.INPUT, Op.GATHER) and len(lost) < len(operands):  # other vertices have a value
        return []
    return [trail.on_to(each) for each in lost if not each.is_constant]


def trail_ends(output: Step, symptom: Symptom) -> Iterator[Trail]:
    seen, waiting = set(), [Trail(output, symptom, output, output)]
    while waiting:
        trail = waiting.pop()
        if (key := (trail.step, trail.symptom, trail.wasted, not trail.first_sum)) in seen:
            continue
        seen.add(key)
        if earlier := one_step_back(trail):
            waiting += earlier
        elif trail.step.op in (Op.MAX, Op.MIN, *SUMS):
            yield trail._replace(wasted=max(trail.wasted, *map(work_in, trail.step.operands)))
        else:
            yield trail


def culprit_at(trail: Trail) -> Trail | None:
    """Return what the end of a trail may blame.

    A vector or a matrix has zeros in it as a rule. If they only meet in a sum, as in a dot product of two
    directions at right angles, the line of that sum is blamed. Nothing is for a constant position.
    """
    given = trail.step.input
    if given and given.kind is InputKind.BUILT_IN:
        return None if trail.symptom is Symptom.CONSTANT else trail._replace(step=trail.placed)
    if not given or trail.symptom is Symptom.HUGE or not any(given.values):
        return trail
    if trail.first_sum:
        return trail.first_sum._replace(wasted=0)
    return None if trail.symptom is Symptom.CONSTANT or len(given.values) > 4 else trail


def culprits_of(outputs: list[tuple[Step, Symptom]]) -> list[Trail]:
    """Follow some lost outputs back, and return where they were lost, the likeliest first.

    That is what most of them have in common, and then what has wasted the most work.
    """
    best: dict[object, Trail] = {}
    votes: Counter[object] = Counter()
    for output, symptom in outputs:
        own = list(filter(None, map(culprit_at, trail_ends(output, symptom))))
        votes.update({each.source for each in own})
        for each in own:
            if each.source not in best or each.wasted > best[each.source].wasted:
                best[each.source] = each

    def weight(trail: Trail) -> tuple[bool, int, int, bool]:
        given = trail.step.input
        is_only_a_part = bool(given and any(given.values) and trail.symptom is not Symptom.HUGE)
        is_weak = is_only_a_part and votes[trail.source] < len(outputs)
        return not is_weak, votes[trail.source], trail.wasted, bool(given)

    return [each for each in sorted(best.values(), key=weight, reverse=True) if weight(each)[0]]
