"""What `Flock`, `Particles` and `Cloth` share: a list of colliders, which the program may change."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from glports.cpu_reference.colliders.inputs import NO_COLLIDERS, World, part_way, world_between
from glports.cpu_reference.colliders.shapes import Capsule, Collider, Placed, grids_of, placed_all, poses_of
from glports.tools.parts.part import Part


class Colliding(Part):
    """A collider that is not where it was is taken to have moved there evenly, since the last step."""

    def _start_with(self, colliders: Sequence[Collider]) -> None:
        self._placed: dict[Collider, Placed] = {}  # as of the last step, in the order of the list
        self._grids = grids_of([])
        self._adopt_colliders(colliders)
        self._worlds(1)

    @property
    def colliders(self) -> list[Collider]:
        """The list, its members and their fields may all be changed between steps."""
        return self._colliders

    @colliders.setter
    def colliders(self, colliders: Sequence[Collider]) -> None:
        self._require_usable()
        self._adopt_colliders(colliders)

    def _adopt_colliders(self, colliders: Sequence[Collider]) -> None:
        grids_of(placed_all(colliders))  # to refuse a bad one now, and not at the next step
        self._colliders = colliders if isinstance(colliders, list) else list(colliders)

    def _worlds(self, count: int) -> Iterator[World]:
        """One for each of the next steps. If a collider is refused, that is before any of them is taken."""
        placed = placed_all(self._colliders)
        now = dict(zip(self._colliders, placed, strict=True))
        if [id(each.grid) for each in now.values()] != [id(each.grid) for each in self._placed.values()]:
            # The passes take a new array as the sign to upload it.
            self._grids = grids_of(list(now.values()))
        before, after = poses_of(earlier_places(self._placed, now)), poses_of(list(now.values()))
        self._placed = now
        if not now:
            return iter([NO_COLLIDERS] * count)
        poses = [before, *(part_way(before, after, n / count) for n in range(1, count)), after]
        return (world_between(start, {**end, **self._grids}) for start, end in pairwise(poses))


def earlier_places(before: dict[Collider, Placed], now: dict[Collider, Placed]) -> list[Placed]:
    """Where each collider was. A new one takes over from one of the same shape that it has replaced in the
    list. Any other has just appeared where it is."""
    places = [before.get(collider, placed) for collider, placed in now.items()]
    for n, ((old, was), (new, placed)) in enumerate(zip(before.items(), now.items(), strict=False)):
        is_replaced = (
            len(before) == len(now) and new not in before and old not in now and type(old) is type(new)
        )
        has_same_sides = isinstance(new, Capsule) or np.allclose(was.half_size, placed.half_size)
        if is_replaced and has_same_sides and np.isclose(was.radius, placed.radius):
            places[n] = was
    return places
