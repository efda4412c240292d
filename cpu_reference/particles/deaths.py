"""Remove the particles whose time is up, in the very order of the article's loop.

That loop fills each dead slot with the last particle, so a move depends on all the deaths before it. But only
the planning has to be serial. Finding the dying and moving the others are shared among threads.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from glports.cpu_reference.compiling.jit import kernel, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, bits_of, load
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.particles.pool import Pool
from glports.cpu_reference.particles.stages import X
from glports.cpu_reference.records import groups_for


@lean_kernel
def mark(first: int, end: int, time: np.ndarray, dt: np.float32, dying: np.ndarray) -> None:
    for vector in range(first, end):
        dying[vector] = bits_of(load(time, vector * WIDTH) - dt < 0) & X


@kernel
def planned(dying: np.ndarray, alive: int, skips_the_moved: bool) -> tuple[int, np.ndarray]:
    """Returns how many are left, and a row for each move: the dead slot, and the particle that fills it.

    `dying` has four bits for each particle, and so sixteen particles in a word.
    """
    deaths = 0
    for word in dying:
        while word:
            deaths += 1
            word &= word - 1
    moves = np.empty((deaths, 2), np.uint32)
    count = 0
    for index in range(len(dying)):
        word = dying[index]
        while word:
            slot = 16 * index + trailing_zeros(word) // 4
            word &= word - 1
            if slot >= alive:
                break
            alive -= 1
            while not skips_the_moved and alive > slot and dying[alive // 16] >> (alive % 16 * 4) & 1:
                alive -= 1
            if alive > slot:
                moves[count, 0] = slot
                moves[count, 1] = alive
                count += 1
    return alive, moves[:count]


@lean_kernel
def move(first: int, end: int, p: Pool, moves: np.ndarray) -> None:
    """No slot is both filled and taken from, so the order does not matter."""
    for field in p[:-1]:
        for n in range(first, end):
            for k in range(4):
                field[moves[n, 0], k] = field[moves[n, 1], k]
    for n in range(first, end):
        p.id[moves[n, 0]] = p.id[moves[n, 1]]


def remove_dying(living: Pool, dt: np.float32, skips_the_moved: bool) -> tuple[int, np.ndarray]:
    """Returns how many are left, and a mask for each vector of those who are not to age in this step."""
    count = len(living.id)
    words = np.zeros(groups_for(count, 16), np.int64)
    masks = words.view(np.uint16)
    in_parallel(mark, groups_for(count, 4), 2, living.time, dt, masks)
    left, moves = planned(words, count, skips_the_moved)
    in_parallel(move, len(moves), 40, living, moves)
    if not skips_the_moved:
        masks.fill(0)
    return left, masks
