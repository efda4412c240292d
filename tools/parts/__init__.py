"""The techniques as parts of another program, which `from glports import` gives. docs/parts.md has the API.

A part is a thin front on a port's own passes: it checks what it is given, keeps the clock, and looks after
the program's GL state. Where the driver is too old for those passes, simulated.py stands in for them.
"""

from glports.tools.parts.character import Character
from glports.tools.parts.cloth import Cloth
from glports.tools.parts.flock import Flock
from glports.tools.parts.particles import Particles

__all__ = ["Character", "Cloth", "Flock", "Particles"]
