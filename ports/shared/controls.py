"""Picking, dragging and pinning masses, and changing the springs. Shared by the cloths and the volume.

The host keeps no copy of the masses. Every edit reads the one that it changes from the GPU, and writes
32 bytes back.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.springs.inputs import MOVE, PIN, edits_at
from glports.ports.shared.masses import VEC4, Masses
from glports.ports.support.protocol import Pointer
from glports.ports.support.readback import read_buffer

PIN_KEYS = {"drag a mass": "move it", "p": "pin or unpin the last one picked"}
KEYS = PIN_KEYS | {
    "[, ]": "stiffness",
    "comma, full stop": "damping",
    "-, +": "rest length",
    "w": "wireframe",
}
FACTORS = {
    "[": ("stiffness", 1 / 1.5), "]": ("stiffness", 1.5),
    ",": ("damping", 1 / 1.5), ".": ("damping", 1.5),
    "-": ("rest_length", 1 / 1.03), "+": ("rest_length", 1.03), "=": ("rest_length", 1.03),
}  # fmt: skip
PICK_RADIUS = 16  # pixels


class HasMasses(Protocol):
    """What the controls need of a port."""

    params: Any
    count: int

    @property
    def current(self) -> Masses: ...


class PinControls:
    """Turns the mouse and the keys into edits of the masses on the GPU."""

    def __init__(self, port: HasMasses) -> None:
        self.port = port
        self.picked: int | None = None
        self.held = self.stays_pinned = False

    def fetch(self, mass: int) -> np.ndarray:
        return read_buffer(self.port.current.buffers[0], VEC4, 1, mass)[0]

    def put(self, mass: int, record: np.ndarray) -> None:
        """Write one mass's position, and bring the mass to a stop."""
        masses = self.port.current
        # To Verlet, a mass is at rest when its previous position is its position.
        still = np.zeros_like(record) if masses.motion == "velocity" else record
        for buffer, values in zip(masses.buffers, (record, still), strict=True):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, VEC4.itemsize * mass, VEC4.itemsize, values)

    def pin(self, mass: int, pinned: bool = True) -> None:
        record = self.fetch(mass)
        record[3] = np.copysign(record[3], -1 if pinned else 1)  # a mass below zero is pinned
        self.put(mass, record)

    def move(self, mass: int, place: ArrayLike) -> None:
        record = self.fetch(mass)
        record[:3] = place
        self.put(mass, record)

    def pick(self, x: float, y: float, camera: Camera) -> int | None:
        """Of the masses drawn near a pixel, one that is both near it and near the front."""
        positions = read_buffer(self.port.current.buffers[0], VEC4, self.port.count)[:, :3]
        miss = np.linalg.norm(camera.pixels_of(positions) - (x, y), axis=1)
        if not len(near := np.flatnonzero(miss <= PICK_RADIUS)):
            return None
        depth = np.linalg.norm(positions[near] - camera.place.eye, axis=1)
        return int(near[(miss[near] + 0.25 * camera.pixels_per_unit * np.log(depth)).argmin()])

    def on_pointer(self, pointer: Pointer, camera: Camera) -> bool:
        if pointer.just_pressed and pointer.button == "left":
            self.picked = self.pick(pointer.x, pointer.y, camera)
            if self.picked is not None:
                self.held = True
                self.stays_pinned = bool(self.fetch(self.picked)[3] < 0)
                self.pin(self.picked)  # or the springs would pull it out of the hand
        elif self.held and self.picked is not None:
            self.move(self.picked, camera.point_at(pointer.x, pointer.y, self.fetch(self.picked)[:3]))
        return self.held

    def on_release(self) -> None:
        if self.held and self.picked is not None:
            self.pin(self.picked, self.stays_pinned)
        self.held = False

    def on_key(self, key: str) -> bool:
        params = self.port.params
        if key == "w" and "wireframe" in params._fields:
            self.port.params = params._replace(wireframe=not params.wireframe)
        elif key == "p" and self.picked is not None:
            self.stays_pinned = not self.stays_pinned
            self.pin(self.picked, self.held or self.stays_pinned)
        else:
            return False
        return True

    def picked_status(self) -> str:
        return "" if self.picked is None else f" | mass {self.picked}" + " pinned" * self.stays_pinned


class MassControls(PinControls):
    """For masses on springs, which have more keys, and may have a script."""

    def follow(self, script: np.ndarray, tick: int) -> None:
        """Make the edits that a scene's script lists for this tick, as the mouse would."""
        for action, mass, place in edits_at(script, tick):
            if action == MOVE:
                self.move(mass, place)
            else:
                self.pin(mass, action == PIN)

    def on_key(self, key: str) -> bool:
        if key not in FACTORS:
            return super().on_key(key)
        name, factor = FACTORS[key]
        params = self.port.params
        self.port.params = params._replace(**{name: max(getattr(params, name), 1e-3) * factor})
        return True

    def status(self) -> str:
        p = self.port.params
        springs = f"stiffness {p.stiffness:.4g} | damping {p.damping:.3g} | rest length {p.rest_length:.3g}"
        return springs + self.picked_status()
