"""Shaders that compute nothing visible. A few invocations are traced, and their values are followed back."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind, Op
from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Shader
from glports.cpu_reference.softgpu.program import CONSTANT, Program, Stage
from glports.cpu_reference.softgpu.spirv.interface import STRIP
from glports.tools.sanitizer.explain.data_flow import Flow, InputKind, Step, with_named_values
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.lost_values import FAINT, HUGE, Symptom, Trail, culprits_of
from glports.tools.sanitizer.explain.messages import colour_text, count_text, vector_text
from glports.tools.sanitizer.explain.recording.images import differs
from glports.tools.sanitizer.explain.recording.state_log import StateCall
from glports.tools.sanitizer.explain.replay import Edit, Replay, with_colours
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect, quote_names
from glports.tools.sanitizer.explain.suspects.uniforms import (
    UniformValue,
    neutralise,
    uniforms_of,
    with_uniform,
)
from glports.tools.sanitizer.explain.suspects.vertices import upload_place, with_attribute

NO_PRIMITIVES = {
    Stage.GEOMETRY: "the geometry shader emits too few vertices for any primitive.",
    Stage.TESSELLATION_CONTROL: "the tessellation levels are 0, so every patch is dropped.",
}


def with_operand(shader: Shader, operands: list[tuple[int, str]], value: float, kind: Kind) -> Edit:
    """Return an edit that gives some instructions a constant. Each comes with the operand to replace."""
    program = shader.program
    code, constant = program.code.copy(), np.zeros(1, CONSTANT)
    constant["register"], constant["value"], constant["kind"] = program.registers, value, kind
    for at, operand in operands:
        code[operand][at] = program.registers
    constants = np.concatenate([program.constants, constant])
    program = replace(program, code=code, constants=constants, registers=program.registers + 1)

    def edit(draw: Draw) -> Draw:
        return replace(draw, shaders={**draw.shaders, program.stage: replace(shader, program=program)})

    return edit


def never_set(replay: Replay, steps: list[Step]) -> list[UniformValue]:
    unset = {each.name: each for each in uniforms_of(replay) if each.is_unset}
    names = (each.input.name for each in steps if each.input and each.input.kind is InputKind.UNIFORM)
    return [unset[name] for name in dict.fromkeys(names) if name in unset]


def blame_unset(replay: Replay, values: list[UniformValue], effect: str) -> Suspect:
    is_one, names = len(values) == 1, quote_names([each.name for each in values])
    message = (
        f"{names} {'was never set, so it is' if is_one else 'were never set, so they are'} zero. {effect}"
    )
    return Suspect(CauseKind.UNIFORM, replay.event.place, message, neutralise(f"{names} set to 1", *values))


def deciding_uniforms(replay: Replay, conditions: list[Step], effect: str) -> Iterator[Suspect]:
    """Suspect the uniforms that were never set, and have decided these branches."""
    for value in never_set(replay, [each for step in conditions[:64] for each in step.ancestors()]):
        yield blame_unset(replay, [value], effect)


def blame_input(replay: Replay, trails: list[Trail], what: str) -> Iterator[Suspect]:
    """Suspect the input at the end of the first trail, if there is one. `what` says what it has done."""
    if not (trails and (given := trails[0].step.input)) or given.kind is InputKind.TEXTURE:
        return
    first, name = trails[0], given.name
    through = replay.event.in_shader(first.placed.stage, first.placed.line)
    effect, values = f"By way of {through}, that {what}.", vector_text(given.values)
    uniform = next((each for each in uniforms_of(replay) if each.name == name), None)
    if unset := never_set(replay, [first.step]):
        yield (alone := blame_unset(replay, unset, effect))
        factors = never_set(replay, [each.step for each in trails if each is first or each.wasted])
        if len(factors) > 1:
            yield blame_unset(replay, factors, effect)
        yield alone._replace(cure=None)
    elif given.kind is InputKind.UNIFORM and uniform:
        is_lost = np.isclose(uniform.numbers, first.step.value, equal_nan=True)
        edit = with_uniform(name, np.where(is_lost, uniform.neutral, uniform.numbers))
        message = f"`{name}` was set to {vector_text(uniform.numbers)}. {effect}"
        suspect = Suspect(CauseKind.UNIFORM, uniform.place or replay.event.place, message)
        yield suspect._replace(cure=Cure(f"1 in place of {first.step.value:g}", edit))
        yield suspect._replace(confidence=Confidence.GUESS)
    elif given.kind is InputKind.ATTRIBUTE and (attribute := replay.draw.attributes.get((name, 0))):
        if attribute.feed:
            place, message = upload_place(replay, attribute.feed.store), f"`{name}` is {values}. {effect}"
            yield Suspect(CauseKind.ATTRIBUTE, place, message, None, Confidence.GUESS)
        else:
            message = f"`{name}` has no array, so every vertex gets {vector_text(attribute.current)}."
            cure = Cure("ones in it", with_attribute((name, 0), current=(1, 1, 1, 1)))
            yield Suspect(CauseKind.ATTRIBUTE, replay.event.place, message, cure)
    elif given.kind is InputKind.BLOCK and given.store:
        place, message = upload_place(replay, given.store), f"`{name}` is {values} in its buffer. {effect}"
        yield Suspect(CauseKind.UNIFORM, place, message, None, Confidence.GUESS)


def blame_line(replay: Replay, trail: Trail, what: str) -> Suspect:
    step, name = trail.step, f"`{trail.named.name}`"
    if step.input and step.input.kind is InputKind.TEXTURE:
        does = f"reads {step.value:.3g} from `{step.input.name}`"
    elif trail.symptom is Symptom.CONSTANT:
        does = f"gives {name} a value that depends on no vertex"
    elif step.op in (Op.MAX, Op.MIN) and (least := min(each.value for each in step.operands)) < 0:
        does = f"clamps {least:.3g} to {step.value:.3g}, for {name}"
    else:
        does = f"computes {step.value + 0:.3g} for {name}"
    place = replay.event.in_shader(trail.placed.stage, trail.placed.line)
    return Suspect(CauseKind.SHADER, place, f"this line {does}. That {what}.", None, Confidence.GUESS)


def outputs_named(flows: list[Flow], name: str, row: int) -> list[Step]:
    return [step for flow in flows for slot, step in flow.outputs.items() if slot.key == (name, 0, row)]


def lost_position(replay: Replay) -> Iterator[Suspect]:
    """Suspect what has made the positions huge, zero, or the same at every vertex."""
    if not Loss.NOTHING_TO_DRAW < replay.loss <= Loss.NO_PIXEL or (positions := replay.positions) is None:
        return
    flows = replay.vertex_flows[replay.last_vertex_stage]
    if not (np.abs(positions) < HUGE).all():
        symptom, rows, what = Symptom.HUGE, [0, 1, 2, 3], "makes the positions huge, or not numbers"
    elif not positions[:, 3].any():
        symptom, rows, what = Symptom.ZERO, [3], "gives every position a w of 0"
    else:
        rows = [row for row in (0, 1) if len(positions) > 1 and not np.ptp(positions[:, row])]
        symptom, what = (
            Symptom.CONSTANT,
            f"gives every position the same {' and '.join('xy'[row] for row in rows)}",
        )
    steps = [step for row in rows for step in outputs_named(flows, "gl_Position", row)]
    trails = culprits_of(
        [(each, symptom) for each in steps if symptom is not Symptom.HUGE or symptom.is_in(each)]
    )
    yield from blame_input(replay, trails, what)
    yield from direction_as_position(replay, flows)
    if trails and not trails[0].step.input and (trails[0].wasted or symptom is Symptom.HUGE):
        yield blame_line(replay, trails[0], what)


def fourth_term(step: Step) -> Step | None:
    """If a step ends a row of a matrix times a vertex's vector, return the last of the four products."""
    terms: list[Step] = []
    while step.op == Op.ADD and len(terms) < 3:
        step, term = step.operands
        terms.append(term)
    is_row = len(terms) == 3 and all(each.op == Op.MULTIPLY for each in (step, *terms))
    return terms[0] if is_row and step.operands[1].varies else None


