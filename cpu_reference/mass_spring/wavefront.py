"""Plan several steps of a large sheet for one pass over its memory. This is known as time skewing.

A block of masses is linked only to those within `reach` blocks of it. So its second step can be taken as soon
as the first has got that far past it, while all that it needs is still in the cache. The steps then move
through the arrays one behind the other. The same distance keeps the two copies of the positions safe: a step
overwrites only what the step ahead of it has finished reading.

Threads each take a piece of the arrays. Beside a cut, a step must stop `reach` short of the step before it.
That leaves a triangle of work at each cut, which a second round does:

    step 3    aaaaa......bbbbb
    step 2    aaaaaa....bbbbbb
    step 1    aaaaaaa..bbbbbbb
    step 0    aaaaaaaabbbbbbbb
"""

from functools import lru_cache

import numpy as np

STRIDE = 32  # blocks that a step takes before the next has its turn
CACHED = 800  # blocks that fit in half a megabyte, which a core's second-level cache should hold


def passes(steps: int, reach: int) -> list[int]:
    """How many of the steps each pass takes."""
    most = max(CACHED // reach, 1)
    return [min(most, steps - done) for done in range(0, steps, most)]


@lru_cache(16)
def rounds(blocks: int, reach: int, steps: int, threads: int) -> list[np.ndarray]:
    """Each round is (pieces, steps, 2): the first and the end block of every step, in every piece."""
    short = reach * np.arange(steps)
    if steps > 1:  # the triangles must not touch
        threads = max(min(threads, blocks // (2 * reach * steps)), 1)
    cuts = (blocks * np.arange(1, threads) // threads)[:, None]
    firsts = np.vstack([np.zeros_like(short), cuts + short])
    ends = np.vstack([cuts - short, np.full_like(short, blocks)])
    pieces = np.stack([firsts, ends], axis=-1)
    triangles = np.stack([cuts - short, cuts + short], axis=-1)
    return [pieces, triangles] if threads > 1 and steps > 1 else [pieces]
