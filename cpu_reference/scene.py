"""What every technique starts from: a scene, and the recipe that makes one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from glports.cpu_reference.errors import CannotRun

P = TypeVar("P")
Vec3: TypeAlias = tuple[float, float, float]
Vec4: TypeAlias = tuple[float, float, float, float]

# Everything that changes, `tick` included. Fields are arrays with one row per element.
State: TypeAlias = dict[str, np.ndarray]

# For each array, its dtype and then its shape. Sizes given by the same name must be equal.
Schema: TypeAlias = Mapping[str, tuple[str | int, ...]]


class View(NamedTuple):
    """Where the camera starts. Up is +y."""

    eye: Vec3 = (0.0, 0.0, 1.0)
    target: Vec3 = (0.0, 0.0, 0.0)
    lens: float = 45.0  # the field of view across the shorter side, in degrees
    near: float = 0.1
    far: float = 1000.0


@dataclass(frozen=True)
class Scene(Generic[P]):
    """All that a run depends on, so saving a scene is enough to resume or replay it."""

    params: P
    state: State
    fixed: Mapping[str, np.ndarray] = field(default_factory=dict)  # what no step changes: links, a mesh
    view: View = field(default_factory=View)
    name: str = ""

    @property
    def tick(self) -> int:
        return int(self.state["tick"])


@dataclass(frozen=True)
class Recipe(Generic[P]):
    """A named scene, before its count, seed and parameters are settled."""

    build: Callable[[P, int, int], Scene[P]]  # (params, count, seed); its docstring describes the scene
    params: P
    count: int
    check_count: int | None = None  # smaller, where the twin would be slow at the full count
    check_steps: int = 20
    show_steps: int = 60  # by when there is something to see
    has_colliders: bool = False  # if so, a copy of the port is only given it if it takes colliders

    @property
    def about(self) -> str:
        return (self.build.__doc__ or "").partition("\n")[0]


class Stepper(Protocol[P]):
    """A port or a simulator."""

    params: P  # may be replaced between steps

    def step(self) -> None:
        """Advance by exactly one fixed step."""

    def read(self) -> State:
        """The whole state, in new arrays. What the GPU holds is fetched from its buffers."""


@runtime_checkable
class HasSubsteps(Protocol):
    """Stiff springs need several calls of step() for what the window counts as one."""

    @property
    def substeps(self) -> int: ...


@runtime_checkable
class HasPasses(Protocol):
    """Its twin judges a step pass by pass."""

    def record_passes(self, passes: list[State] | None) -> None:
        """From now on, add to this list what each pass but the last has written. None ends that."""


def ticks(count: int = 0) -> np.ndarray:
    """A count of steps, as a state holds it."""
    return np.array(count, np.int64)


def require(holds: object, otherwise: str) -> None:
    """Refuse bad input, with a message for the user."""
    if not holds:
        raise CannotRun(otherwise)


def require_view(view: View) -> None:
    sideways = np.subtract(view.eye, view.target)[[0, 2]].any()
    sound = np.isfinite(np.hstack(view)).all() and 0 < view.near < view.far and 0 < view.lens < 180
    require(sound and sideways, "'view' is not a camera")


def require_schema(arrays: Mapping[str, np.ndarray], schema: Schema) -> None:
    """Compiled code and the GPU trust these types and sizes, so nothing reaches them unchecked."""
    sizes: dict[str | int, int] = {}
    for name, (dtype, *shape) in schema.items():
        require(name in arrays, f"the array {name!r} is missing")
        array = arrays[name]
        wanted = tuple(
            sizes.setdefault(size, got) if isinstance(size, str) else size
            for size, got in zip(shape, (*array.shape, 0, 0, 0), strict=False)
        )
        require(
            array.dtype == dtype and array.shape == wanted,
            f"{name!r} must be {np.dtype(str(dtype))} of shape {wanted}, not {array.dtype} of {array.shape}",
        )
        require(np.isfinite(array).all(), f"{name!r} holds NaN or infinity")


def whole_step(stepper: Stepper[P]) -> None:
    """One step, as `--steps` and the window count them."""
    count = stepper.substeps if isinstance(stepper, HasSubsteps) else 1
    if count > 1 and hasattr(stepper, "take_steps"):
        stepper.take_steps(count)  # a simulator's faster way to the very same result
    else:
        for _ in range(count):
            stepper.step()
