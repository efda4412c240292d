"""What the tools ask of a technique's CPU side: one `REFERENCE`, in cpu_reference/NAME/reference.py."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import Expectation, PassByPass
from glports.cpu_reference.files.statefile import Saved
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import Recipe, Scene, State, Stepper

if TYPE_CHECKING:  # these need numba, which only a check should wait for
    from glports.cpu_reference.bounded.forces import Force
    from glports.cpu_reference.pixels.canvas import Canvas
    from glports.cpu_reference.pixels.stages import Raster

P = TypeVar("P")

# What may be drawn of a scene.
Picture: TypeAlias = Callable[[Scene[P], Camera, "Raster"], "Canvas"]

# What a buffer that is no part of the state must hold. It is given the scene before the step, the state
# after it, and what the buffer does hold.
Byproduct: TypeAlias = Callable[[Scene[P], State, State], Expectation]


@dataclass(frozen=True)
class Twin(Generic[P]):
    """The judge of a technique."""

    expect: Callable[[Scene[P]], Expectation | PassByPass]  # what one step must give
    picture: Picture[P]
    other_pictures: Mapping[str, Picture[P]] = field(default_factory=dict)  # for a variant that names one
    byproducts: Mapping[str, Byproduct[P]] = field(default_factory=dict)
    attachments: Picture[P] | None = None  # what a G-buffer may hold
    # Whether this scene is drawn in a way that all the variants share, so that none of them lags.
    is_drawn_without_lag: Callable[[Scene[P]], bool] = lambda scene: False
    # For a step that sums forces: what it must give with one more, from a user's copy of the port.
    expect_with: Callable[[Scene[P], "Force"], Expectation | PassByPass] | None = None


@dataclass(frozen=True)
class Models(Generic[P]):
    """How a technique plays a user's glTF file."""

    recipe: Callable[[Rig], Recipe[P]]
    crowds: bool = False  # whether the count is of whole models
    left_out: Callable[[Rig], list[str]] = lambda rig: []  # notes on what the port does not show
    # From the scene as it is now, and one of the same model in another clip, to the scene to go on with.
    cross_fade: Callable[[Scene[P], Scene[P]], Scene[P]] = lambda before, after: after
    is_in_daylight: bool = True  # whether it draws whole materials, under a sun and a sky


@dataclass(frozen=True)
class Large:
    """The check's one step with very many elements, which finds such bugs as an index that passes 16 bits."""

    scene: str
    count: int
    warm_up: int = 0  # steps that the simulator takes first, where the scene starts empty


@dataclass(frozen=True)
class Reference(Generic[P]):
    """A technique's scenes, its twin and its simulator.

    The last two are functions that import what they return. numba is slow to import, and a port that
    runs on the GPU needs none of it.
    """

    scenes: Mapping[str, Recipe[P]]  # the first is the default
    validate: Callable[[Scene[P]], None]  # raises CannotRun for a scene that would not be safe to step
    most: int  # the limit of --count
    twin: Callable[[], Twin[P]]
    simulator: Callable[[Scene[P]], Stepper[P]]
    models: Models[P] | None = None
    extras: tuple[str, ...] = ()  # the switches among its parameters that --plain turns off
    large: Large | None = None
    mesh_recipe: Callable[[np.ndarray, np.ndarray], Recipe[P]] | None = None  # from positions and triangles
    migrated: Callable[[Saved], Saved] = lambda saved: saved  # a state of an older format, in the present one
