"""The simulator's particles: one float32 array a field, with the living packed at the front."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.compiling.jit import lean_kernel

f32 = np.float32  # a bare Python number would turn the arithmetic into float64


class Pool(NamedTuple):
    """One array for each field, with a row for each particle."""

    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    colour: np.ndarray
    start_colour: np.ndarray
    end_colour: np.ndarray
    time: np.ndarray
    size: np.ndarray  # at birth and at death, in the first two of its four floats
    id: np.ndarray

    def slots(self, start: int, end: int) -> "Pool":
        return Pool(*(field[start:end] for field in self))


def floats(values: object, count: int = 3) -> np.ndarray:
    """Exactly that many, or an error: the kernels check no bounds."""
    return np.full(count, values, f32)


@lean_kernel
def pack_into(records: np.ndarray, positions: np.ndarray, colours: np.ndarray) -> None:
    """Colours become bytes. It writes in order and never reads, since mapped memory may be uncached."""
    for i in range(len(positions)):
        for k in range(3):
            records[i].position[k] = positions[i, k]
        for k in range(4):
            records[i].colour[k] = int(min(max(colours[i, k], 0), 1) * 255 + 0.5)
