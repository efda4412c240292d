"""`Cloth`: the passes of ports/cloth_xpbd.py, in another program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL

from glports.cpu_reference.arrays import ANY, numbers, numbers_within, vertex_numbers, welded
from glports.cpu_reference.cloth_xpbd.inputs import Clock
from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.cloth_xpbd.scenes import GREATEST_COORDINATE, cloth_of
from glports.cpu_reference.cloth_xpbd.surface import CHEQUERED, cloth_surface
from glports.cpu_reference.colliders.inputs import World
from glports.cpu_reference.colliders.shapes import Collider
from glports.cpu_reference.errors import choose
from glports.cpu_reference.lighting.light import Light
from glports.cpu_reference.parameters import with_values
from glports.cpu_reference.scene import Scene, State, require
from glports.ports.cloth_xpbd import PORT, Solver
from glports.ports.shared.daylight import DAYLIGHT, Sky
from glports.ports.shared.surfaces import Surfaces
from glports.ports.support.programs import locations
from glports.tools.parts.arguments import Matrices, seed_of
from glports.tools.parts.colliding import Colliding

if TYPE_CHECKING:
    from glports.tools.parts.simulated import SimulatedCloth

FRAGMENT_SHADER = Path(__file__).with_name("cloth.frag")
DEFAULTS = {name: value for name, value in Params()._asdict().items() if name not in ("wireframe", "shadow")}


class Cloth(Colliding):
    """Any triangle mesh, in metres and seconds. The other keywords are the port's parameters."""

    dtype = np.dtype([("position", "f4", 3), ("signed_mass", "f4")])  # which is below zero for a pin
    _is_lit = True

    def __init__(
        self,
        positions: ArrayLike,
        triangles: ArrayLike,
        pinned: ArrayLike = (),
        colliders: Sequence[Collider] = (),
        *,
        colour: ArrayLike = (0.8, 0.2, 0.22),
        seed: int = 0,
        **parameters: Any,
    ) -> None:
        seed_of(seed)  # no step draws a random number, so a cloth repeats with any seed
        rest = places("positions", positions, ANY)
        require(len(rest) and np.size(triangles), "the cloth has no area: its mesh is empty")
        corners = vertex_numbers("triangles", triangles, len(rest), ANY, 3)
        require_joined(rest, corners)
        self._pinned = pin_numbers(pinned, len(rest))
        self._pins, self._aimed = rest[self._pinned], rest[self._pinned]
        red, green, blue = numbers_within(1, "colour", colour, 3).tolist()
        self._scene = Scene(with_changes(Params(), parameters), *cloth_of(rest, corners, self._pinned))
        self._clock = Clock(self._scene)
        self._start_with(colliders)

        with self._making(PORT) as shaders:
            self._solver: Solver | SimulatedCloth
            if self._has_compute:
                self._solver = self._own(Solver(self._scene.state, self._clock.topology, shaders))
            else:
                from glports.tools.parts import simulated  # numba is slow to load

                self._solver = self._own(simulated.SimulatedCloth(self._scene.state, self._clock.topology))
            shaders.overrides["cloth/surface.frag"] = FRAGMENT_SHADER
            surface = cloth_surface(self._scene.fixed, CHEQUERED._replace(first=(red, green, blue)))
            self._surfaces = self._own(Surfaces(shaders, {"cloth": surface}))
            self._sky = self._own(Sky())
            self._light_at = locations(self._surfaces.program, *DAYLIGHT)

    @property
    def pinned(self) -> np.ndarray:
        """The pins' vertex numbers. Give it others, and only those are held, where they are."""
        return self._pinned

    @pinned.setter
    def pinned(self, pinned: ArrayLike) -> None:
        position = self._state()["position"]
        self._pinned = pin_numbers(pinned, len(position))
        self._pins, self._aimed = position[self._pinned].astype(float), position[self._pinned].astype(float)
        self._clock.has_pins = bool(len(self._pinned))
        with self._working(self._upload_state):
            self._solver.pin_only(self._pinned)

    @property
    def pins(self) -> np.ndarray:
        """Where each of `pinned` is to be. Change it, and the next call of step() takes them there."""
        return self._pins

    @pins.setter
    def pins(self, pins: ArrayLike) -> None:
        self._require_usable()
        self._pins = places("pins", pins, len(self._pinned))

    @property
    def substeps(self) -> int:
        """How many a step takes now."""
        return self._clock.substeps(self._scene.params)

    def set(self, **parameters: Any) -> None:
        """Change some of the parameters."""
        self._require_usable()
        self._scene = replace(self._scene, params=with_changes(self._scene.params, parameters))

    def __setattr__(self, name: str, value: Any) -> None:
        require(name not in DEFAULTS, f"a parameter is changed by set({name}=...)")
        super().__setattr__(name, value)

    def _seconds_in_a_step(self) -> float:
        return float(self._scene.params.interval)

    def _take_steps(self, count: int) -> None:
        for _ in self._begun_steps(count):
            self._take_substeps(self.substeps)

    def _begun_steps(self, count: int) -> Iterator[World]:
        """Aim the pins and place the colliders for each step in turn."""
        path = np.linspace(self._aimed, places("pins", self._pins, len(self._pinned)), count + 1)[1:]
        for world, targets in zip(self._worlds(count), path, strict=True):
            has_moved = (targets != self._aimed).any(axis=1)
            self._solver.aim(self._pinned[has_moved], targets[has_moved])
            self._clock.world, self._aimed = world, targets
            yield world

    def _take_substeps(self, count: int) -> None:
        for _ in range(count):
            self._solver.run(*self._clock.next(self._scene.params))

    def _draw(self, matrices: Matrices, light: Light, is_shadow: bool) -> None:
        sun = matrices.sun(light)
        GL.glUseProgram(self._surfaces.program)
        self._sky.use(self._light_at, sun)
        GL.glFrontFace(GL.GL_CW if matrices.in_mirror else GL.GL_CCW)
        view_projection = matrices.projection @ matrices.view
        self._surfaces.draw_one(
            "cloth", matrices.view, view_projection, sun, self._solver.current.textures[0]
        )

    def read(self) -> State:
        return {name: values for name, values in super().read().items() if name not in ("target", "leeway")}

    def _read(self) -> State:
        return self._solver.read() | self._clock.read()

    def _buffer(self) -> int:
        return self._solver.current.buffers[0]


def places(name: str, values: ArrayLike, count: int | str) -> np.ndarray:
    return numbers_within(GREATEST_COORDINATE, name, values, count, 3)


def require_joined(positions: np.ndarray, triangles: np.ndarray) -> None:
    is_loose = len(np.unique(triangles)) == triangles.size
    require(
        not is_loose or len(welded(positions, triangles)[0]) in (0, triangles.size),
        "no two of the cloth's triangles share a vertex, so it would fall apart. Weld its vertices",
    )


def pin_numbers(pinned: Any, count: int) -> np.ndarray:
    require(
        getattr(pinned, "dtype", None) != np.dtype(bool),
        "pinned takes vertex numbers; try np.flatnonzero(mask)",
    )
    pins = vertex_numbers("pinned", pinned, count, ANY)
    require(len(np.unique(pins)) == len(pins), "pinned names a vertex twice")
    pins.flags.writeable = False  # a change in place could not be noticed
    return pins


def with_changes(params: Params, given: dict[str, Any]) -> Params:
    values = {
        name: value
        if isinstance(default := choose("parameter", name, DEFAULTS), bool)
        else numbers(name, value, *np.shape(default)).tolist()
        for name, value in given.items()
    }
    return with_values(params, values)
