"""Build snapshots by hand, run them, and read the outcome as plain arrays.

This is the only file of the folder that imports the software GPU. The tests speak in OpenGL's terms.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.pixels import coverage
from glports.cpu_reference.pixels.raster import Raster
from glports.cpu_reference.softgpu import taint
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter.runner import RunMode
from glports.cpu_reference.softgpu.interpreter.state import Problem as Problem
from glports.cpu_reference.softgpu.pipeline import commands, snapshot
from glports.cpu_reference.softgpu.pipeline.compare import Runs, compare_store
from glports.cpu_reference.softgpu.pipeline.outcome import Options
from glports.cpu_reference.softgpu.pipeline.outcome import Statistic as Statistic
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason as SkipReason
from glports.cpu_reference.softgpu.program import CapturedOutput, Stage
from glports.cpu_reference.softgpu.spirv.module import Module
from glports.cpu_reference.softgpu.spirv.translate import translate
from glports.tools.system import glslang
from softgpu.reference import GL, HEIGHT, SNAP, WIDTH

STAGES = {
    "vertex": Stage.VERTEX,
    "control": Stage.TESSELLATION_CONTROL,
    "evaluation": Stage.TESSELLATION_EVALUATION,
    "geometry": Stage.GEOMETRY,
    "fragment": Stage.FRAGMENT,
    "compute": Stage.COMPUTE,
}
CULLED_FACES = {None: 0, "FRONT": coverage.FRONT, "BACK": coverage.BACK}
FORMATS = {
    "RGBA32F": snapshot.Format("RGBA32F", 4),
    "RG32F": snapshot.Format("RG32F", 2),
    "R32F": snapshot.Format("R32F", 1),
    "RGBA16F": snapshot.Format("RGBA16F", 4, Kind.FLOAT, -65504, 65504, (2.0**-14,) * 4, 2.0**-10),
    "RGBA8": snapshot.Format("RGBA8", 4, Kind.FLOAT, 0, 1, (1 / 255,) * 4, error=2.0**-22),
    "SRGB8_ALPHA8": snapshot.Format("SRGB8_ALPHA8", 4, Kind.FLOAT, 0, 1, (1 / 255,) * 4, 0, 2.0**-22, True),
    "R32I": snapshot.Format("R32I", 1, Kind.INT, -(2**31), 2**31 - 1),
    "DEPTH32F": snapshot.Format("DEPTH_COMPONENT32F", 1, Kind.FLOAT, 0, 1, error=2.0**-22),
    "DEPTH16": snapshot.Format("DEPTH_COMPONENT16", 1, Kind.FLOAT, 0, 1, (1 / 65535,) * 4, error=2.0**-22),
    "STENCIL8": snapshot.Format("STENCIL_INDEX8", 1, Kind.UINT, 0, 255),
}
DTYPES = {Kind.FLOAT: "f4", Kind.INT: "i4", Kind.UINT: "u4"}
PASS_THROUGH = """in vec4 position, paint; {qualifier} out vec4 tint;
void main() {{ gl_Position = position; tint = paint; {more} }}"""


# Memory


def buffer(data, filled=True):
    """`filled` says, for all the words or for each, whether the program has put anything there."""
    raw = np.ascontiguousarray(data).tobytes()
    spare = -len(raw) % 4
    words = np.frombuffer(raw + bytes(spare), np.uint32).copy()
    validity = np.where(np.broadcast_to(filled, words.shape), taint.FILLED, taint.NEVER_FILLED)
    return snapshot.Store(words, None if np.all(filled) else validity.astype(np.uint8), spare=spare)


def bind_range(store, start=0, size=None):
    """As glBindBufferRange, but in words."""
    return snapshot.Range(store, start, len(store.words) - start if size is None else size)


def image(texels, form="RGBA32F", filled=True):
    """Make one level of a texture from texels that are indexed [y, x, channel], or [layer, y, x, channel]."""
    texels = np.asarray(texels, DTYPES[FORMATS[form].kind])
    extent = (*texels.shape[-2::-1], 1)[:3]
    return snapshot.Level(buffer(texels, filled), FORMATS[form], extent)


def cleared(value=0, form="RGBA32F", filled=True):
    """Make an attachment that holds one value everywhere."""
    return image(np.broadcast_to(value, (HEIGHT, WIDTH, FORMATS[form].channels)), form, filled)


def texture(*levels, magnify="NEAREST", minify=None, wrap=("REPEAT", "REPEAT"), border=(0,) * 4, bias=0):
    wraps, filters = tuple(GL[each] for each in (*wrap, "REPEAT")), (GL[magnify], GL[minify or magnify])
    sampler = snapshot.Sampler(wraps, filters, (bias, -1000, 1000), border)
    return snapshot.Texture(levels, sampler, decodes_srgb=levels[0].format.is_srgb)


def pointer(data, dtype, size, stride=None, offset=0, normalised=False, divisor=0, bits=(), bgra=False):
    """As glVertexAttribPointer. `bits` are the widths of the fields of a packed type."""
    store = data if isinstance(data, snapshot.Store) else buffer(data)
    dtype = np.dtype(dtype)
    if stride is None:
        stride = dtype.itemsize * (1 if bits else size)
    feed = snapshot.VertexFormat(store, offset, stride, dtype, size, normalised, divisor, bits, bgra)
    return snapshot.Attribute(feed)


def floats(rows):
    rows = np.asarray(rows, "f4")
    return pointer(rows, "f4", rows.shape[1])


def disabled(current):
    return snapshot.Attribute(None, False, current)


# Fixed-function state


def feedback(store, *offsets, stride, start=0):
    """Bind a buffer for transform feedback. Each of `offsets` is an output's name and its byte."""
    outputs = tuple(CapturedOutput(name, 0, offset, stride) for name, offset in offsets)
    return snapshot.FeedbackBinding(bind_range(store, start), outputs)