def direction_as_position(replay: Replay, flows: list[Flow]) -> Iterator[Suspect]:
    """Suspect a w of 0 in the vector that a matrix is applied to, which drops the matrix's translation."""
    steps = (each for step in outputs_named(flows[:1], "gl_Position", 2) for each in step.ancestors())
    if not (lost := next((each for each in map(fourth_term, steps) if each), None)):
        return
    translation, w = lost.operands
    if w.value or not translation.value or not w.is_constant:
        return
    flow = next(each for each in replay.vertex_flows[lost.stage])
    rows = (each for step in flow.outputs.values() for each in map(fourth_term, step.ancestors()))
    own = {each.at for each in rows if each and each.line == lost.line and each.operands[1].is_constant}
    cure = Cure("a w of 1", with_operand(flow.shader, [(at, "b") for at in own], 1, Kind.FLOAT))
    message = "this line gives the position a w of 0. That makes it a direction, which no matrix can move."
    yield Suspect(CauseKind.SHADER, replay.event.in_shader(lost.stage, lost.line), message, cure)


def lost_primitives(replay: Replay) -> Iterator[Suspect]:
    """Suspect a geometry shader or a tessellation control shader that passes no primitive on."""
    if replay.loss != Loss.NOTHING_TO_DRAW or not replay.statistics[Statistic.VERTICES]:
        return
    for stage in (each for each in Stage if each in NO_PRIMITIVES and each in replay.draw.shaders):
        flows, program = replay.vertex_flows[stage], replay.draw.shaders[stage].program
        if stage == Stage.GEOMETRY:
            yield from strips_cut_short(replay)
            conditions = [each for flow in flows for each in flow.conditions]
            yield from deciding_uniforms(replay, conditions, "That decides what the geometry shader emits.")
        elif levels := [each for each in outputs_named(flows, "gl_TessLevelOuter[0]", 0) if each.value <= 0]:
            trails = culprits_of([(each, Symptom.DARK) for each in levels])
            yield from blame_input(replay, trails, "makes the tessellation levels 0")
        elif replay.vertex_flows.get(Stage.TESSELLATION_EVALUATION):
            continue
        place = replay.event.in_shader(stage, program.main_line)
        yield Suspect(CauseKind.SHADER, place, NO_PRIMITIVES[stage], None, Confidence.GUESS)


