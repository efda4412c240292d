"""What the sanitizer has found in a program, and what it has left out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from traceback import format_exception
from typing import Any, NamedTuple

from glports.cpu_reference.softgpu.program import Stage, Unsupported
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.settings import Policy
from glports.tools.sanitizer.spellings import spelt_for

NOTHING_SEEN = (
    "no dispatch or draw was seen, so nothing was judged. Calls that are made from C cannot be seen"
)
UNSEEN_WORK = (
    "work that the driver's counters show, and whose calls could not be seen. "
    "It may come from a library written in C"
)
UNCOUNTED_WORK = (
    "whatever was drawn from C. Such calls cannot be seen, and the driver's counters could not be asked"
)
WITHHELD = ". The command was withheld from the driver"  # ends the message of the finding that is the reason
JSON_FIELDS = ("kind", "severity", "file", "line", "other_line", "invocation", "count", "message")


def describe_failure(error: BaseException) -> str:
    """Say why work was not run. Any exception but Unsupported is our own bug, so it keeps its traceback."""
    heading = "an internal error in glports, and no fault of the program's. Please report it, with this:"
    return str(error) if isinstance(error, Unsupported) else f"{heading}\n{''.join(format_exception(error))}"


class Label(StrEnum):
    """An enum that prints as a plain string, since the API gives its members to users as strings."""

    __repr__ = str.__repr__


class FindingKind(Label):
    """The kinds of fault, which docs/sanitizer.md describes."""

    RACE = auto()
    BARRIER = auto()
    UNINITIALISED = auto()
    OUT_OF_RANGE = auto()
    UNDEFINED = auto()
    NOT_FINITE = auto()
    ENDLESS_LOOP = auto()
    HOST = auto()  # a misuse of the GL API, and no fault within a shader
    DISAGREES = auto()


class Severity(Label):
    ERROR = auto()
    WARNING = auto()
    ERROR_IF_STRICT = auto()  # only of a Violation. Under a policy that is not strict, it is a warning


class Danger(Enum):
    """How a command could hang or reset a GPU. If it has several, the first in this list is named."""

    UNKNOWN_COUNT = "a count that may be anything"
    DIVERGENT_BARRIER = "a divergent barrier"
    DEADLOCK = "a wait on an atomic"
    OUT_OF_RANGE = "an access out of range"
    ENDLESS_LOOP = "an endless loop"
    UNKNOWN_INDEX = "an index or a condition that may be anything"
    TOO_MANY_GROUPS = "too many work groups"


class Violation(NamedTuple):
    """A fault that shows in GL's state or in the order of the calls. The report makes a Finding of it."""

    message: str
    kind: FindingKind = FindingKind.HOST
    severity: Severity = Severity.ERROR
    place: Place | None = None  # if another line than the call's is to blame
    danger: Danger | None = None
    raises_gl_error: bool = False  # so the driver's error needs no finding of its own
    cure: str = ""
    other_place: Place | None = None
    subject: str = ""  # see Finding


@dataclass(frozen=True)
class Finding:
    """One fault. It stands for all the invocations that share its kind and its lines."""

    kind: FindingKind
    severity: Severity
    message: str
    place: Place
    other_place: Place | None = None  # the second access of a race, or where a bad value came from
    invocation: tuple[int, int, int] | None = None  # the first that had it
    count: int = 1  # of invocations, or of pixels
    command: Place | None = None  # the Python line of the dispatch or the draw
    cure: str = ""
    stage: str = ""  # such as "fragment"
    subject: str = ""  # of a host finding whose message has numbers that vary: the part that stays the same

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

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
    def fault_site(self) -> tuple[FindingKind, frozenset[Place | None]]:
        return self.kind, frozenset((self.place, self.other_place))

    @property
    def spellings(self) -> list[str]:
        # The rest of a message may quote the faulty call, which must not be offered as code to type.
        return spelt_for((self.command or self.place).library, self.cure, self.subject or self.message)

    @property
    def brief(self) -> str:
        return self.message if self.kind is FindingKind.HOST else f"{self.place}: {self.kind}: {self.message}"

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in JSON_FIELDS} | {
            "other_file": self.other_place and self.other_place.file,
            "cure": self.cure,
            "spellings": self.spellings,
            "stage": self.stage or None,
            "command": self.command and str(self.command),
        }

    def quoted_lines(self) -> Iterator[str]:
        """Yield the lines of source that it names, each after its number."""
        for place in sorted({each for each in (self.place, self.other_place) if each and each.text}):
            elsewhere = "" if place.file == self.file else f"    ({place.file})"
            yield f"{place.line:>6} | {place.quotation}{elsewhere}"

    def __repr__(self) -> str:
        lines = [f"{self.place}: {self.severity}: {self.kind}: {self.message}", *self.quoted_lines()]
        if self.invocation:
            is_pixel = self.stage == str(Stage.FRAGMENT)
            first = f"at pixel {self.invocation[:2]}" if is_pixel else f"in invocation {self.invocation}"
            others = f" and {self.count - 1:,} more" if self.count > 1 else ""
            lines.append(f"    {first}{others}, of the command at {self.command}")
        if self.cure:
            lines.append(f"    the usual cure: {self.cure}")
        return "\n    ".join(["\n".join(lines), *self.spellings])


