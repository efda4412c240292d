"""From the machine's rows of numbers to findings that a person can act on."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from glports.cpu_reference.expectation import figure
from glports.cpu_reference.machine.code import ORDERED, UNSURE, Space
from glports.cpu_reference.machine.execute import Outcome, Written
from glports.cpu_reference.machine.program import Site
from glports.cpu_reference.machine.state import Cause, Fault
from glports.tools.check.findings import Finding, Invocation, Place
from glports.tools.check.sanitize.shaders import Shader

LOOP_CAP = 65_535  # of llvmpipe in Mesa 22, see docs/check.md
FENCES = {Space.BUFFER: "memoryBarrierBuffer()", Space.IMAGE: "memoryBarrierImage()"}
ACCESSES = {"reads": "read", "is stored to": "written", "is used as a coordinate in": "read"}
CURES = {
    "barrier": "let every invocation reach it. Guard the work with an `if`, and do not return or break early",
    "uninitialised": "give it a value on every path. Nothing is zero at first but by a driver's kindness",
    "undefined": "keep the operand in range, or test for this case first",
    "out_of_range": "test or clamp the index. The last work group often has invocations to spare",
    "endless_loop": "check the loop's condition, and that its counter can get there",
    "disagrees": "try another driver, and report it to this one's makers",
}


def whole_name(site: Site) -> str:
    return site.name.replace("{}", "…")


@dataclass
class Wording:
    """For one command."""

    shader: Shader
    invocation_of: Callable[[int], Invocation]  # from its number, which starts at 0
    command: Place

    def site(self, number: int) -> Site:
        return self.shader.program.sites.get(number, Site(0))

    def place(self, number: int) -> Place:
        return self.shader.place(self.site(number).line)

    def findings(self, outcome: Outcome) -> Iterator[Finding]:
        for what, at, other_at, who, other, detail, limit, count in outcome.faults.tolist():
            site, other_site = self.site(at), self.site(other_at)
            found = partial(
                Finding,
                severity="error",
                place=self.place(at),
                other_place=self.place(other_at) if other_site.line else None,
                invocation=self.invocation_of(who - 1),
                count=count,
                command=self.command,
            )
            if what <= Fault.SELF_ORDERED:
                message, cure = self.race(site, other_at, who, other, Cause(detail), Space(limit))
                remarks = {
                    Fault.SAME_VALUE: ". Both write the same value",
                    Fault.SELF_ORDERED: ". The shader seems to order them itself, by atomics",
                }
                finding = found(
                    "race", message=message + remarks.get(what, ""), cure=cure * (what == Fault.RACE)
                )
                yield finding if what == Fault.RACE else replace(finding, severity="warning")
                continue
            if what == Fault.DIVERGED:
                kind = "barrier"
                message = (
                    f"only {detail} of the {limit} invocations of a work group reach this barrier() together"
                )
            elif what == Fault.USED:
                kind, message = other_site.kind, self.use(site, other_site)
            elif what == Fault.ENDLESS:
                kind = "endless_loop"
                message = f"this loop has not ended after {detail:,} iterations, so the command was not sent"
            elif limit < 0:
                kind = "out_of_range"
                message = f"{whole_name(site)} is at byte {detail:,} of a bound range of {-1 - limit:,} bytes"
            else:
                kind = "out_of_range"
                message = f"the index {detail:,} is outside {whole_name(site)}, whose size is {limit:,}"
            yield found(kind, message=message, cure=CURES[kind])

    def race(
        self, site: Site, other_at: int, who: int, other: int, cause: Cause, space: Space
    ) -> tuple[str, str]:
        this, that = (ACCESSES.get(each.what, "changed atomically") for each in (site, self.site(other_at)))
        message = (
            f"{whole_name(site)} is {this} here by invocation {self.invocation_of(who - 1)}, and {that} "
            f"on line {self.place(other_at).line} by {self.invocation_of(other - 1)}"
        )
        if not self.shader.program.group_size:
            return (
                f"{message}, and vertices run in any order",
                "write to another buffer than you read, or use an atomic",
            )
        if cause == Cause.OTHER_GROUP:
            cure = (
                "write to another buffer than you read, use an atomic, or split the work into two dispatches"
            )
            return f"{message}, and nothing orders one work group against another", cure
        fence = FENCES.get(space, "memoryBarrier()")
        if cause == Cause.NOT_FENCED:
            cure = f"declare it coherent, and call {fence} before the barrier()"
            return f"{message}, and barrier() alone orders only shared memory", cure
        if space == Space.SHARED:
            cure = "put a barrier() between the two, or use an atomic"
        else:
            cure = "write to another buffer than you read, or use an atomic"
        return f"{message}, with no barrier() between the two", cure

    def use(self, site: Site, origin: Site) -> str:
        used = f"{site.what} {whole_name(site)}".strip()
        where = "" if origin.line in (0, site.line) else f" (line {self.shader.place(origin.line).line})"
        if origin.kind == "undefined":
            return f"{origin.what} is undefined{where}, and the result {used}"
        return f"{origin.what.replace('{}', whole_name(origin))}{where}, and its value {used}"

    def disagreement(
        self, written: Written, wrong: np.ndarray, words: np.ndarray, outcome: Outcome
    ) -> Finding:
        cells = written.cells[wrong]
        cell, got = cells[0], written.values_in(words)[wrong][0]
        message = (
            f"the driver is at fault: it stored {figure(got)} to {whole_name(self.site(cell['site']))}, "
            f"where the shader gives {figure(cell['value'])} ± {cell['radius']:.3g} "
            f"(wrong values: {len(cells):,})"
        )
        cure = CURES["disagrees"]
        if outcome.longest_loop >= LOOP_CAP // 2:
            message += f". Its loops run {outcome.longest_loop:,} times"
            message += f", and some drivers end them after {LOOP_CAP:,}"
            cure = "spread the loop over several dispatches, or use a newer driver"
        elif not outcome.complete:
            message += ". Or else it races with a work group that was not in the sample"
        invocation, count = self.invocation_of(int(cell["who"]) - 1), len(np.unique(cells["who"]))
        return Finding(
            "disagrees",
            "error",
            message,
            self.place(cell["site"]),
            None,
            invocation,
            count,
            self.command,
            cure,
        )

    def trace(self, outcome: Outcome) -> Iterator[str]:
        """Each line that the traced invocation ran, with the values that it set."""
        for line, rows in groupby(outcome.trace.tolist(), lambda row: self.site(int(row[0])).line):
            place = self.shader.place(line)
            yield f"{place}: {place.text.strip()}"
            for at, value, radius, taint, *indices in rows:
                site = self.site(int(at))
                name = site.name.format(*map(int, indices), *"?" * site.name.count("{}"))
                yield f"    {name} = {self.shown(site.what, value, radius, int(taint))}"

    def shown(self, kind: str, value: float, radius: float, taint: int) -> str:
        if taint > UNSURE:
            return f"{self.site(taint).kind}, from line {self.place(taint).line}"
        if taint == UNSURE or math.isinf(radius):
            return "not known"
        text = str(bool(value)).lower() if kind == "BOOL" else figure(value)
        return (
            text + f" ± {radius:.2g}" * (radius > 0) + ", in this order of the atomics" * (taint == ORDERED)
        )
