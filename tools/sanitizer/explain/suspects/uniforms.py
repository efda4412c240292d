"""Uniforms that never got their values, or got bad ones."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from math import isqrt
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.snapshot import Range, Shader, Store
from glports.cpu_reference.softgpu.pipeline.trackers import DTYPES
from glports.cpu_reference.softgpu.program import Role, Stage
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.messages import relative_place
from glports.tools.sanitizer.explain.recording.images import replace_all
from glports.tools.sanitizer.explain.recording.state_log import UniformWrite
from glports.tools.sanitizer.explain.replay import Edit, Replay
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect, quote_names
from glports.tools.sanitizer.intercept.places import Place


class UniformValue(NamedTuple):
    """A uniform that the driver has not optimised away."""

    name: str
    stage: Stage
    program: int
    location: int
    numbers: np.ndarray
    place: Place | None  # that set it
    call: Place | None  # the GL call itself, which may be in a function that `place` calls
    short_write: UniformWrite | None  # to the start of its array, if that ended before this element

    @property
    def is_unset(self) -> bool:
        return self.location >= 0 and not (self.place or self.numbers.any())

    @property
    def is_matrix(self) -> bool:
        return len(self.numbers) in (9, 16)

    @property
    def neutral(self) -> np.ndarray:
        """The value that changes nothing when it is multiplied in."""
        return np.eye(isqrt(len(self.numbers))).ravel() if self.is_matrix else np.ones(len(self.numbers))


def with_uniform(name: str, numbers: np.ndarray) -> Edit:
    def change(shader: Shader) -> Shader:
        words = shader.uniforms.words.copy()
        for each in shader.program.uniforms:
            if each.name == name:
                own = words[each.word : each.word + each.words].view(DTYPES[each.kind])
                own[:] = numbers[: len(own)]
        return replace(shader, uniforms=Store(words))

    return lambda draw: replace_all(draw, Shader, change)


def neutralise(description: str, *values: UniformValue) -> Cure:
    return Cure(description, *(with_uniform(each.name, each.neutral) for each in values))


def uniforms_of(replay: Replay) -> list[UniformValue]:
    """Return the draw's uniforms, apart from those in blocks."""
    found: dict[str, UniformValue] = {}
    for stage, shader in replay.draw.shaders.items():
        linked, log = replay.event.programs[stage], replay.event.state_log
        for each in shader.program.uniforms:
            name, location = each.name, linked.locations.get(each.name, -1)
            if each.view is None and (location >= 0 or name.startswith("gl_")):
                write, short_write = log.uniform_writes.get((linked.name, location)), None
                if not write and name.endswith("]"):  # an element may have been set along with the first
                    array, _, index = name[:-1].rpartition("[")
                    write = log.uniform_writes.get((linked.name, linked.locations.get(f"{array}[0]")))
                    components = each.words // (1 + (each.kind == Kind.DOUBLE))
                    if write and len(write.values) <= int(index) * components:
                        write, short_write = None, write
                numbers = shader.uniforms.words[each.word : each.word + each.words].view(DTYPES[each.kind])
                numbers = numbers if each.kind <= Kind.DOUBLE else numbers.astype(np.int64)
                place = write.line_of(name) if write else None
                call = write.place if write else None
                value = UniformValue(name, stage, linked.name, location, numbers, place, call, short_write)
                found.setdefault(name, value)
    return list(found.values())


def uniform_blocks(replay: Replay, *other_roles: Role) -> Iterator[tuple[Stage, str, Range]]:
    for stage, shader in replay.draw.shaders.items():
        for resource, binding in zip(shader.program.resources, shader.bindings, strict=True):
            if resource.role in (Role.UNIFORM_BLOCK, *other_roles) and isinstance(binding, Range):
                yield stage, resource.name, binding


def bad_uniforms(replay: Replay) -> Iterator[Suspect]:
    """Suspect the uniforms whose value went elsewhere, and those whose value cannot be meant."""
    unset = [each for each in uniforms_of(replay) if each.is_unset]
    writes = [each for each in replay.event.state_log.uniform_writes.values() if each.values.any()]
    for value in unset:
        fitting = [each for each in reversed(writes) if len(each.values) == len(value.numbers)]
        yield from misspelt_name(replay, value, fitting)
        yield from wrong_program(replay, value, fitting)
    before_rasteriser = [each for each in unset if each.stage != Stage.FRAGMENT]
    if matrices := [each for each in before_rasteriser if each.is_matrix and "[" not in each.name]:
        names, were = quote_names([each.name for each in matrices]), "was" if len(matrices) == 1 else "were"
        message = f"{names} {were} never set, and a matrix starts as zeros."
        cure = neutralise("the identity matrix", *matrices)
        yield Suspect(CauseKind.UNIFORM, replay.event.place, message, cure, Confidence.SURE)
    if elements := [each for each in before_rasteriser if each.is_matrix and "[" in each.name]:
        yield unset_elements(replay, elements)
    for value in uniforms_of(replay):
        place, name, numbers = value.place or replay.event.place, value.name, value.numbers
        if not (is_finite := np.isfinite(numbers)).all():
            has_nan = np.isnan(numbers).any()
            message = f"`{name}` holds {'NaN' if has_nan else 'an infinity'}."
            cure = Cure("finite values", with_uniform(name, np.where(is_finite, numbers, value.neutral)))
            confidence = Confidence.OBVIOUS if has_nan else Confidence.SURE
            yield Suspect(CauseKind.UNIFORM, place, message, cure, confidence)
        elif value.is_matrix and value.place and not numbers.any() and "[" not in name:
            message, cure = f"the matrix `{name}` was set to zeros.", neutralise("the identity matrix", value)
            yield Suspect(CauseKind.UNIFORM, place, message, cure)
    yield from empty_blocks(replay)


