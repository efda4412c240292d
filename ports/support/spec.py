"""What the tools need to know of a port: the one value, `PORT`, at the foot of its file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from glports.cpu_reference.scene import Scene
from glports.ports.support.protocol import Port
from glports.ports.support.shaders import ShaderSet

P = TypeVar("P")


@dataclass(frozen=True)
class Variant(Generic[P]):
    """One way to do the technique. All the variants of a port are judged by the same twin."""

    build: Callable[[Scene[P], ShaderSet], Port[P]]  # called once a context is current
    gl_version: tuple[int, int] | None = (
        None  # if it needs a newer one than the port does, or an older one will do
    )
    vertex_storage_blocks: int = 0  # that its vertex shaders read. OpenGL promises none
    repeatable: bool = True  # False if atomics change its rounding from run to run
    scales: bool = True  # False if it is too slow to be checked with very many elements
    lags: bool = False  # whether its picture is one step old
    picture: str | None = None  # one of the twin's `other_pictures`, if it does not draw the usual one
    overrides: Mapping[str, Any] = field(default_factory=dict)  # parameters that it sets itself, for the twin


@dataclass(frozen=True)
class PortSpec(Generic[P]):
    """The description of a port."""

    reference: str  # the folder of cpu_reference/ that has its scenes, and the twin that judges it
    gl_version: tuple[int, int]
    variants: Mapping[str, Variant[P]]  # from the naive to the fast
    default_variant: str
    shaders: tuple[str, ...]  # the slots that it loads. "boids/*" stands for all of that folder

    # Refuses a count that is too large for this device, before a scene of that size is made.
    require_room: Callable[[int], None] = lambda count: None
    software_count: int | None = None  # a count at which a software renderer keeps up
    has_attachments: bool = False  # whether its variants have attachments(), for --attachments
    takes_colliders: bool = False  # whether it heeds and draws those of a scene
    # Whether it hands its shaders tangents and a second uv. If not, it is given no map that needs those.
    takes_all_maps: bool = False

    steps_per_frame: int = 1
    keys: Mapping[str, str] = field(default_factory=dict)  # what its own controls do, for the list of keys
    toggles: Mapping[str, str] = field(default_factory=dict)  # the parameter that each key moves on
    scrubs: str | None = None  # the parameter, in seconds, that the left and right arrows move

    # For a copy of a port, which docs/api.md describes. A stock port has all of these in cpu_reference/.
    parameters: type | None = None  # a NamedTuple of parameters to add to the original's
    force: Callable[..., Any] | None = None  # a term to add to the twin's sum of forces
    expect: Callable[[Scene[P]], Any] | None = None  # what a step must give, in place of the twin's own
