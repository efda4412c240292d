"""One copy of a cloth's or a volume's masses on the GPU: two buffers of vec4, each also a texture.

The first holds position, and mass in w. A pinned mass is stored below zero, so it can be given back.
The second holds the motion: a velocity or, for Verlet, the previous position.
"""

from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.cpu_reference.scene import State
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.readback import read_buffer

VEC4 = np.dtype(("f4", 4))


class Masses(NamedTuple):
    """The GL names of one copy of the state."""

    motion: str  # that field's name
    buffers: list[int]
    textures: list[int]  # views of the buffers, with no storage of their own


def require_room(count: int) -> None:
    require_fit("masses", count, integer(GL.GL_MAX_TEXTURE_BUFFER_SIZE), "GL_MAX_TEXTURE_BUFFER_SIZE")


def records_of(state: State, motion: str) -> list[np.ndarray]:
    """The contents of the two buffers."""
    signed = np.where(state["pinned"], -state["mass"], state["mass"])
    return [np.column_stack([state[name], signed]) for name in ("position", motion)]


def upload(state: State, motion: str) -> Masses:
    """Make one copy from a state. `motion` names the field that the second buffer holds."""
    require_room(len(state["mass"]))
    masses = Masses(motion, GL.glGenBuffers(2).tolist(), GL.glGenTextures(2).tolist())
    for buffer, texture, contents in zip(
        masses.buffers, masses.textures, records_of(state, motion), strict=True
    ):
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, contents, GL.GL_DYNAMIC_COPY)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, buffer)
        # Apple's driver may crash if any buffer changes while a buffer texture is bound.
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)
    return masses


def download(masses: Masses, count: int) -> State:
    position, motion = (read_buffer(buffer, VEC4, count) for buffer in masses.buffers)
    mass = position[:, 3]
    return {
        "position": position[:, :3].copy(),
        masses.motion: motion[:, :3].copy(),
        "mass": abs(mass),
        "pinned": mass < 0,
    }


def delete(masses: Masses) -> None:
    GL.glDeleteTextures(masses.textures)
    GL.glDeleteBuffers(2, masses.buffers)
