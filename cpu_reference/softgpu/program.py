"""A translated shader: its code for the interpreter, and the inputs, outputs and resources that it needs."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind

# Every program has these two views. Its blocks, counters, samplers and images follow.
UNIFORMS, SHARED = range(2)

# A register that is filled before a run. A `uniform` one takes the word `value` of the uniforms.
CONSTANT = np.dtype(
    [
        ("register", "i8"),
        ("value", "f8"),
        ("kind", "i1"),
        ("folded", "?"),
        ("uniform", "?"),
        ("taint", "i1"),
        ("site", "i4"),
    ]
)


class Unsupported(Exception):
    """The command uses a feature, or has a size, that cannot be run. Never raise it for a bug of ours."""


class Stage(Enum):
    """The shader stages, in the order of SPIR-V's execution models. Each value is glslang's suffix."""

    VERTEX = "vert"
    TESSELLATION_CONTROL = "tesc"
    TESSELLATION_EVALUATION = "tese"
    GEOMETRY = "geom"
    FRAGMENT = "frag"
    COMPUTE = "comp"

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class ValueUse(Enum):
    """What a site does with a value. The words are only printed, and the site's name follows them."""

    READ = "is read from"
    STORE = "is stored to"
    ATOMIC = "goes into an atomic on"
    INDEX = "is used as an index into"
    COORDINATE = "is used as a coordinate in"
    BRANCH = "decides a branch"
    PATCH_OUTPUT = "is left in the output"
    VERTEX_INDEX = "chooses a vertex"
    DEPTH_TEST = "decides the depth test"
    STENCIL_TEST = "decides the stencil test"


class Origin(Enum):
    """How a bad value arises at a site."""

    UNSET = auto()  # a variable that was never set, or memory that was never filled
    UNSET_OUTPUT = auto()  # an output that the shader does not set, or does not declare
    MISSING_ALPHA = auto()  # the fragment shader declares no alpha for a draw buffer
    UNDEFINED = auto()  # GLSL gives no result for these operands
    DERIVATIVE = auto()  # undefined too, since a neighbouring pixel took another path
    OVERFLOW = auto()  # on some GPUs only
    BITCAST = auto()  # a NaN that is made from bits, and so probably on purpose


class Site(NamedTuple):
    """A place in a shader or a fixed stage where a value is used, or where a bad one can arise."""

    line: int
    name: str = ""  # of the variable
    origin: Origin | None = None
    description: str = ""  # of what goes wrong here, with {} for the name. It is only printed
    view: int | None = None  # that it reads, where a word that was never filled or a NaN may come from
    usage: ValueUse | None = None
    is_dangerous: bool = False  # a wrong value here can leave a range, or hang a loop or a barrier
    is_bool: bool = False  # the value that is traced here

    @property
    def is_undefined(self) -> bool:
        return self.origin in (Origin.UNDEFINED, Origin.DERIVATIVE)


class ImageType(NamedTuple):
    """What the type of a sampler or an image says."""

    dimension: str
    arrayed: bool
    multisampled: bool
    is_sampler: bool
    format: str | None


class Role(Enum):
    """How a shader declares a resource."""

    INTERNAL = auto()  # the uniforms and the shared memory, which no binding supplies
    STORAGE_BLOCK = auto()
    UNIFORM_BLOCK = auto()
    COUNTER = auto()
    SAMPLER = auto()
    IMAGE = auto()


@dataclass
class Resource:
    """A block, counter, sampler or image. The interpreter reaches each through a view of memory."""

    role: Role
    name: str  # as the driver knows it
    written: bool = False
    image: ImageType | None = None
    kind: Kind = Kind.UINT  # of its texels


class Uniform(NamedTuple):
    """A scalar, a vector or a matrix of the default block, packed tightly."""

    name: str
    kind: Kind
    word: int  # where it starts
    words: int
    view: int | None = None  # of a sampler or an image. Its one word holds this number


class Interpolation(Enum):
    """GLSL's interpolation qualifiers. Each value is SPIR-V's decoration, and `smooth` has none."""

    SMOOTH = None
    FLAT = "Flat"
    NO_PERSPECTIVE = "NoPerspective"


class Sampling(Enum):
    """Where in a multisampled pixel a varying is taken. Each value is SPIR-V's decoration."""

    CENTRE = None
    CENTROID = "Centroid"
    SAMPLE = "Sample"


class Slot(NamedTuple):
    """One scalar of a stage's inputs or outputs."""

    name: str  # of its scalar, vector or matrix, as the driver knows it
    column: int
    row: int
    kind: Kind
    location: int | None = None  # if the source gives one
    component: int = 0  # within the location
    interpolation: Interpolation = Interpolation.SMOOTH
    stream: int = 0
    origin: int = 0  # the site of its value while it is unset
    site: int = 0  # of an output: where it is stored, or 0 if it never is
    sites: int | None = None  # the slot that holds that site, where there are several
    sampling: Sampling = Sampling.CENTRE

    @property
    def key(self) -> tuple[str, int, int]:
        return self.name, self.column, self.row


class Member(NamedTuple):
    """Where the driver has put a member of a block, in bytes."""

    offset: int
    array_stride: int
    matrix_stride: int
    row_major: bool
    top_level_stride: int = 0


class CapturedOutput(NamedTuple):
    """Where transform feedback puts an output, in bytes."""

    name: str
    buffer: int
    offset: int
    stride: int


@dataclass(eq=False)
class Program:
    stage: Stage
    modes: dict[str, tuple[int, ...]]  # SPIR-V's execution modes, such as LocalSize
    code: np.ndarray
    start: int  # the instructions before this one give the same in every batch, and are run once
    operands: np.ndarray  # of the instructions that have more than four
    regions: np.ndarray  # for each branch: where its arms meet, and its part of `assigned`
    assigned: np.ndarray  # the variables, and then the views, that the arms of each branch may write
    registers: int
    constants: np.ndarray
    sites: list[Site]
    resources: list[Resource]
    shared_words: int
    uniforms: list[Uniform]
    inputs: list[Slot]
    gathered: list[Slot]  # what it takes from each vertex of the stage before
    outputs: list[Slot]
    captures: list[CapturedOutput]  # that the shader asks for itself
    ops: frozenset[int]  # that it uses
    main_line: int
    guards: frozenset[str]  # the uniforms and inputs that may decide whether a variable is left unset
    sources: dict[str, frozenset[str]]  # those that each varying depends on

    @property
    def writes(self) -> bool:
        """Whether it may write to a buffer or an image."""
        return any(each.written for each in self.resources[SHARED + 1 :])

    def site_of_output(self, row: int) -> int:
        """Return where an output is stored; or else where the rest of its variable is, or is declared."""
        slot = self.outputs[row]
        return slot.site or max(each.site for each in self.outputs if each.name == slot.name) or slot.origin

    def slots_of(self, name: str) -> list[int]:
        """Return the rows of the outputs that are, or are within, this variable."""
        return [number for number, slot in enumerate(self.outputs) if is_within(slot.name, name)]


def is_within(name: str, whole: str) -> bool:
    """Whether one variable is another, or an element or a member of it."""
    return name == whole or name.startswith((f"{whole}[", f"{whole}."))