def strips_cut_short(replay: Replay) -> Iterator[Suspect]:
    stage = Stage.GEOMETRY
    shader = with_named_values(replay.draw.shaders[stage], replay.event.programs[stage])
    program: Program = shader.program
    rows = [row for row, slot in enumerate(program.outputs) if slot.name == STRIP]
    numbering = np.flatnonzero((program.code["op"] == Op.OUTPUT) & np.isin(program.code["n"], rows))
    # A trace logs the call as if it were a variable.
    for site in [each for each in program.sites if each.name == "EndPrimitive"][:1]:
        message = "EndPrimitive() ends every strip before it has enough vertices for one primitive."
        edit = with_operand(shader, [(at, "a") for at in numbering.tolist()], 0, Kind.UINT)
        cure = Cure("EndPrimitive() only after the last vertex", edit)
        yield Suspect(CauseKind.SHADER, replay.event.in_shader(stage, site.line), message, cure)


def colour_outputs(replay: Replay, flow: Flow) -> dict[int, Step]:
    """Return the outputs that go to the replay's attachment, by channel."""
    location, locations = replay.colour.location if replay.colour else 0, replay.draw.framebuffer.locations
    return {
        slot.component: step
        for slot, step in flow.outputs.items()
        if slot.name == "gl_FragColor" or locations.get(slot.name) == (location, 0)
    }


