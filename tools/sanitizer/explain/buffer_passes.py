"""Mistakes in the dispatches and the captures that fill a draw's buffers, as in skinning or a simulation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glports.cpu_reference.softgpu.instructions import Op
from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.dispatch import invocation_at
from glports.cpu_reference.softgpu.pipeline.outcome import Options
from glports.cpu_reference.softgpu.pipeline.snapshot import Dispatch, Draw
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.data_flow import Flow, InputKind, Step, flows_of
from glports.tools.sanitizer.explain.explanation import Cause, CauseKind
from glports.tools.sanitizer.explain.hypotheses import Hypothesis
from glports.tools.sanitizer.explain.lost_values import COPIES, SUMS
from glports.tools.sanitizer.explain.recording.events import CommandEvent, Growth
from glports.tools.sanitizer.explain.recording.images import unarchive
from glports.tools.sanitizer.explain.replay import Edit, Replay
from glports.tools.sanitizer.explain.suspects import Confidence
from glports.tools.sanitizer.explain.suspects.matrices import (
    blame_transposed,
    is_affine,
    matrices_of,
    translation_edits,
    why_transposed,
)

FAR_OUT = 100  # times the size of the view
TRACED = 4  # invocations of a dispatch


def is_far_out(draw: CommandEvent) -> bool:
    """Say whether some of a draw's vertices are far outside the view, or are not numbers."""
    if draw.positions is None:
        return bool(draw.is_draw and draw.target and not draw.new_pixels[draw.target])
    return not (
        np.abs(draw.positions[:, :3]) < FAR_OUT * np.abs(draw.positions[:, 3:]).clip(1, FAR_OUT)
    ).all()


def flows_in(event: CommandEvent) -> list[Flow]:
    snapshot = unarchive(event.archived)
    if isinstance(snapshot, Dispatch):
        size = snapshot.shaders[Stage.COMPUTE].program.modes["LocalSize"]
        numbers = np.linspace(0, math.prod(size) * math.prod(snapshot.groups) - 1, TRACED, dtype=int)
        every = [Options(invocation=invocation_at(size, snapshot.groups, each)) for each in numbers]
    else:
        snapshot, every = replace(snapshot, rasterising=None), [Options(traces_samples=True)]
    return [
        flow for each in every for own in flows_of(snapshot, event.programs, each).values() for flow in own
    ]


def uncopied(step: Step) -> Step:
    while step.op in COPIES:
        step = step.operands[0]
    return step


def is_state(step: Step) -> bool:
    given = uncopied(step).input
    return bool(given and given.kind in (InputKind.BLOCK, InputKind.ATTRIBUTE, InputKind.TEXTURE))


def blame_growth(event: CommandEvent, growth: Growth, has_left_the_view: bool) -> Iterator[Hypothesis]:
    """Follow the largest result back to where it is added to the state that was read, as in `v += a * dt`."""
    results = [each for flow in flows_in(event) for each in (*flow.stored.values(), *flow.outputs.values())]
    largest = max(results, key=lambda each: np.nan_to_num(abs(each.value)), default=None)
    sums = (each for each in (largest.ancestors() if largest else ()) if each.op in SUMS)
    step = next((each for each in sums if any(map(is_state, each.operands))), largest)
    factor = (growth.last / growth.first) ** (1 / growth.runs)
    message = (
        f"the simulation is unstable. What the {event.noun} at {event.place} writes grew about {factor:.3g} "
        f"times at each of {growth.runs:,} steps, from {growth.first:.3g} to {growth.last:.3g}."
    )
    products = [own for each in (step.operands if step else ()) if (own := uncopied(each)).op == Op.MULTIPLY]
    factors = (uncopied(each) for product in products for each in product.operands)
    scales = {each.input.name: each.value for each in factors if each.input and not each.varies}
    for name, value in scales.items():
        message += f" What this line adds is scaled by `{name}`, which is {value:.3g}."
    # Sums may rightly grow, as a prefix sum or a population does. A time step that is too long overshoots.
    overshoots = step and any(is_state(each) and each.value * step.value < 0 for each in step.operands)
    if (scales and overshoots) or has_left_the_view:
        message += " A shorter time step or a smaller stiffness is the usual cure."
        place = event.in_shader(step.stage, step.line) if step else event.place
        yield Hypothesis([Cause(CauseKind.SHADER, place, message)], Confidence.SURE)


def runaways(commands: list[CommandEvent]) -> Iterator[Hypothesis]:
    """Find the lines that write larger numbers at each run, among the commands that lead to a picture."""
    for growth in {each.place: each.growth for each in commands}.values():
        if growth and growth.event:
            yield from blame_growth(growth.event, growth, any(map(is_far_out, commands)))


def words_with(snapshot: Draw, edits: list[Edit]) -> np.ndarray:
    """Run a command with some edits, and return the words of all that it may write to."""
    for edit in edits:
        snapshot = edit(snapshot)
    trackers = run(snapshot, Options()).trackers.values()
    return np.concatenate([[], *(each.words() for each in trackers if each.cells is not None)])


def transposed_before_drawing(commands: list[CommandEvent]) -> Iterator[Hypothesis]:
    """Find matrices whose translation is in the last row, where the shader looks in the last column.

    A translation changes up to three components of a result, and the other side of the matrix only its w.
    """
    for event in {each.place: each for each in commands if each.archived and each.buffers_written}.values():
        replay = Replay(event, min(event.buffers_written), unarchive(event.archived), [])
        matrices = matrices_of(replay)
        if moving := [each for each in matrices if why_transposed(each.rows) and is_affine(each.rows.T)]:
            own, bare, moved = (words_with(replay.draw, each) for each in ([], *translation_edits(moving)))
            if (own != bare).sum() < (bare != moved).sum():
                kind, place, message, cure, *_ = blame_transposed(replay, matrices, moving)
                assert cure
                yield Hypothesis([Cause(kind, place, message)], Confidence.SURE, {event: cure.edits})
