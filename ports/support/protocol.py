"""What the window, the check and the tests ask of a port. There is no base class."""

from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import State, Stepper

P = TypeVar("P")


class Port(Stepper[P], Protocol[P]):
    """A running port. Each of the protocols further down is optional."""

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
    """Has keys of its own."""

    def on_key(self, key: str) -> bool:
        """Return whether the key was used. If not, the window may use it."""


@runtime_checkable
class TakesPointer(Protocol):
    """Responds to a click or a drag."""

    def on_pointer(self, pointer: Pointer, camera: Camera) -> bool:
        """Called every frame while a button is down. Return False to let the drag move the camera."""


@runtime_checkable
class TakesRelease(Protocol):
    """Needs to know when a drag ends."""

    def on_release(self) -> None:
        """Called when the button comes up."""


@runtime_checkable
class HasStatus(Protocol):
    """Has something to say in the window's title."""

    def status(self) -> str:
        """A few words for the window's title."""


@runtime_checkable
class FollowsPointer(Protocol):
    """Responds to where the pointer is."""

    def on_hover(self, x: float, y: float, camera: Camera) -> None:
        """Called when the pointer moves with no button down."""


@runtime_checkable
class HasControls(Protocol):
    """A port that leaves its input and its status to another object."""

    @property
    def controls(self) -> object: ...


def controls_of(port: object) -> object:
    return port.controls if isinstance(port, HasControls) else port


@runtime_checkable
class Refreshes(Protocol):
    """A port whose state depends on its parameters alone, and not on the steps before."""

    def refresh(self) -> None:
        """Take the last step again, so that a changed parameter shows even while the port is paused."""


@runtime_checkable
class HasByproducts(Protocol):
    """Has intermediate buffers that the twin can judge too."""

    def byproducts(self) -> dict[str, State]:
        """The last step's buffers that are no part of the state, by the names that the twin has for them."""


@runtime_checkable
class HasAttachments(Protocol):
    """Draws through a G-buffer."""

    def attachments(self) -> State:
        """What the last draw left in textures of its own, as (height, width, channels), bottom row first."""