def patches(size, tessellator, levels=(1,) * 6):
    """`tessellator(layout, levels)` gives gl_TessCoord for each corner of each primitive of one patch."""

    def tessellate(layout, rows):
        corners = [np.reshape(tessellator(layout, row), (-1, 3)).astype("f4") for row in rows]
        return snapshot.Tessellated(np.concatenate(corners), np.array([len(each) for each in corners]), True)

    return snapshot.Patches(size, levels, tessellate)


def blending(source, target, equation="FUNC_ADD"):
    """Each argument is one name, or a pair: for the colour and for alpha."""
    pairs = [(each, each) if isinstance(each, str) else each for each in (equation, source, target)]
    return snapshot.Blend(*(tuple(GL[name] for name in pair) for pair in pairs))


def stencil_face(function="ALWAYS", reference=0, read_mask=255, write_mask=255, operations=("KEEP",) * 3):
    return snapshot.Stencil(GL[function], reference, read_mask, write_mask, *(GL[op] for op in operations))


def rasteriser(
    viewport=(0, 0, WIDTH, HEIGHT),
    depth_range=(0.0, 1.0),
    scissor=None,
    cull=None,
    clockwise=False,
    depth_clamp=False,
    zero_to_one=False,
    clip_distances=(),
    polygon_offset=(0, 0),
    line_width=1.0,
    point_size=1.0,
    size=(WIDTH, HEIGHT),
):
    """A `point_size` of None leaves the size to the shader."""
    return snapshot.RasterState(
        Raster(*size, SNAP, 1, 64, 0),
        (snapshot.Viewport(viewport, depth_range, scissor),),
        culls=CULLED_FACES[cull],
        front_is_clockwise=clockwise,
        near=0.0 if zero_to_one else -1.0,
        clamps_depth=depth_clamp,
        clip_distances=clip_distances,
        offset=(*polygon_offset, 0),
        line_width=line_width,
        point_size=point_size,
    )


