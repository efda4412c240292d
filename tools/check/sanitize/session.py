"""Sanitize whatever a block of Python does with OpenGL."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from OpenGL import GL

from glports.cpu_reference.records import leaves
from glports.cpu_reference.scene import require
from glports.tools.check.findings import Finding, Report
from glports.tools.check.sanitize import matches
from glports.tools.check.sanitize.memory import words_of_buffer
from glports.tools.check.sanitize.sanitizer import Sanitizer
from glports.tools.check.sanitize.shaders import OPENED
from glports.tools.check.sanitize.simulation import WITH_BOUNDS, Settings
from glports.tools.check.sanitize.textures import await_images, name_of, read_level
from glports.tools.check.watch.bindings import Key
from glports.tools.check.watch.calls import intercepted, unwatched
from glports.tools.check.watch.through_moderngl import moderngl_hooked
from glports.tools.check.watch.unseen import UNSEEN, Counters, counting
from glports.tools.check.watch.watcher import Watcher
from glports.tools.system import glslang
from glports.tools.system.blame import in_one_line

NOTHING = "no dispatch or draw was seen, so nothing was judged. Only PyOpenGL and moderngl are watched"
NOT_SHADERS = (".py", ".pyc", ".kernel", ".spv", ".so", ".png", ".npy", ".npz")


@cache
def note_opened_files() -> None:
    """From now on. A finding can then name the file that a shader's text came from."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and isinstance(arguments[0], str) and arguments[1] in ("r", "rb")
        if is_read and not arguments[0].endswith(NOT_SHADERS) and len(OPENED) < 100_000:
            OPENED[arguments[0]] = None

    sys.addaudithook(on_event)


class Once:
    """A call that is made at most once, and remembers how it went."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.call = call
        self.results: list[Any] = []
        self.failed = False

    def __call__(self) -> Any:
        if not self.results:
            self.failed = True
            self.results.append(self.call())
            self.failed = False
        return self.results[0]


@contextmanager
def sanitizing(
    settings: Settings, after_command: Callable[[Report], None] = lambda report: None
) -> Iterator[Sanitizer]:
    """The program is left as it is: it gets no guard zones, and no error of ours."""
    glslang.require()
    note_opened_files()
    report = Report()
    sanitizer = Sanitizer(report, settings)
    watcher = Watcher(report, sanitizer, strict=False)

    def on_call(name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
        seen = report.seen
        once = Once(call)
        try:
            result = watcher.on_call(name, arguments, once)
        except Exception as error:
            if once.failed:
                raise
            report.leave_out(f"a call of {name}, which could not be followed: {in_one_line(error)}")
            sanitizer.ledger.unset.clear()
            result = once()
        if report.seen > seen:
            after_command(report)
        return result

    with intercepted(on_call), moderngl_hooked(anyway=True):
        yield sanitizer


class Sanitized:
    """What `with sanitize() as run` gives. docs/api.md describes it."""

    def __init__(self, sanitizer: Sanitizer, counters: Counters) -> None:
        self._ledger = sanitizer.ledger
        self._report = sanitizer.report
        self._counters = counters

    @property
    def findings(self) -> list[Finding]:
        """The errors."""
        return self._report.errors

    @property
    def warnings(self) -> list[Finding]:
        return self._report.warnings

    @property
    def not_judged(self) -> list[str]:
        return self._report.not_judged

    @property
    def commands(self) -> int:
        """The dispatches and draws that were run on the CPU."""
        return self._report.commands

    @property
    def compared(self) -> int:
        """The values that were compared with the driver's."""
        return self._report.compared

    def assert_matches(
        self, buffer: object, expected: ArrayLike, rtol: float = 0.0, atol: float = 0.0
    ) -> None:
        """A buffer, given by its GL name or as moderngl's object, must hold this array."""
        __tracebackhide__ = True
        expected = matches.numbers_in(expected)
        with unwatched():
            require(GL.glIsBuffer(name := name_of(buffer)), f"{name} is not the name of a buffer")
            await_images()
            words = words_of_buffer(name)
        known = self._ledger.known_of(Key(name), words)
        got = matches.laid_out(words, known, expected)
        pairs = zip(leaves(got), leaves(expected), strict=True)
        self._require(
            [
                (field, own, wanted, matches.bounds_at(own, words, known))
                for (field, own), (_, wanted) in pairs
            ],
            rtol,
            atol,
        )

    def assert_texture_matches(
        self, texture: object, expected: ArrayLike, rtol: float = 0.0, atol: float = 0.0, level: int = 0
    ) -> None:
        """(height, width[, channels]), bottom row first. For a format like RGBA8, 0 to 1 or else integers."""
        __tracebackhide__ = True
        expected = matches.numbers_in(expected)
        with unwatched():
            await_images()
            texels, own = read_level(name := name_of(texture), level)
        got = own.values(texels)
        if expected.shape not in (got.shape, (*got.shape, 1)):
            raise AssertionError(
                f"the shapes differ: expected has {expected.shape}, and the texture has {got.shape}"
            )
        known = (
            self._ledger.known_of(Key(name, True, level), got.reshape(-1).view(np.uint32))
            .reshape(got.shape)
            .copy()
        )
        if own.normalised and expected.dtype.kind in "iu":  # it was rounded to a step, as the texels were
            scale = np.iinfo(own.stored).max
            got = texels.astype(np.float32)
            known["radius"] = np.where(known["radius"], np.floor(known["radius"] * scale + 0.5), 0)
        self._require([("", got, expected.reshape(got.shape), known)], rtol, atol)

    def _require(
        self, arrays: list[tuple[str, np.ndarray, np.ndarray, np.ndarray]], rtol: float, atol: float
    ) -> None:
        __tracebackhide__ = True
        matches.require_tolerances(rtol, atol)
        self._require_all_seen()
        if not self.commands:
            raise AssertionError(f"no command was judged: {'; '.join(self.not_judged)}")
        if not sum(got.size for _, got, _, _ in arrays):
            raise AssertionError("expected is empty, so nothing was compared")
        for name, got, expected, known in arrays:
            match = matches.matched(name, got, expected, known, self._ledger, matches.Tolerance(rtol, atol))
            if match.failure:
                raise AssertionError("\n".join([match.failure, *map(repr, self._report.found.values())]))
            if match.weak:
                self._report.leave_out(
                    f"{match.weak:,} of the {got.size:,} values of an array, which have no useful bound"
                )

    def _require_all_seen(self) -> None:
        __tracebackhide__ = True
        with unwatched(), self._counters.stopped():
            problem = UNSEEN if self._counters.counted else NOTHING * (not self._report.seen)
        if problem:
            self._report.leave_out(problem)
            raise AssertionError(problem)


@contextmanager
def sanitize() -> Iterator[Sanitized]:
    """Run the block's dispatches and draws on the CPU too. It fails at its end if it could not see them."""
    with counting() as counters, sanitizing(WITH_BOUNDS) as sanitizer:
        run = Sanitized(sanitizer, counters)
        yield run
        run._require_all_seen()
