"""What a watcher keeps about one context, and the checks that each of its calls gets, whatever its family."""

from collections.abc import Callable
from dataclasses import dataclass

from glports.tools.sanitizer.command_run import CommandRun
from glports.tools.sanitizer.findings import Violation
from glports.tools.sanitizer.hazards.captures import Captures
from glports.tools.sanitizer.hazards.errors import Refusals
from glports.tools.sanitizer.hazards.leaks import PILE_FAMILIES
from glports.tools.sanitizer.hazards.objects import ObjectStates
from glports.tools.sanitizer.hazards.overruns import note_client_array, overruns_of, padded_copies
from glports.tools.sanitizer.hazards.window import WindowFills
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.hooks import Call
from glports.tools.sanitizer.snapshot.immediate import Immediate


@dataclass
class ContextState:
    """What one watcher keeps about one context."""

    context: Context
    objects: ObjectStates  # of its share group
    checks_calls: bool  # as Policy.watches_every_call
    condition: tuple[int, int] | None = None  # the query and the mode of conditional rendering
    begun: CommandRun | None = None  # the draw between glBegin and glEnd
    immediate: Immediate | None = None  # gathers the vertices of that draw, if it has a snapshot
    last_draw: tuple[object, ...] = ()  # empty unless the last call was a draw that wrote only to attachments
    repeats: int = 0

    def __post_init__(self) -> None:
        self.captures = Captures(self.context)
        self.window = WindowFills(self.context, self.objects.fills)
        self.refusals = Refusals(self.context)
        self.context.client_arrays.clear()  # they may have been replaced while nothing was watching

    def check(self, call: Call, send: Callable[[Call], None]) -> list[Violation]:
        """Send a call on its way, and return what is wrong with it. A frame may have thousands of calls."""
        if self.checks_calls and (overruns := overruns_of(call)):
            with padded_copies(call, overruns) as violations:
                send(call)
            return [] if call.errors else violations
        send(call)
        if call.errors or not self.checks_calls:
            return []
        if call.has("pointer"):
            note_client_array(call)
        return list(self.objects.piles.note(call)) if call.family in PILE_FAMILIES else []

    def forward(self, call: Call) -> None:
        """Forward a call that the CPU does not run, and note its GL error if it raises one."""
        call.forward_and_take_errors()
        self.note_refusal(call)

    def note_refusal(self, call: Call) -> None:
        if call.errors and self.checks_calls:
            self.refusals.note(call)
