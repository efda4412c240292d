"""What the sanitizer remembers of buffers and textures from one command to the next."""

from dataclasses import dataclass, field

import numpy as np

from glports.cpu_reference.machine.code import CLEAN, UNSET, UNSURE
from glports.cpu_reference.machine.execute import Store, Written
from glports.tools.check.findings import Place
from glports.tools.check.watch.bindings import Key, Use
from glports.tools.check.watch.guards import size_of
from glports.tools.check.watch.transfers import Transfer

# Of a word that a shader stored. It holds for as long as the word keeps those bits.
BOUND = np.dtype([("bits", "u4"), ("radius", "f8"), ("place", "i4"), ("kind", "i1"), ("taint", "u1")])


def span_of(use: Use) -> slice:
    return slice(use.start // 4, (use.start + use.size + 3) // 4 if use.size else None)


@dataclass
class Ledger:
    """Which words of a buffer were never filled, and how far each result may be from the exact one."""

    unset: dict[Key, np.ndarray] = field(default_factory=dict)
    bounds: dict[Key, np.ndarray] = field(default_factory=dict)  # BOUND
    places: dict[Place, int] = field(default_factory=dict)  # their numbers, from 1

    def transferred(self, transfers: list[Transfer]) -> None:
        source = next((each.use for each in transfers if each.reads and not each.fills), None)
        for use, _, fills, allocates in transfers:
            if allocates:
                self.bounds.pop(use.key, None)
                self.unset.pop(use.key, None)
                if not fills:
                    self.unset[use.key] = np.ones((size_of(use.buffer) + 3) // 4, bool)
            elif fills:
                self.filled(use)
                if use.key in self.bounds:
                    self.bounds[use.key]["place"][span_of(use)] = 0
                if source and source.size and not (source.start | use.start) % 4:
                    self.copied(source, use)

    def copied(self, source: Use, target: Use) -> None:
        for table in (self.unset, self.bounds):
            if source.key in table:
                blank = np.zeros((size_of(target.buffer) + 3) // 4, table[source.key].dtype)
                table.setdefault(target.key, blank)[span_of(target)] = table[source.key][span_of(source)]

    def filled(self, use: Use) -> None:
        if use.key in self.unset:
            self.unset[use.key][span_of(use)] = False

    def known_of(self, key: Key, words: np.ndarray) -> np.ndarray:
        """A BOUND for each word. `place` is 0 where no judged shader stored it."""
        bounds = self.bounds.get(key)
        if bounds is None or len(bounds) != len(words):
            return np.zeros(len(words), BOUND)
        bounds[(bounds["bits"] != words) | (bounds["place"] == 0)] = 0
        return bounds

    def store_for(self, key: Key, words: np.ndarray, radii: np.ndarray | None, carried: bool) -> Store:
        marks = None
        if carried and key in self.bounds:
            known = self.known_of(key, words)
            marks = known["taint"].copy()
            radii = known["radius"] + (0 if radii is None else radii)
        if (unset := self.unset.get(key)) is not None and len(unset) == len(words):
            marks = np.where(unset, UNSET, CLEAN if marks is None else marks).astype(np.uint8)
        return Store(words, marks, radii)

    def note_set(self, key: Key, written: Written) -> None:
        if (unset := self.unset.get(key)) is not None:
            unset[written.at] = written.cells["taint"] > UNSURE  # padding that was copied as it was
            unset[written.at[written.is_double] + 1] = False

    def note_bounds(self, key: Key, written: Written, words: np.ndarray, places: dict[int, Place]) -> None:
        """`words` are the driver's, and the next command goes on from those. `places` is by site."""
        bounds = self.bounds[key] = self.known_of(key, words)
        cells = written.cells
        sites, which = np.unique(cells["site"], return_inverse=True)
        numbers = [self.places.setdefault(places[site], len(self.places) + 1) for site in sites.tolist()]
        with np.errstate(invalid="ignore"):
            got = written.values_in(words)
            radius = cells["radius"] + np.where(got == cells["value"], 0, np.abs(got - cells["value"]))
        sure = written.sure & ~written.wrong_in(words)
        bounds["bits"][written.at] = words[written.at]
        bounds["radius"][written.at] = np.where(sure, radius, 0)
        bounds["place"][written.at] = np.array(numbers)[which]
        bounds["kind"][written.at] = cells["kind"]
        bounds["taint"][written.at] = np.where(sure, CLEAN, UNSURE)

    def note_unjudged(self, key: Key, before: np.ndarray, words: np.ndarray, place: Place) -> None:
        """The driver may have written words that the machine did not."""
        bounds = self.bounds[key] = self.known_of(key, words)
        number = self.places.setdefault(place, len(self.places) + 1)
        changed = before != words
        bounds[changed] = 0, 0.0, number, -1, UNSURE
        bounds["bits"][changed] = words[changed]
