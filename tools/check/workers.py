"""Share the cases of a check among child processes, one a core."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.compiling.cache import has_been_compiled
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import PassByPass
from glports.tools.catalog import find
from glports.tools.catalog.effects import EffectFile
from glports.tools.check.attempt import Attempts, failed
from glports.tools.check.cases import Case, Checked
from glports.tools.check.options import CheckOptions
from glports.tools.system import glslang
from glports.tools.system.blame import port_errors
from glports.tools.system.compiling import unannounced
from glports.tools.system.pool import Died, Task, in_children

MOST_WORKERS = 8  # each takes half a gigabyte


@contextmanager
def checker(ports: list[str], options: CheckOptions, on_step: Callable[[], None]) -> Iterator[Any]:
    """In the child: the function that checks one case."""
    entries = {name: find(name) for name in ports}
    if options.effect:
        EffectFile(options.effect, list(entries.values()), keeps_stock=True).load()
    attempts = Attempts(options, on_step)

    def check(is_rehearsal: bool, port: str, *rest: Any) -> Checked | None:
        case = Case(entries[port], *rest)
        if is_rehearsal:
            compile_twin(case)
            return None
        return replace(attempts.check(case), case=None)  # type: ignore[arg-type]

    with ExitStack() as stack:
        if not options.tells_of_compiling:
            stack.enter_context(unannounced())
        if not options.cpu:
            from glports.tools.system.contexts import chosen_device  # it loads OpenGL

            stack.enter_context(chosen_device(options.device))
        yield check


def compile_twin(case: Case) -> None:
    """Ask the twin for one step and one picture. The driver is given no shader."""
    from glports.tools.check.faults import raster_of  # it loads OpenGL

    state, size = case.scene.state, (8, 8)
    with port_errors():
        if isinstance(expected := case.expect(state), PassByPass):
            seen = state
            for expect in expected.passes.values():  # zeros stand for whatever the earlier passes write
                written = expect(seen).bounded
                seen = {name: np.zeros_like(state["position"]) for name in written} | seen
        # Some pictures are made from what only a driver gives. Any other KeyError comes again in the check.
        with suppress(KeyError):
            case.picture(state, state, Camera(case.scene.view, size), raster_of(size))


def must_compile_sanitizer(options: CheckOptions) -> bool:
    interpreter = "glports.cpu_reference.softgpu.interpreter.main_loop"
    return not options.cpu and bool(glslang.found()) and not has_been_compiled(interpreter)


def in_workers(
    cases: Sequence[Case], options: CheckOptions, is_wanted: Callable[[Case], bool]
) -> Generator[tuple[int, Checked | CannotRun]]:
    """Each case's number and its outcome, as they come."""
    groups = [deque(own) for _, own in groupby(range(len(cases)), lambda number: cases[number].entry)]
    ports = [cases[own[0]].entry.as_typed for own in groups]
    count = min(options.jobs or 1, MOST_WORKERS, (len(cases) + 3) // 4)
    # Compiling the sanitizer is the longest wait of a first run, and every case needs it. So one worker does
    # that while the others rehearse. A rehearsal compiles the twin of a later port.
    rehearsals = groups[1:] if must_compile_sanitizer(options) else []
    rehearsing: dict[int, deque[int]] = {}  # by worker
    queues: list[deque[int]] = [deque() for _ in range(count)]

    def task_of(number: int, is_rehearsal: bool) -> Task:
        case = cases[number]
        arguments = is_rehearsal, case.entry.as_typed, case.variant, case.scene, case.steps, case.is_large
        return (number, is_rehearsal), arguments

    def task_for(worker: int) -> Task | None:
        """A worker keeps to one port for as long as it can, so that no twin is compiled twice."""
        rehearsing.pop(worker, None)
        if rehearsals and worker:
            rehearsing[worker] = rehearsals.pop(0)
            return task_of(rehearsing[worker][0], True)
        while groups or any(queues):
            if not queues[worker] and groups:
                queues[worker] = next((own for own in groups if own not in rehearsing.values()), groups[0])
                groups.remove(queues[worker])
            queue = queues[worker] or max(queues, key=len)
            # One that helps another begins at the far end. It too leaves the large cases for last, since
            # a small one may show that they must be withheld.
            order = queue if queues[worker] else reversed(queue)
            queue.remove(number := min(order, key=lambda each: cases[each].is_large))
            if is_wanted(cases[number]):
                return task_of(number, False)
        return None

    with closing(in_children(partial(checker, ports, options), count, task_for, options.timeout)) as answers:
        for (number, is_rehearsal), answer in answers:
            if is_rehearsal:
                continue
            rehearsals.clear()
            case = cases[number]
            if isinstance(answer, Died):
                yield number, failed(case, answer.blaming(case.entry.path), has_died=True)
            else:
                yield number, answer if isinstance(answer, CannotRun) else replace(answer, case=case)