def lost_channels(replay: Replay, channels: range) -> list[Trail]:
    """Follow these channels back, if every traced fragment has lost all of them."""
    outputs = [colour_outputs(replay, each) for each in replay.fragment_flows.values()]
    steps = [own[channel] for own in outputs for channel in channels if channel in own]
    if any(each.value >= FAINT for each in steps):
        return []
    return culprits_of([(each, Symptom.HUGE if np.isnan(each.value) else Symptom.DARK) for each in steps])


def bad_fragment_inputs(replay: Replay) -> Iterator[Suspect]:
    """Suspect the input that has made the fragments black or clear, or has had them discarded."""
    if replay.loss not in (Loss.DISCARDED, Loss.ALPHA_TEST, Loss.INVISIBLE):
        return
    flows = list(replay.fragment_flows.values())
    if replay.loss == Loss.DISCARDED:
        conditions = [each for flow in flows if flow.discard for each in flow.discard.operands]
        yield from deciding_uniforms(replay, conditions, "That has every fragment discarded.")
        return
    if replay.loss == Loss.ALPHA_TEST or (replay.colour and replay.colour.blend):
        yield from blame_input(replay, lost_channels(replay, range(3, 4)), "makes the fragments' alpha 0")
    yield from blame_input(replay, trails := lost_channels(replay, range(3)), "makes the fragments black")
    if trails and trails[0].step.op in (Op.SET, Op.OUTPUT, None):  # nothing has replaced a constant
        conditions = [each for flow in flows[:1] for each in flow.conditions]
        yield from deciding_uniforms(replay, conditions, "That decides a branch, and the colour stays black.")


def bad_fragment_shader(replay: Replay) -> Iterator[Suspect]:
    """Suspect a line of the shaders. This comes last, since bad inputs give bad results too."""
    loss, colour = replay.loss, replay.colour
    locations = {location for location, _ in replay.draw.framebuffer.locations.values()}
    if loss == Loss.INVISIBLE and colour and locations and colour.location not in locations:
        other = min(locations)
        message = (
            f"the fragment shader writes to location {other}, but this attachment is at {colour.location}."
        )
        cure = Cure(f"the attachment at location {other}", with_colours(location=other))
        yield Suspect(CauseKind.FRAMEBUFFER, replay.place_of(StateCall.DRAW_BUFFER), message, cure)
    if loss not in (Loss.DISCARDED, Loss.INVISIBLE) or not replay.fragment_flows:
        return
    pixel, flow = next(iter(replay.fragment_flows.items()))
    count = count_text(replay.statistics[loss.statistic or Statistic.PASSED], "fragment")
    if loss == Loss.DISCARDED and flow.discard:
        message = f"all {count} are discarded. This line discards the one at pixel {pixel}."
        yield Suspect(CauseKind.SHADER, replay.event.in_shader(Stage.FRAGMENT, flow.discard.line), message)
    elif loss == Loss.INVISIBLE and colour and (outputs := colour_outputs(replay, flow)):
        drawn = np.array([each.value for each in outputs.values()])
        backgrounds = replay.event.after[replay.key].backgrounds
        if trails := lost_channels(replay, range(3)):
            yield blame_line(replay, trails[0], f"makes the draw's {count} black, as at pixel {pixel}")
        elif any(not differs(drawn[None, None], each, 4 * FAINT).any() for each in backgrounds):
            message = (
                f"its {count} are drawn in {colour_text(drawn.tolist())}, which looks like the background."
            )
            place = replay.event.in_shader(Stage.FRAGMENT, next(iter(outputs.values())).line)
            yield Suspect(CauseKind.SHADER, place, message, None, Confidence.GUESS)
