"""How much of an even light the specular BRDF reflects: the table of the split sum (Karis, 2013).

The port and the twin both take it as given. tests/inputs/test_lighting.py judges it.
"""

import math
from functools import cache

import numpy as np

SIDE = 32
RINGS, SPOKES = 32, 8  # of the samples for one entry


@cache
def reflectance_table() -> np.ndarray:
    """[roughness, N·V, 2], each evenly from 0 to 1. The reflectance is f0 times the first, plus the second.

    The samples are of the facets that the eye sees (Dupuy and Benyoub, 2023). The share of its light that
    such a facet reflects is then just the Fresnel term, times the share that escapes past the others.
    """
    even = np.linspace(0, 1, SIDE, dtype=np.float32)
    alpha = np.maximum(even**2, 1e-3)[:, None, None, None]
    view_z = even[:, None, None]
    view_x = np.sqrt(1 - view_z**2)
    # Stretched so that its roughness is 1, the surface shows the eye a cap of a sphere.
    cap_x, cap_z = np.array([alpha * view_x, view_z + 0 * alpha]) / np.hypot(alpha * view_x, view_z)
    height = (np.arange(RINGS, dtype=np.float32)[:, None] + 0.5) / RINGS * (1 + cap_z) - cap_z
    around = (
        (np.arange(SPOKES, dtype=np.float32) + 0.5) / SPOKES * math.pi
    )  # the other half is a mirror image
    ring = np.sqrt(1 - height**2)
    x, y, z = alpha * (ring * np.cos(around) + cap_x), alpha * ring * np.sin(around), height + cap_z
    length = np.sqrt(x * x + y * y + z * z)
    view_dot_half = (view_x * x + view_z * z) / length
    light_z = (2 * view_dot_half * z / length - view_z).clip(0)
    escaping = 2 * light_z / (light_z + np.sqrt(alpha**2 + (1 - alpha**2) * light_z**2) + 1e-20)
    fresnel = (1 - view_dot_half).clip(0) ** 5
    return np.dstack([(share * escaping).mean(axis=(2, 3)) for share in (1 - fresnel, fresnel)])
