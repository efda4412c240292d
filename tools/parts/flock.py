"""`Flock`: the passes of ports/boids_grid.py, in another program."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL

from glports.cpu_reference.arrays import ANY, numbers, vertex_numbers
from glports.cpu_reference.boids.scenes import PYRAMID, TRIANGLES
from glports.cpu_reference.boids_grid.params import Params
from glports.cpu_reference.boids_grid.scenes import MOST, flock_of, validate
from glports.cpu_reference.colliders.shapes import Collider
from glports.cpu_reference.errors import choose
from glports.cpu_reference.lighting.light import Light
from glports.cpu_reference.parameters import with_values
from glports.cpu_reference.scene import State, require, ticks
from glports.ports.boids_grid import BOID, PORT, AvoidPass, BirdPass, FlockPass, RepeatableGridSearch
from glports.tools.parts.arguments import Matrices, seed_of
from glports.tools.parts.colliding import Colliding
from glports.tools.parts.part import STEP

if TYPE_CHECKING:
    from glports.tools.parts.simulated import SimulatedFlock

SHORTEST_STEP = 1e-3  # so that a second's worth of steps is never a long wait
FURTHEST = 1e9  # from the origin, as for any parameter


class Flock(Colliding):
    """Boids that steer by their neighbours, within a box that has soft walls.

    `mesh` is (positions, triangles), with its nose along +z and its back along +y. `box` is half the sides.
    The other keywords are the port's parameters. The box starts as the one round the boids.
    """

    dtype = BOID

    def __init__(
        self,
        positions: ArrayLike,
        velocities: ArrayLike,
        mesh: tuple[ArrayLike, ArrayLike] | None = None,
        colliders: Sequence[Collider] = (),
        *,
        box: ArrayLike | None = None,
        seed: int = 0,
        **parameters: Any,
    ) -> None:
        seed_of(seed)  # no step draws a random number, so a flock repeats with any seed
        position = numbers("positions", positions, ANY, 3)
        require(0 < len(position) <= MOST, f"a flock has from 1 to {MOST:,} boids, not {len(position):,}")
        velocity = numbers("velocities", velocities, len(position), 3)
        for name, values in (("positions", position), ("velocities", velocity)):
            require(np.abs(values).max() <= FURTHEST, f"{name} must lie within ±{FURTHEST:g}")
        vertices, triangles, self._mesh_size = (
            (PYRAMID, TRIANGLES, 1.0) if mesh is None else normalised_mesh(mesh)
        )
        self._is_mesh_closed = mesh is None

        low, high = position.min(axis=0), position.max(axis=0)
        self._params = Params(dt=STEP, prowl=0.0, centre=tuple(((low + high) / 2).tolist()))
        self._has_predator = False
        params = with_changes(self._params, ({} if mesh is None else {"scale": 1.0}) | parameters)
        box = np.maximum((high - low) / 2, params.view_radius) if box is None else numbers("box", box, 3)
        self._scene = flock_of(params, position, velocity, box)
        self._adopt(params, parameters)
        self._tick = 0
        self._start_with(colliders)

        with self._making(PORT) as shaders:
            self._boids: FlockPass | SimulatedFlock
            if self._has_compute:
                self._boids = self._own(FlockPass(self._scene, shaders, RepeatableGridSearch))
                self._avoid = self._own(AvoidPass(shaders, self._boids.flock, len(position)))
            else:
                from glports.tools.parts import simulated  # numba is slow to load

                self._boids = self._own(simulated.SimulatedFlock(self._scene))
            self._birds = self._own(BirdPass(shaders, self._boids.flock, len(position), vertices, triangles))

    def set(self, **parameters: Any) -> None:
        """Change some of the parameters. `predator=None` takes the predator away."""
        self._require_usable()
        require("box" not in parameters, "the box of a Flock is fixed, though its centre can be moved")
        self._adopt(with_changes(self._params, parameters), parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        require(name not in Params._fields, f"a parameter is changed by set({name}=...)")
        super().__setattr__(name, value)

    def _adopt(self, params: Params, given: dict[str, Any]) -> None:
        has_predator = given["predator"] is not None if "predator" in given else self._has_predator
        scene = replace(self._scene, params=params if has_predator else params._replace(fear=0.0))
        # A program may move its predator in every frame, so only one boid is looked over again.
        validate(replace(scene, state={name: a[:1] if a.ndim else a for name, a in scene.state.items()}))
        self._scene, self._params, self._has_predator = scene, params, has_predator

    def _take_steps(self, count: int) -> None:
        params = self._scene.params
        for world in self._worlds(count):
            self._last_world = world
            if isinstance(self._boids, FlockPass):
                self._boids.run(params, self._tick)
                if self._colliders:
                    self._avoid.run(params, world)
            else:
                self._boids.run(params, self._tick, world)
            self._tick += 1

    def _draw(self, matrices: Matrices, light: Light, is_shadow: bool) -> None:
        if self._is_mesh_closed:
            GL.glEnable(GL.GL_CULL_FACE)
            GL.glFrontFace(GL.GL_CW if matrices.in_mirror else GL.GL_CCW)
        self._birds.draw(matrices.projection @ matrices.view, self._mesh_size * self._params.scale)

    def _read(self) -> State:
        return self._boids.read() | {"tick": ticks(self._tick)}

    def _buffer(self) -> int:
        return self._boids.flock


def with_changes(params: Params, given: dict[str, Any]) -> Params:
    values = {
        name: numbers(name, value, *np.shape(choose("parameter", name, params._asdict()))).tolist()
        for name, value in given.items()
        if not (name == "predator" and value is None)
    }
    params = with_values(params, values)
    require(params.dt >= SHORTEST_STEP, f"dt must be at least {SHORTEST_STEP:g}, not {params.dt:g}")
    # Of the two limits on speed, one that is not given makes way for one that is.
    if "min_speed" not in given:
        return params._replace(min_speed=min(params.min_speed, params.max_speed))
    if "max_speed" not in given:
        return params._replace(max_speed=max(params.min_speed, params.max_speed))
    return params


def normalised_mesh(mesh: Any) -> tuple[np.ndarray, np.ndarray, float]:
    """The mesh at about the pyramid's size, for which bird.vert's shading is made, and its true scale."""
    require(isinstance(mesh, tuple | list) and len(mesh) == 2, "mesh must be a pair: (positions, triangles)")
    vertices = numbers("the mesh's positions", mesh[0], ANY, 3)
    corners = vertex_numbers("the mesh's triangles", mesh[1], len(vertices), ANY, 3)
    require(len(corners) and vertices.any(), "the mesh is empty")
    size = 2 * float(np.linalg.norm(vertices, axis=1).max())
    return (vertices / size).astype(np.float32), corners.astype(np.uint32), size
