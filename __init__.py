"""The techniques as parts of your own program: `from glports import Character, Cloth, Flock, Particles`.

docs/parts.md describes them. Each name is loaded when it is first asked for, because every import of glports
passes through this file, and the CPU side must work where there is no OpenGL.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glports.cpu_reference.colliders.shapes import Box, Capsule, Plane, Solid, Sphere
    from glports.cpu_reference.errors import CannotRun
    from glports.cpu_reference.joins.meshes import read_mesh
    from glports.cpu_reference.lighting.light import Light
    from glports.cpu_reference.particles import effects
    from glports.tools.parts import Character, Cloth, Flock, Particles

__all__ = [
    "Box",
    "CannotRun",
    "Capsule",
    "Character",
    "Cloth",
    "Flock",
    "Light",
    "Particles",
    "Plane",
    "Solid",
    "Sphere",
    "effects",
    "read_mesh",
]


def __getattr__(name: str) -> Any:
    if name == "effects":
        return import_module("glports.cpu_reference.particles.effects")
    if name == "CannotRun":
        return import_module("glports.cpu_reference.errors").CannotRun
    if name == "Light":
        return import_module("glports.cpu_reference.lighting.light").Light
    if name == "read_mesh":
        return import_module("glports.cpu_reference.joins.meshes").read_mesh
    if name in ("Box", "Capsule", "Plane", "Solid", "Sphere"):
        return getattr(import_module("glports.cpu_reference.colliders.shapes"), name)
    if name not in __all__:
        raise AttributeError(f"module 'glports' has no attribute {name!r}")
    return getattr(import_module("glports.tools.parts"), name)
