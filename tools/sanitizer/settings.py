"""How much of a program the sanitizer is to run, and how strict it is to be."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """What the sanitizer does with what it finds. The defaults suit a user's program, which is to run on."""

    is_strict: bool = False  # a violation whose severity is ERROR_IF_STRICT is an error, and not a warning
    trusts_readbacks: bool = True  # reading a result back waits for the GPU, so it can stand in for a fence
    traces_mapped_writes: bool = True  # follow Python line by line, to name the one that wrote to a mapping
    detects_unseen_work: bool = True  # ask the driver's counters whether a shader ran with no call seen
    watches_every_call: bool = True  # for GL errors, overruns of the host's arrays, and objects that pile up
    uses_guard_zones: bool = False  # around the storage buffers of a command that the CPU has not run in full
    samples_repeated_draws: bool = False  # run only the first few of a series that differs only in uniforms
    defers_disagreements: bool = False  # list them in `Report.disputed`, for the caller to settle
    stops_after_withholding: bool = False  # once a command has been withheld, withhold all later ones
    withholds_unproven: bool = False  # send only what the CPU has run in full, and nothing after an error


@dataclass(frozen=True)
class Settings:
    """A budget counts instructions times lanes, which take about a nanosecond each."""

    policy: Policy = Policy()
    runs_shaders: bool = True  # or else only the calls are watched
    budget: float = math.inf  # a command with more work than this is sampled
    loop_budget: int | None = None  # a loop with more is taken to be endless. None is the interpreter's limit
    threads: int | None = None  # None is one for each core
    skip: int = 0  # the first commands, which are left to the driver alone
    invocation: tuple[int, int, int] | None = None  # to trace
    pixel: tuple[int, int] | None = None  # to trace
    variables: tuple[str, ...] = ()  # that a trace is cut to

    @property
    def traced(self) -> tuple[str, ...] | None:
        """The variables to trace, where an empty tuple means all. None if there is to be no trace."""
        return self.variables if self.invocation or self.pixel else None
