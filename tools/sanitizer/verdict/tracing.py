"""The lines that one invocation ran, with the values that it set."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from glports.cpu_reference.expectation import figure
from glports.cpu_reference.machine.marks import Mark, mark_of, site_of
from glports.cpu_reference.machine.program import Site, Stage
from glports.cpu_reference.pipeline.outcome import Outcome, Traced
from glports.tools.sanitizer.calls.places import Place

MOST_VISITS = 8  # of one line, after which only its last is shown
NOTES = {
    Mark.UNSURE: " with no bound",
    Mark.ORDERED: " in this order of the atomics",
    Mark.NEAR: " with no bound",
}


class Sites(NamedTuple):
    """Those of one run, and the way from a line of a shader to the user's file."""

    outcome: Outcome
    place_of: Callable[[Stage | None, int], Place]

    def site(self, number: int) -> Site:
        return self.outcome.sites[number][1]

    def place(self, number: int) -> Place:
        stage, site = self.outcome.sites[number]
        return self.place_of(stage, site.line)


def shown(sites: Sites, kind: str, value: float, doubt: float) -> str:
    mark = mark_of(doubt)
    if mark == Mark.FAULT:
        return f"{sites.site(site_of(doubt)).kind}, from line {sites.place(site_of(doubt)).line}"
    if mark == Mark.UNKNOWN:
        return "not known"
    text = str(bool(value)).lower() if kind == "BOOL" else figure(value)
    return text + NOTES.get(mark, "") if mark else f"{text} ± {doubt:.2g}" if doubt else text


def values_in(sites: Sites, rows: list[list[float]]) -> Iterator[str]:
    """The components of a vector go together."""
    named = []
    for at, value, doubt, *indices in rows:
        site = sites.site(int(at))
        name = site.name.format(*map(int, indices), *"?" * site.name.count("{}"))
        whole, component = re.fullmatch(r"(.*?)(?:\.([xyzw]))?", name).groups()  # type: ignore[union-attr]
        named.append((whole, component or "", shown(sites, site.what, value, doubt)))
    turns = accumulate(
        not (a[0] == b[0] and a[1] and b[1] and a[1] != b[1] and b[1] != "x") for a, b in pairwise(named)
    )
    for (_, whole), own in groupby(zip([0, *turns], named, strict=True), lambda each: (each[0], each[1][0])):
        _, components, texts = zip(*(each for _, each in own), strict=True)
        letters = "".join(components)
        name = (
            f"{whole}.{letters}"
            if (letters and not "xyzw".startswith(letters)) or len(letters) == 1
            else whole
        )
        yield f"{name} = ({', '.join(texts)})" if len(texts) > 1 else f"{name} = {texts[0]}"


def lines_of(sites: Sites, traced: Traced, is_whole: bool) -> Iterator[str]:
    """Yield the lines of a trace.

    Unless `is_whole` is set, a line that is run over and over is shown only for its first visits and its
    last.
    """
    if not len(traced.rows):
        yield "    … and more, which there was no room to keep"
    visits = [
        (line, list(rows))
        for line, rows in groupby(traced.rows.tolist(), lambda row: sites.site(int(row[0])).line)
    ]
    last = {line: number for number, (line, _) in enumerate(visits)}
    counts = dict.fromkeys(last, 0)
    skipped = 0
    for number, (line, rows) in enumerate(visits):
        counts[line] += 1
        if not is_whole and counts[line] > MOST_VISITS and number != last[line]:
            skipped += 1
            continue
        if skipped:
            yield f"    … {skipped:,} more steps of loops. --watch shows them all"
        skipped = 0
        place = sites.place(int(rows[0][0]))
        yield f"{place}: {place.text.strip()}"
        values = list(values_in(sites, rows))
        if not is_whole and len(values) > 2 * MOST_VISITS:  # a whole loop on one line
            values[MOST_VISITS:-MOST_VISITS] = ["…"]
        yield f"    {'; '.join(values)}"
