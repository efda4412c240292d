"""A shader as the machine runs it, and what it asks of whoever runs it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.machine.code import Kind
from glports.cpu_reference.machine.spirv import Image

# Every program has these four views. Its blocks, counters, samplers and images follow.
UNIFORMS, SHARED, INPUTS, OUTPUTS = range(4)

CONSTANT = np.dtype([("register", "i8"), ("value", "f8"), ("is_float", "?"), ("folded", "?")])


class Site(NamedTuple):
    """A place in the source, and what happens there."""

    line: int
    name: str = ""  # of the variable
    kind: str = ""  # of the finding, where an unset or undefined value arises here
    what: str = ""  # that value, or this use of one, in words


@dataclass
class Resource:
    """Something that a view must be given for."""

    role: str  # storage, block, counter, sampler or image; or the machine's own
    name: str  # as the driver knows it
    written: bool = False
    loaded: bool = False
    image: Image | None = None
    kind: Kind = Kind.UINT  # of its texels


class Field(NamedTuple):
    """A uniform, an attribute or an output: a scalar, a vector or a matrix, packed tightly."""

    name: str
    kind: Kind
    columns: int
    rows: int
    word: int  # where it starts
    view: int | None = None  # of a sampler or an image. Its one word holds this number

    @property
    def words(self) -> int:
        return self.columns * self.rows * (2 if self.kind == Kind.DOUBLE else 1)


class Member(NamedTuple):
    """Where the driver has put a member of a block, in bytes."""

    offset: int
    array_stride: int
    matrix_stride: int
    row_major: bool
    top_level_stride: int = 0


class CapturedOutput(NamedTuple):
    """Where a shader's own xfb_ qualifiers put an output, in bytes."""

    name: str
    buffer: int
    offset: int
    stride: int


@dataclass
class Program:
    code: np.ndarray
    regions: np.ndarray
    assigned: np.ndarray
    registers: int
    constants: np.ndarray
    sites: dict[int, Site]
    group_size: tuple[int, int, int] | None  # None for a vertex shader
    resources: list[Resource]
    shared_words: int
    uniforms: list[Field]
    inputs: list[Field]
    outputs: list[Field]
    captures: list[CapturedOutput]
    left_out: list[str]  # what it runs past, with the result unknown
    scratch: tuple[np.ndarray, ...] | None = None  # its registers, kept from one run to the next


def words_in(fields: list[Field]) -> int:
    return fields[-1].word + fields[-1].words if fields else 0


def is_within(name: str, whole: str) -> bool:
    """Whether one variable is another, or an element or a member of it."""
    return name == whole or name.startswith((f"{whole}[", f"{whole}."))