def unset_elements(replay: Replay, elements: list[UniformValue]) -> Suspect:
    """Suspect matrices in an array, such as bones. The cure does nothing for ones that are only spare."""
    names, were = quote_names([each.name for each in elements]), "was" if len(elements) == 1 else "were"
    message, place = f"{names} {were} never set, and a matrix starts as zeros.", replay.event.place
    if write := elements[0].short_write:
        message += f" The count in this call is only {len(write.values) // len(elements[0].numbers)}."
        place = write.line_of(elements[0].name)
    cure = neutralise("the identity matrix", *elements)
    return Suspect(CauseKind.UNIFORM, place, message, cure, Confidence.OBVIOUS)


def redirect_write(replay: Replay, write: UniformWrite, name: str) -> Cure:
    where = relative_place(write.place, replay.event.place)
    return Cure(f"the value from {where} sent to `{name}`", with_uniform(name, write.values))


def misspelt_name(replay: Replay, value: UniformValue, writes: list[UniformWrite]) -> Iterator[Suspect]:
    """Suspect that an unset uniform's value is among `writes`, under a name that the shaders do not have."""
    # A uniform that is declared, and that the driver has optimised away, has no location either.
    declared = " ".join(re.findall(r"\buniform\s[^;\n]*", replay.event.programs[value.stage].source))
    missing = {
        name.lower(): (name, place)
        for (program, name), (location, place) in replay.event.state_log.lookups.items()
        if program == value.program and location < 0 and name not in re.findall(r"\w+", declared)
    }
    lost = [each for each in writes if each.location < 0 and each.program == value.program]
    near = get_close_matches(value.name.lower(), missing, cutoff=0.5)
    nearest = get_close_matches(value.name.lower(), near, cutoff=0.8)
    for name, place in (missing[each] for each in near or missing):
        message = f"`{value.name}` was never set. This line asks for `{name}`, which the shaders do not have."
        confidence = Confidence.SURE if near else Confidence.LIKELY
        if name.lower() in nearest:
            confidence = Confidence.OBVIOUS
        own = [each for each in lost if each.missing_name == name] or (lost if near else [])
        for write in own[:2]:
            cure = redirect_write(replay, write, value.name)
            yield Suspect(CauseKind.UNIFORM, place, message, cure, confidence)


def wrong_program(replay: Replay, value: UniformValue, writes: list[UniformWrite]) -> Iterator[Suspect]:
    """Suspect that an unset uniform's value is among `writes`, and went to another program."""
    lookups, name = replay.event.state_log.lookups, value.name
    for write in (each for each in writes if each.program != value.program):
        theirs, cure = lookups.get((write.program, name), (None,))[0], redirect_write(replay, write, name)
        if value.location == write.location != theirs and (value.program, name) in lookups:
            other = "another program" if write.program else "no program"
            message = f"`{name}` was never set. This value was meant for it, but {other} was in use."
            yield Suspect(CauseKind.UNIFORM, write.place, message, cure, Confidence.OBVIOUS)
        elif theirs == write.location >= 0:
            message = f"`{name}` was set only in another program. Each program has its own uniforms."
            yield Suspect(CauseKind.UNIFORM, write.place, message, cure)


def empty_blocks(replay: Replay) -> Iterator[Suspect]:
    for stage, name, binding in uniform_blocks(replay):
        loss, words = replay.loss, binding.store.words
        if not (Loss.DISCARDED <= loss < Loss.NONE if stage == Stage.FRAGMENT else loss < Loss.CULLED):
            continue  # the draw was not lost in this stage
        if not len(words):
            message = f"no buffer is bound to the binding point of the block `{name}`."
            yield Suspect(CauseKind.UNIFORM, replay.event.place, message, None, Confidence.SURE)
        elif stage != Stage.FRAGMENT and not words[binding.start :][: binding.size].any():
            message = f"the buffer of the block `{name}` holds only zeros, or was never filled."
            yield Suspect(CauseKind.UNIFORM, replay.event.place, message)
