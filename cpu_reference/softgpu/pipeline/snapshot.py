"""All that one command needs, as frozen values. Modes, functions and factors are OpenGL's own numbers."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from glports.cpu_reference.pixels.raster import Raster
from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.skip_reasons import SkipReason
from glports.cpu_reference.softgpu.program import CapturedOutput, Program, Stage

ALWAYS = 0x0207
KEEP = 0x1E00
POINT, LINE, FILL = 0x1B00, 0x1B01, 0x1B02


@dataclass(eq=False)
class Store:
    """A buffer, or one level of a texture. A texel has a word for each channel, as a shader would read it.

    No run changes it. Whoever took the snapshot may replace words that have turned out to be out of date.
    """

    words: np.ndarray
    validity: np.ndarray | None = None  # for each word: see taint.FILLED
    key: Hashable = None  # what whoever took the snapshot knows it by
    spare: int = 0  # bytes of the last word that are not the buffer's

    @property
    def raw(self) -> np.ndarray:
        return self.words.view(np.uint8)[: self.words.nbytes - self.spare]


class Range(NamedTuple):
    """The bound part of a buffer, in words."""

    store: Store
    start: int
    size: int


class Format(NamedTuple):
    """What a texel can hold."""

    name: str
    channels: int
    kind: Kind = Kind.FLOAT
    least: float = -math.inf
    greatest: float = math.inf
    steps: tuple[float, ...] = (0, 0, 0, 0)  # between two values, in each channel: absolute,
    relative_step: float = 0.0  # and relative
    error: float = 0.0  # of a value that is read
    is_srgb: bool = False
    is_depth: bool = False


class Rectangle(NamedTuple):
    """Part of an image. The rows of each layer are numbered on from those of the layer before."""

    columns: range
    rows: range

    @classmethod
    def around(cls, extent: tuple[int, int, int]) -> "Rectangle":
        return cls(range(extent[0]), range(extent[1] * extent[2]))


NOWHERE = Rectangle(range(0), range(0))


class Level(NamedTuple):
    """One mipmap level of a texture or an attachment. Layers and a cube's faces count as depth."""

    store: Store
    format: Format
    extent: tuple[int, int, int]
    start: int = 0  # in words

    @property
    def size(self) -> int:
        return math.prod(self.extent) * self.format.channels

    def texels(self, words: np.ndarray) -> np.ndarray:
        """Index as [z, y, x, channel] an array that has an entry for each word of the store."""
        return words[self.start : self.start + self.size].reshape(*self.extent[::-1], self.format.channels)


class Sampler(NamedTuple):
    """A texture's sampling parameters. Each is a field of the interpreter's View too."""

    wrap: tuple[int, ...] = (0, 0, 0)
    filters: tuple[int, ...] = (0x2600, 0x2600)
    lod: tuple[float, ...] = (0, -1000, 1000)
    border: tuple[float, ...] = (0, 0, 0, 0)
    swizzle: tuple[int, ...] = (0, 1, 2, 3)  # 4 is zero, and 5 is one
    comparison: int = 0
    anisotropy: float = 1.0
    is_cube: bool = False


class Misuse(NamedTuple):
    """Something that is wrong with a binding. It only counts if the shader really goes there."""

    message: str
    accesses: int  # state.WAS_READ and WAS_STORED
    reads_black: bool = False  # GL defines that much, so it is only a warning
    is_unbound: bool = False  # the unit has no texture at all


class Texture(NamedTuple):
    """What a sampler or an image sees."""

    levels: tuple[Level, ...] = ()
    sampler: Sampler = Sampler()
    samples: int = 0
    decodes_srgb: bool = False
    misuse: Misuse | None = None
    unit: int = 0


Binding: TypeAlias = Range | Texture | None  # None if the driver has optimised it away


@dataclass(frozen=True, eq=False)
class Shader:
    """One stage of a program, with what is bound for it."""

    program: Program
    uniforms: Store
    bindings: tuple[Binding, ...]  # one for each of the program's resources
    is_mediump: bool = False


@dataclass(frozen=True)
class Dispatch:
    shaders: Mapping[Stage, Shader]
    groups: tuple[int, int, int]


class Batch(NamedTuple):
    """One plain draw. A call may make several."""

    size: int  # in vertices
    instances: int = 1
    first: int = 0  # the vertex, or else the byte of the first index
    base_vertex: int = 0
    base_instance: int = 0


class Indices(NamedTuple):
    store: Store
    scalar: np.dtype
    restart: int | None = None


