"""What `explain` is asked, and what it has found. These are plain values, which pass between processes."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

import numpy as np

from glports.tools.sanitizer.findings import FindingKind
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.spellings import spelt_for


class Phase(Enum):
    """What the watched process is doing. It tells its parent, which keeps the time."""

    RUNNING = auto()  # it is running the program, whose time counts
    COMPILING = auto()  # it is compiling our interpreter
    ANALYSING = auto()  # it is trying cures, which may take any time


class ExplainOptions(NamedTuple):
    frame: int | None = None  # from 1. None is the first that draws
    pixel: tuple[int, int] | None = None
    wants_images: bool = False
    timeout: float = 20.0  # seconds

    @property
    def timeout_message(self) -> str:
        return f"it had not ended its frame after {self.timeout:g} s, and was stopped; raise --timeout"


class CauseKind(StrEnum):
    """docs/explain.md says what each is."""

    ATTRIBUTE = auto()
    INDEX = auto()
    UNIFORM = auto()
    MATRIX = auto()
    CLIPPED = auto()
    CULLED = auto()
    VIEWPORT = auto()
    SCISSOR = auto()
    DEPTH = auto()
    STENCIL = auto()
    MASK = auto()
    BLEND = auto()
    TEXTURE = auto()
    SHADER = auto()
    WITHHELD = auto()
    CLEARED = auto()
    FRAMEBUFFER = auto()


class Cause(NamedTuple):
    kind: CauseKind | FindingKind | None  # None if only the place of the loss is known
    place: Place
    message: str
    cure: str = ""  # a sentence about the change that was tried, if one worked
    pixels: int | None = None  # visible after that change

    @property
    def spellings(self) -> list[str]:
        return spelt_for(self.place.library, self.cure, self.message)


class StageCount(NamedTuple):
    """One pipeline statistic of a draw, such as "2 triangles" or "0 not culled"."""

    number: int
    singular: str
    plural: str = ""  # only for a noun

    @property
    def label(self) -> str:
        return self.plural if self.plural and self.number != 1 else self.singular


@dataclass
class DrawSummary:
    """One row of the table of draws."""

    place: Place
    target: str
    stages: list[StageCount]  # what is left after each stage
    pixels: int  # that it changed to something visible
    reason: str = ""  # why it changed none
    sources: list[Place] = field(default_factory=list)  # the events that drew the textures that it reads


class ModificationKind(StrEnum):
    CLEAR = auto()
    COPY = auto()
    FRAGMENT = auto()
    COMMAND = auto()  # a draw or a dispatch whose fragments are not known


class Rejection(StrEnum):
    """What kept a fragment or a clear from changing a pixel."""

    SCISSOR_TEST = "scissor test"
    CLIPPED = "clipped away"
    DISCARDED = "discarded"
    ALPHA_TEST = "alpha test"
    STENCIL_TEST = "stencil test"
    DEPTH_TEST = "depth test"
    COLOUR_MASK = "colour mask"


class Modification(NamedTuple):
    """One entry of a pixel's history. The names of the fields are its keys in the JSON."""

    kind: ModificationKind
    place: Place
    before: tuple[float, ...] | None
    after: tuple[float, ...]
    primitive: int | None = None
    stopped_by: Rejection | None = None
    colour: tuple[float, ...] | None = None  # as the shader gave it
    depth: float | None = None
    held_depth: float | None = None  # in the depth buffer, before the test


class PixelHistory(NamedTuple):
    pixel: tuple[int, int]
    modifications: list[Modification]
    driver_colour: tuple[float, ...]
    trace: list[str]  # of the fragment that is visible


class Preview(NamedTuple):
    """An attachment, as the HTML page shows it."""

    name: str
    places: list[Place]  # of the draws into it
    colours: np.ndarray  # [y, x, 3], from 0 to 1, bottom row first
    faulty: np.ndarray  # [y, x], true where the sanitizer found something
    pixels: int


@dataclass
class Explanation:
    is_blank: bool | None = None  # None if there is no picture
    picture: str = ""  # in words
    pixels: int = 0  # that are visible
    draws: list[DrawSummary] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    lost: Cause | None = None  # where the picture was lost, if no cause is known
    history: PixelHistory | None = None
    previews: list[Preview] = field(default_factory=list)  # the picture comes first
    cured: Preview | None = None  # the picture, with the first cure applied
    error: str = ""  # why the frame that was asked for could not be explained in full
