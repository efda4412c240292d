"""What the sanitizer and the watcher of GL calls have found."""

import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

Invocation = tuple[int, int, int]
IN_JSON = ("kind", "severity", "file", "line", "other_line", "invocation", "count", "message")
TOOLS = str(Path(__file__).parents[1])
LIBRARIES = re.compile(r"(OpenGL|moderngl|glports\.ports\.support|contextlib|functools|runpy)\b")


class Place(NamedTuple):
    """A line of a shader or of Python."""

    file: str
    line: int | None = None
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def python_place() -> Place:
    """The line of the user's program that made the GL call under way."""
    frame = sys._getframe()
    while frame.f_back and (
        frame.f_code.co_filename.startswith(TOOLS) or LIBRARIES.match(frame.f_globals.get("__name__", ""))
    ):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)


@dataclass(frozen=True)
class Finding:
    """One fault. It stands for all the invocations that share its kind and its lines."""

    kind: str
    severity: str  # error or warning
    message: str
    place: Place
    other_place: Place | None = None  # the second access of a race, or where a bad value came from
    invocation: Invocation | None = None  # the first that had it. For a draw: the vertex, the instance and 0
    count: int = 1  # of invocations
    command: Place | None = None  # the Python line of the dispatch or the draw
    cure: str = ""

    @property
    def file(self) -> str:
        return self.place.file

    @property
    def line(self) -> int | None:
        return self.place.line

    @property
    def other_line(self) -> int | None:
        return self.other_place.line if self.other_place else None

    @property
    def brief(self) -> str:
        return self.message if self.kind == "host" else f"{self.place}: {self.kind}: {self.message}"

    def as_json(self) -> dict[str, Any]:
        more = {"other_file": self.other_place and self.other_place.file, "cure": self.cure}
        more["command"] = self.command and str(self.command)
        return {name: getattr(self, name) for name in IN_JSON} | more

    def __repr__(self) -> str:
        lines = [f"{self.place}: {self.severity}: {self.kind}: {self.message}"]
        for place in sorted({each for each in (self.place, self.other_place) if each and each.text}):
            elsewhere = f"    ({place.file})" * (place.file != self.file)
            lines.append(f"{place.line:>6} | {place.text.strip()}{elsewhere}")
        if self.invocation:
            others = f" and {self.count - 1:,} more" * (self.count > 1)
            lines.append(f"    in invocation {self.invocation}{others}, of the command at {self.command}")
        if self.cure:
            lines.append(f"    the usual cure: {self.cure}")
        return "\n".join(lines)


@dataclass
class Report:
    """All that was found while a program was watched, and all that was left out."""

    found: dict[object, Finding] = field(default_factory=dict)
    not_judged: list[str] = field(default_factory=list)
    seen: int = 0  # dispatches and draws
    commands: int = 0  # those of them that were run on the CPU
    compared: int = 0  # values, with the driver's
    trace: list[str] = field(default_factory=list)

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.found.values() if each.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        """Apart from those that an error on the same lines says again."""
        errors = [(each.kind, {each.place, each.other_place}) for each in self.errors if each.kind != "host"]
        found = (each for each in self.found.values() if each.severity == "warning")
        return [each for each in found if (each.kind, {each.place, each.other_place}) not in errors]

    def add(self, finding: Finding) -> None:
        places = frozenset((finding.place, finding.other_place))
        key = finding.kind, finding.severity, finding.message if finding.kind == "host" else places
        first = self.found.setdefault(key, finding)
        self.found[key] = replace(first, count=max(first.count, finding.count))

    def fault_in_calls(self, message: str | None, severity: str = "error") -> None:
        if message:
            self.add(Finding("host", severity, message, python_place()))

    def leave_out(self, what: str) -> None:
        if what not in self.not_judged:
            self.not_judged.append(what)
