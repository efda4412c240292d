"""Format a trace: the lines of source that one invocation ran, with the values that each set."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from glports.cpu_reference.expectation import figure
from glports.cpu_reference.softgpu.pipeline.outcome import Outcome, Traced
from glports.cpu_reference.softgpu.program import Site, Stage
from glports.cpu_reference.softgpu.taint import Taint, site_of, taint_of
from glports.tools.sanitizer.intercept.places import Place

MOST_VISITS = 8  # of one line, after which only its last is shown
NOTES = {
    Taint.UNSURE: " with no bound",
    Taint.ORDERED: " in this order of the atomics",
    Taint.NEAR: " with no bound",
    Taint.NAN_DECIDED: ", as a NaN has decided",
}


class Sites(NamedTuple):
    """The sites of one run, and the way from a line of a shader to the user's file."""

    outcome: Outcome
    place_of: Callable[[Stage | None, int], Place]

    def site(self, number: int) -> Site:
        return self.outcome.sites[number][1]

    def place(self, number: int) -> Place:
        stage, site = self.outcome.sites[number]
        return self.place_of(stage, site.line)


COMPONENT = re.compile(r"(.*?)(?:\.([xyzw]))?")  # a variable, and the letter of its component if it has one


class Component(NamedTuple):
    """One scalar that a line has set."""

    variable: str
    letter: str  # empty unless the variable is a vector
    text: str

    def follows(self, earlier: "Component") -> bool:
        """Say whether this carries on the vector that the earlier component belongs to."""
        is_same_vector = self.variable == earlier.variable and earlier.letter != ""
        return is_same_vector and self.letter not in ("", "x", earlier.letter)


def format_value(sites: Sites, site: Site, value: float, radius: float) -> str:
    """Write a traced value with its error radius, or with the reason why it has none."""
    taint = taint_of(radius)
    if taint == Taint.FAULT:
        state = "undefined" if sites.site(site_of(radius)).is_undefined else "uninitialised"
        return f"{state}, from line {sites.place(site_of(radius)).line}"
    if taint == Taint.UNKNOWN:
        return "not known"
    text = str(bool(value)).lower() if site.is_bool else figure(value)
    if taint:
        return text + NOTES.get(taint, "")
    return f"{text} ± {radius:.2g}" if radius else text


def named(site: Site, indices: list[float]) -> tuple[str, str]:
    """The variable that a site has set, and the letter of the component if it is a vector's."""
    unknown_indices = ["?"] * site.name.count("{}")
    found = COMPONENT.fullmatch(site.name.format(*map(int, indices), *unknown_indices))
    assert found
    return found[1], found[2] or ""


class Assignment(NamedTuple):
    """A traced value as a number, for a tool that makes its own words of it."""

    place: Place
    variable: str
    letter: str  # empty unless the variable is a vector
    value: float


def assignments_in(sites: Sites) -> Iterator[Assignment]:
    """Yield all that the traced invocation has set in one command, in order."""
    for traced in sites.outcome.traces:
        for at, value, _, *indices in traced.rows.tolist():
            yield Assignment(sites.place(int(at)), *named(sites.site(int(at)), indices), value)


def values_in(sites: Sites, rows: list[list[float]]) -> Iterator[str]:
    """Yield the values that one line has set, with the components of a vector together."""
    vectors: list[list[Component]] = []
    for at, value, radius, *indices in rows:
        site = sites.site(int(at))
        component = Component(*named(site, indices), format_value(sites, site, value, radius))
        if vectors and component.follows(vectors[-1][-1]):
            vectors[-1].append(component)
        else:
            vectors.append([component])
    for vector in vectors:
        name, letters = vector[0].variable, "".join(each.letter for each in vector)
        if len(letters) == 1 or not "xyzw".startswith(letters):
            name += f".{letters}"
        texts = ", ".join(each.text for each in vector)
        yield f"{name} = ({texts})" if len(vector) > 1 else f"{name} = {texts}"


def lines_of(sites: Sites, traced: Traced, shows_every_visit: bool) -> Iterator[str]:
    """Yield the lines of a trace.

    Without `shows_every_visit`, a line that is run over and over shows only its first visits and its last.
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
        if not shows_every_visit and counts[line] > MOST_VISITS and number != last[line]:
            skipped += 1
            continue
        if skipped:
            yield f"    … {skipped:,} more steps of loops. --watch shows them all"
        skipped = 0
        place = sites.place(int(rows[0][0]))
        yield f"{place}: {place.quotation}"
        values = list(values_in(sites, rows))
        if not shows_every_visit and len(values) > 2 * MOST_VISITS:  # a whole loop on one line
            values[MOST_VISITS:-MOST_VISITS] = ["…"]
        yield f"    {'; '.join(values)}"