def framebuffer(
    *colours,
    mask=(True,) * 4,
    blend=None,
    blend_colour=(0,) * 4,
    depth=None,
    depth_function="ALWAYS",
    depth_mask=True,
    stencil=None,
    front=None,
    back=None,
):
    """The fragment shader's outputs `colour` and `second` go to the first two attachments.

    Its output `factor` is the second source of a blend.
    """
    front = front or stencil_face()
    return snapshot.Framebuffer(
        tuple(snapshot.Colour(each, n, mask, blend, each.format.is_srgb) for n, each in enumerate(colours)),
        {"colour": (0, 0), "second": (1, 0), "factor": (0, 1)},
        depth=depth,
        depth_function=GL[depth_function],
        writes_depth=depth_mask,
        stencil=stencil,
        faces=(front, back or front),
        blend_colour=blend_colour,
    )


# Outcomes


@dataclass
class Words:
    """Memory as a command leaves it. A tainted word has an infinite radius."""

    value: np.ndarray
    radius: np.ndarray
    written: np.ndarray

    def __getitem__(self, index):
        return Words(self.value[index], self.radius[index], self.written[index])


class Fault(NamedTuple):
    problem: Problem
    line: int  # the version directive is line 1
    other_line: int  # of the other access in a race, or where a bad value arose
    invocation: tuple | None
    count: int


class Result:
    def __init__(self, outcome):
        self.outcome = outcome
        self.statistics = outcome.statistics
        self.skip_reasons = set(outcome.skip_reasons)
        self.faults = [
            Fault(each.problem, self.line(each.at), self.line(each.other_at), each.invocation, each.count)
            for each in outcome.faults.values()
        ]
        self.problems = {each.problem for each in self.faults}

    def line(self, site):
        return self.outcome.sites[site][1].line

    def read(self, store, dtype="f4", shape=(-1,)):
        tracker, size = self.outcome.trackers[store], len(store.words)
        written = np.zeros(size, bool)
        written[tracker.span] = tracker.written()
        radius = np.zeros(size)
        radius[written] = [tracker.radius_at(word) for word in np.flatnonzero(written)]
        radius[radius >= taint.MIN_TAINT] = np.inf
        return Words(*(each.reshape(shape) for each in (tracker.words().view(dtype), radius, written)))

    def pixels(self, level):
        """Read an attachment or an image, indexed as `image` takes it."""
        width, height, layers = level.extent
        shape = (layers,) * (layers > 1) + (height, width, level.format.channels)
        return self.read(level.store, DTYPES[level.format.kind], shape)

    def compare(self, store, theirs, is_complete=True):
        """Judge what a driver left in a store. Return the wrong words, and how many were compared."""
        words = np.ascontiguousarray(theirs).view(np.uint32).reshape(-1)
        found = compare_store(
            self.outcome.trackers[store], words, Runs.all_of(store) if is_complete else Runs()
        )
        return sorted([*found.wrong.tolist(), *found.not_numbers.tolist()]), found.compared

    def trace(self):
        """Return the line, the variable and the value of each assignment that the traced invocation made."""
        rows = [row for each in self.outcome.traces for row in each.rows.tolist()]
        return [(self.line(int(at)), self.outcome.sites[int(at)][1].name, value) for at, value, *_ in rows]

    def pixel_history(self):
        """Return the primitive of each fragment that reached the traced pixel."""
        return [row[0] for row in self.outcome.history]


# Commands


@cache
def program_for(stage, text, patch_size, traced):

    source = "#version 450" + ("" if text.startswith("\n") else "\n") + text + "\n"
    module = Module(glslang.spirv_of(stage.value, [source]), {glslang.file_name(0, stage.value): 0})
    return translate(module, source, {}, patch_size, traced)