@dataclass
class Report:
    """All that the sanitizer has found.

    Each method that adds to it passes itself and its arguments to `on_change`, for a parent to repeat.
    """

    found: dict[object, Finding] = field(default_factory=dict)
    not_run: list[str] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)  # values that ran, and could not be compared
    withheld: list[str] = field(default_factory=list)  # the commands that the driver was not given, and why
    disputed: list[Finding] = field(default_factory=list)  # disagreements that a twin has yet to settle
    sampled: dict[str, float] = field(default_factory=dict)  # by command: the smallest fraction that was run
    seen: int = 0  # dispatches and draws
    commands: int = 0  # those of them that were run on the CPU
    compared: int = 0  # how many values were compared with the driver's
    trace: list[str] = field(default_factory=list)
    on_change: Callable[..., None] = lambda *change: None
    on_progress: Callable[[Place, float], None] = lambda command, share: None  # during a run on the CPU

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.found.values() if each.is_error]

    @property
    def warnings(self) -> list[Finding]:
        """The warnings, apart from those that an error on the same lines says again."""
        repeated = {each.fault_site for each in self.errors if each.kind is not FindingKind.HOST}
        # A command that has used unset data passes it on, so a warning that this is read back adds nothing.
        spoilt = {(each.kind, each.command) for each in self.errors if each.kind is FindingKind.UNINITIALISED}
        warnings = (each for each in self.found.values() if not each.is_error)
        return [
            each
            for each in warnings
            if not (each.fault_site in repeated or (each.kind, each.place) in spoilt)
        ]

    def add(self, finding: Finding) -> bool:
        """Add a finding, and return whether it is new."""
        # One line of Python can have several faults, and only their messages name the objects that differ.
        subject = finding.place, finding.subject or finding.message
        key = finding.severity, (subject if finding.kind is FindingKind.HOST else finding.fault_site)
        first = self.found.get(key)
        if not first or finding.count > first.count:
            self.found[key] = replace(first or finding, count=finding.count)
            self.on_change(Report.add, finding)
        return not first

    def add_violations(self, violations: Iterable[Violation], call: Place, policy: Policy) -> None:
        strict = Severity.ERROR if policy.is_strict else Severity.WARNING
        for each in violations:
            severity = strict if each.severity is Severity.ERROR_IF_STRICT else each.severity
            message = each.message + (WITHHELD if each.danger else "")
            finding = Finding(each.kind, severity, message, each.place or call, each.other_place)
            self.add(replace(finding, command=call, cure=each.cure, subject=each.subject))

    def could_not_run(self, what: str) -> None:
        if what not in self.not_run:
            self.not_run.append(what)
        self.on_change(Report.could_not_run, what)  # each time, since it also ends the command under way

    def could_not_count(self) -> None:
        """Note that a process may have drawn from C. That stands only while no command has been seen."""
        if not (self.seen or UNCOUNTED_WORK in self.not_run):
            self.not_run.append(UNCOUNTED_WORK)
        self.on_change(Report.could_not_count)

    def could_not_judge(self, what: str) -> None:
        self._list_once(what, self.not_judged, Report.could_not_judge)

    def note_withheld(self, what: str) -> None:
        self._list_once(what, self.withheld, Report.note_withheld)

    def _list_once(self, what: str, entries: list[str], change: Callable[..., None]) -> None:
        if what not in entries:
            entries.append(what)
            self.on_change(change, what)

    def took_a_sample(self, what: str, share: float) -> None:
        self.sampled[what] = min(share, self.sampled.get(what, 1))
        self.on_change(Report.took_a_sample, what, share)

    def add_counts(self, seen: int = 0, commands: int = 0, compared: int = 0) -> None:
        if seen and UNCOUNTED_WORK in self.not_run:
            self.not_run.remove(UNCOUNTED_WORK)
        self.seen += seen
        self.commands += commands
        self.compared += compared
        self.on_change(Report.add_counts, seen, commands, compared)

    def add_trace(self, lines: list[str]) -> None:
        self.trace += lines
        self.on_change(Report.add_trace, lines)
