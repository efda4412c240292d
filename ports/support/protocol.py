"""What the window, the check and the tests ask of a port. There is no base class."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import State


class Stepper(Protocol):
    """A port or a simulator."""

    params: Any  # may be replaced between steps

    def step(self) -> None:
        """Advance by exactly one fixed step. If there is a `substeps`, that many make one of `--steps`."""

    def read(self) -> State:
        """The whole state, in new arrays. What the GPU holds is fetched from its buffers."""


class Port(Stepper, Protocol):
    """Built as `VARIANTS[name](scene, shaders)`, once a context is current.

    The protocols below are optional. For those of input, a port may name a helper as its `controls`.
    """

    @property
    def gpu_fields(self) -> tuple[str, ...]:
        """The fields that `read()` fetches from the GPU. The others live on the host alone."""

    def draw(self, camera: Camera) -> None:
        """Clear the bound framebuffer and draw into it. The state does not change."""

    def close(self) -> None:
        """Delete every GL object."""


@dataclass(frozen=True)
class Pointer:
    """The mouse while a button is down, in framebuffer pixels from the top left corner."""

    button: str  # left, right or middle
    x: float
    y: float
    just_pressed: bool


@runtime_checkable
class TakesKeys(Protocol):
    def on_key(self, key: str) -> bool:
        """Return whether the key was used. If not, the window may use it."""


@runtime_checkable
class TakesPointer(Protocol):
    def on_pointer(self, pointer: Pointer, camera: Camera) -> bool:
        """Called every frame while a button is down. Return False to let the drag orbit the camera."""


@runtime_checkable
class LetsGo(Protocol):
    def on_release(self) -> None: ...


@runtime_checkable
class HasStatus(Protocol):
    def status(self) -> str:
        """A few words for the window's title."""


@runtime_checkable
class FollowsPointer(Protocol):
    def on_hover(self, x: float, y: float, camera: Camera) -> None:
        """Called when the pointer moves with no button down."""


@runtime_checkable
class HasByproducts(Protocol):
    def byproducts(self) -> dict[str, State]:
        """The last step's buffers that are no part of the state, by their names in the twin's BYPRODUCTS."""


@runtime_checkable
class HasAttachments(Protocol):
    def attachments(self) -> State:
        """What the last draw left in textures of its own, as (height, width, channels), bottom row first."""