class VertexFormat(NamedTuple):
    """How an attribute is fetched. Offsets are in bytes."""

    store: Store
    offset: int
    stride: int
    scalar: np.dtype
    components: int
    normalised: bool = False
    divisor: int = 0
    bits: tuple[int, ...] = ()  # of each component, if they are packed in one scalar
    is_bgra: bool = False
    is_fixed: bool = False  # it has 16 bits after the point


class Attribute(NamedTuple):
    """One location of the vertex shader's inputs."""

    feed: VertexFormat | None
    is_enabled: bool = True
    current: tuple[float, ...] = (0, 0, 0, 1)  # its value while it is not


class Tessellated(NamedTuple):
    """gl_TessCoord for each corner of each primitive, one patch after another."""

    coordinates: np.ndarray
    counts: np.ndarray  # of corners, in each patch
    is_the_drivers: bool  # or else it is only one legal way to tessellate them


class Patches(NamedTuple):
    size: int
    levels: tuple[float, ...]  # four outer and two inner, for a program with no control shader
    # It is given an evaluation shader's layout, and a row of levels for each patch.
    tessellate: Callable[[str, np.ndarray], Tessellated]


class FeedbackBinding(NamedTuple):
    """A buffer that captures vertices. Its range starts after those that earlier draws have put there."""

    range: Range
    outputs: tuple[CapturedOutput, ...]


class Viewport(NamedTuple):
    rectangle: tuple[float, ...]  # x, y, width and height
    depths: tuple[float, ...] = (0.0, 1.0)
    scissor: tuple[int, ...] | None = None


@dataclass(frozen=True)
class RasterState:
    raster: Raster
    viewports: tuple[Viewport, ...]
    culls: int = 0  # coverage.FRONT and BACK
    front_is_clockwise: bool = False
    origin_is_top: bool = False
    near: float = -1.0  # of the normalised z
    clamps_depth: bool = False
    clip_distances: tuple[int, ...] = ()  # those that are enabled
    polygon_mode: int = FILL
    offset: tuple[float, ...] = (0, 0, 0)  # the factor, the units and the clamp
    line_width: float = 1.0
    point_size: float | None = 1.0  # None if the shader gives it
    sprites_start_below: bool = False
    shades_flat: bool = False  # gl_Color


class Stencil(NamedTuple):
    """The stencil test and operations for one face."""

    function: int = ALWAYS
    reference: int = 0
    read_mask: int = 255
    write_mask: int = 255
    on_failure: int = KEEP
    on_depth_failure: int = KEEP
    on_success: int = KEEP


class Blend(NamedTuple):
    """The blend equations and factors. Each is a pair: for the colour, and for alpha."""

    equations: tuple[int, ...]
    sources: tuple[int, ...]
    targets: tuple[int, ...]


class Colour(NamedTuple):
    """A draw buffer."""

    level: Level
    location: int
    mask: tuple[bool, ...] = (True,) * 4
    blend: Blend | None = None
    encodes_srgb: bool = False


@dataclass(frozen=True)
class Framebuffer:
    """The attachments, and how fragments are merged into them. One whose test is off is left out."""

    colours: tuple[Colour, ...]
    locations: Mapping[str, tuple[int, int]]  # and indices, of the fragment shader's outputs
    depth: Level | None = None
    depth_function: int = ALWAYS
    writes_depth: bool = True
    stencil: Level | None = None
    faces: tuple[Stencil, Stencil] = (Stencil(), Stencil())
    alpha_test: tuple[int, float] = (ALWAYS, 0.0)
    blend_colour: tuple[float, ...] = (0, 0, 0, 0)
    samples: int = 0  # if it has any, the levels hold what they resolve to
    sample_positions: tuple[tuple[float, ...], ...] = ()  # within a pixel, if GL_MULTISAMPLE is on
    shades_samples: bool = False  # GL_SAMPLE_SHADING is on
    is_window: bool = False
    allows_srgb: bool = False  # GL_FRAMEBUFFER_SRGB is on

    @property
    def levels(self) -> list[Level]:
        return [*(each.level for each in self.colours), *filter(None, (self.depth, self.stencil))]


@dataclass(frozen=True)
class Draw:
    shaders: Mapping[Stage, Shader]
    mode: int
    batches: tuple[Batch, ...]
    indices: Indices | None
    attributes: Mapping[tuple[str, int], Attribute]  # by name and column
    rasterising: RasterState | None  # None if the rasteriser discards
    framebuffer: Framebuffer
    patches: Patches | None = None
    capture: tuple[FeedbackBinding, ...] = ()
    first_provokes: bool = False
    skip_reasons: tuple[SkipReason, ...] = ()  # from state that the pipeline does not model


Snapshot: TypeAlias = Dispatch | Draw