def shader_for(stage, text, bound, patch_size=0, traced=None):
    """`bound` has the uniforms, blocks, samplers and images, by name."""
    program = program_for(stage, text, patch_size, traced)
    words = np.zeros(max((each.word + each.words for each in program.uniforms), default=1), np.uint32)
    for each in program.uniforms:
        value = bound[each.name] if each.view is None else each.view
        words[each.word : each.word + each.words] = np.ravel(value).astype(DTYPES[each.kind]).view(np.uint32)
    bindings = [bound.get(each.name) for each in program.resources]
    bindings = [bind_range(each) if isinstance(each, snapshot.Store) else each for each in bindings]
    return snapshot.Shader(program, snapshot.Store(words), tuple(bindings))


def run(command, options, may_fault):
    result = Result(commands.run(command, options))
    assert not result.outcome.not_run
    assert may_fault or not result.faults
    return result


def dispatch(text, groups=(1, 1, 1), trace=None, threads=1, may_fault=False, **bound):
    shader = shader_for(Stage.COMPUTE, text, bound, traced=() if trace else None)
    options = Options(RunMode(loop_budget=10**6), threads=threads, invocation=trace)
    return run(snapshot.Dispatch({Stage.COMPUTE: shader}, groups), options, may_fault)


def draw(
    mode,
    count,
    attributes=None,
    *,
    first=0,
    instances=1,
    base_vertex=0,
    base_instance=0,
    indices=None,
    restart=None,
    first_provokes=False,
    raster=None,
    target=None,
    capture=(),
    tessellation=None,
    bound=None,
    threads=1,
    trace=None,
    skips=(),
    may_fault=False,
    **texts,
):
    """Run one draw. `texts` are the shaders, by stage. With no `target`, the rasteriser discards.

    The draw must be one that a driver would be held to, but for the reasons in `skips`.
    """
    patch_size = tessellation.size if tessellation else 0
    command = snapshot.Draw(
        {
            STAGES[name]: shader_for(STAGES[name], text, bound or {}, patch_size)
            for name, text in texts.items()
        },
        GL[mode],
        (snapshot.Batch(count, instances, first, base_vertex, base_instance),),
        None if indices is None else snapshot.Indices(buffer(indices), indices.dtype, restart),
        {(name, 0): each for name, each in (attributes or {}).items()},
        target and (raster or rasteriser()),
        target or framebuffer(),
        tessellation,
        tuple(capture),
        first_provokes,
    )
    result = run(command, Options(threads=threads, pixel=trace), may_fault)
    assert result.skip_reasons == set(skips)
    return result


def captured(mode, count, attributes=None, *, room=64, **more):
    """Run a draw whose last stage has `out vec4 result`. Return a row for each vertex that is captured."""
    store = buffer(np.zeros((room, 4), "f4"))
    result = draw(mode, count, attributes, capture=[feedback(store, ("result", 0), stride=16)], **more)
    rows = result.read(store, shape=(-1, 4))
    return rows[rows.written.any(axis=1)]


def render(
    target,
    positions,
    paint=(1,) * 4,
    mode="TRIANGLES",
    body="colour = tint;",
    head="out vec4 colour;",
    **more,
):
    """Draw vertices that are given in clip space. `paint` reaches the fragment shader's `body` as `tint`.

    `qualifier` says how it is interpolated, and `vertex_body` goes at the end of the vertex shader.
    """
    qualifier = more.pop("qualifier", "")
    return draw(
        mode,
        len(positions),
        {"position": floats(positions), "paint": floats(np.broadcast_to(paint, (len(positions), 4)))},
        target=target,
        vertex=PASS_THROUGH.format(qualifier=qualifier, more=more.pop("vertex_body", "")),
        fragment=f"{qualifier} in vec4 tint; {head}\nvoid main() {{ {body} }}",
        **more,
    )


def overdraw(positions, mode="TRIANGLES", **more):
    """Return how often each pixel is drawn, and the result. A radius of 1 or more means that it is open."""
    colour = cleared(0, "R32F")
    result = render(framebuffer(colour, blend=blending("ONE", "ONE")), positions, mode=mode, **more)
    return result.pixels(colour)[..., 0], result
