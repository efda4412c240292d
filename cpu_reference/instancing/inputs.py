"""How the field of drops is fitted to the framebuffer.

The port, the simulator and the twin all take these values as given, so the check cannot judge them.
tests/inputs/test_instancing.py does.
"""

from glports.cpu_reference.instancing.scenes import Params


def visible(params: Params, size: tuple[int, int]) -> tuple[float, float]:
    """How much of the field a framebuffer shows. It is filled, and squares stay square."""
    scale = max(size[0] / params.width, size[1] / params.height)
    return size[0] / scale, size[1] / scale
