"""The simulator's particles: one float32 array a field, with the living packed at the front."""

from typing import NamedTuple

import numpy as np

f32 = np.float32  # a bare Python number would turn the arithmetic into float64


class Pool(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    colour: np.ndarray
    start_colour: np.ndarray
    end_colour: np.ndarray
    time: np.ndarray
    id: np.ndarray

    def slots(self, start: int, end: int) -> "Pool":
        return Pool(*(field[start:end] for field in self))


def floats(values: object) -> np.ndarray:
    return np.array(values, f32)
