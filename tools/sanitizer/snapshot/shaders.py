"""Turn one stage of a linked program into a Shader: its translated code, and its uniforms' values."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.snapshot import Store
from glports.cpu_reference.softgpu.pipeline.trackers import DTYPES
from glports.cpu_reference.softgpu.program import Member, Program, Stage, Unsupported
from glports.cpu_reference.softgpu.spirv.guards import with_guards_of
from glports.cpu_reference.softgpu.spirv.module import Module
from glports.cpu_reference.softgpu.spirv.translate import translate
from glports.cpu_reference.softgpu.taint import FILLED, VAGUE, placeholder
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.snapshot import dialects, legacy_uniforms
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.system import glslang

GETTERS = {Kind.FLOAT: "f", Kind.DOUBLE: "d", Kind.INT: "i", Kind.UINT: "ui", Kind.BOOL: "i"}
NO_SOURCE = "its source is not known. It came as a binary, or was linked before glports was imported"


class Translation(NamedTuple):
    program: Program
    is_mediump: bool


def compile_to_spirv(stage: Stage, shaders: list[dialects.Preprocessed]) -> bytes:
    for sources in dialects.candidate_sources(stage, shaders):
        try:
            return glslang.spirv_of(stage.value, sources)
        except glslang.Rejected as error:
            last = error
    raise last


@lru_cache(maxsize=256)
def translate_stage(
    stage: Stage,
    texts: tuple[str, ...],
    dialect: tuple[bool, frozenset[str]],
    layout: tuple[tuple[str, Member], ...],
    patch_vertices: int,
    traced: tuple[str, ...] | None,
) -> Translation | Unsupported:
    """Translate one stage's shaders. A failure is returned and not raised, so that it is cached too."""
    if not (texts and all(texts)):
        return Unsupported(NO_SOURCE)
    try:
        shaders = [dialects.preprocess(stage, text, *dialect) for text in texts]
        source = "\n".join(each.source for each in shaders)
        if re.search(r"\bsubroutine\s*(\(|uniform\b)", source):
            return Unsupported("it uses a subroutine")
        starts = accumulate((each.source.count("\n") + 1 for each in shaders), initial=0)
        first_lines = {glslang.file_name(n, stage.value): start for n, start in enumerate(starts)}
        module = Module(compile_to_spirv(stage, shaders), first_lines)
        program = translate(module, source, dict(layout), patch_vertices, traced)
    except glslang.Rejected as error:
        return Unsupported(f"glslang rejects it: {error}")
    except Unsupported as error:
        return Unsupported(str(error))  # a copy, since a cached traceback would keep its frames alive
    return Translation(program, any(each.is_mediump for each in shaders))


def translation_of(
    linked: LinkedProgram, stage: Stage, patch_vertices: int, traced: tuple[str, ...] | None
) -> Translation | Unsupported:
    key = stage, patch_vertices, traced
    if key not in linked.translations:
        texts = tuple(each.text for each in linked.texts if each.stage == stage)
        if linked.texts and not texts:
            texts = (dialects.FIXED_VERTEX_SHADER,)
        dialect, layout = (linked.context.is_es, linked.context.extensions), linked.interface.layout
        own = translate_stage(stage, texts, dialect, layout, patch_vertices, traced)
        order, present = list(Stage), {each.stage for each in linked.texts}
        later = [each for each in order[order.index(stage) + 1 :] if each in present]
        if later and later[0] in (Stage.GEOMETRY, Stage.FRAGMENT) and isinstance(own, Translation):
            following = translation_of(linked, later[0], 0, traced)
            if isinstance(following, Translation):
                own = own._replace(program=with_guards_of(following.program, own.program))
        linked.translations[key] = own
    return linked.translations[key]


def uniforms_of(linked: LinkedProgram, program: Program, given: Mapping[str, np.ndarray]) -> Store:
    """Query the values of a program's uniforms. `given` holds built-in ones that come from the call."""
    size = max((each.word + each.words for each in program.uniforms), default=0)
    words = np.zeros(size, np.uint32)
    validity = np.zeros(size, np.uint8)
    address = words.__array_interface__["data"][0]
    for each in program.uniforms:
        span = slice(each.word, each.word + each.words)
        if each.view is not None:
            words[span] = each.view
        elif each.name.startswith("gl_"):
            value = given[each.name] if each.name in given else legacy_uniforms.uniform_value(each.name)
            words[span] = value.view(np.uint32)
        elif (location := linked.location(each.name)) < 0:  # the driver has optimised it away
            validity[span] = VAGUE if each.name in program.guards else FILLED
            if each.kind <= Kind.DOUBLE:
                floats = words[span].view(DTYPES[each.kind])
                floats[:] = [placeholder(each.word + n) for n in range(len(floats))]
        else:
            getattr(GL, f"glGetUniform{GETTERS[each.kind]}v")(linked.name, location, address + 4 * each.word)
    return Store(words, validity if validity.any() else None)
