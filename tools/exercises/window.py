"""`glports exercise NAME --run`: the student's file in a window. Each save is marked, and then shown."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.context import window
from glports.ports.support.driver import Driver, current_driver
from glports.tools.check.cases import Case
from glports.tools.exercises.answer import Answer
from glports.tools.exercises.catalogue import Exercise
from glports.tools.exercises.marking import Mark, marks
from glports.tools.exercises.starter import starter
from glports.tools.parts.gl_state import draw_state
from glports.tools.run.pictures import SIZE
from glports.tools.run.window.player import Player
from glports.tools.run.window.session import Session
from glports.tools.system.blame import port_errors
from glports.tools.system.contexts import accepted
from glports.tools.system.device import Device
from glports.tools.system.terminal import say


class ExerciseSession(Session):
    """It runs a copy of each save that has been marked. To start again must not load one that has not."""

    def __init__(self, exercise: Exercise, copies: Path, driver: Driver) -> None:
        self.exercise, self.copies = exercise, copies
        self.fresh_state = [(setting, setting.read()) for setting in draw_state(driver.version)]
        first = self.copy_of(starter(exercise).encode())
        first.require_able(driver)
        super().__init__(first.entry, first.shown, exercise.setup.variant, first.overrides, driver)

    def copy_of(self, code: bytes) -> Answer:
        file = Path(mkdtemp(dir=self.copies), self.exercise.source.name)
        file.write_bytes(code)
        return Answer(self.exercise, file)

    @property
    def variants(self) -> list[str]:
        """Another variant might not run the student's code, and would look right whatever that was."""
        return [self.variant]

    def use_code(self, code: bytes) -> None:
        """From the start, since a wrong answer may have ruined the state."""
        answer = self.copy_of(code)
        for setting, value in reversed(self.fresh_state):  # or an earlier answer's blend, say, would stay
            setting.write(value)
        before = self.entry, self.overrides
        try:
            self.entry, self.overrides = answer.entry, answer.overrides
            self.restart()
        except BaseException:
            self.entry, self.overrides = before
            raise


class ExercisePlayer(Player):
    session: ExerciseSession

    def __init__(
        self, handle: Any, session: ExerciseSession, file: Path, marks: Iterator[Mark | CannotRun]
    ) -> None:
        self.file = file
        self.marks = marks
        self.marked: bytes | None = None  # the code that was marked last
        super().__init__(handle, session)

    @property
    def name(self) -> str:
        return f"glports exercise {self.session.exercise.name}"

    def reload_files(self) -> None:
        if self.saved() != self.marked:
            self.check()

    def saved(self) -> bytes | None:
        """Many editors save by replacing the file, so for a moment it may not be there."""
        try:
            return self.file.read_bytes()
        except OSError:
            return self.marked

    def check(self, case: Case | None = None) -> None:
        self.marked = self.saved()
        self.messages.failure = self.messages.success = ""
        self.messages.errors.clear()
        self.tell(f"marking {self.file}")
        self.draw()  # the window stands still until that is done
        mark = next(self.marks)
        if self.saved() != self.marked:  # it has been saved again, so the mark may be of either save
            return
        if isinstance(mark, CannotRun):
            self.keep_last(str(mark))
        elif not mark.can_be_shown:
            self.keep_last(f"Not yet. {mark.feedback}")
        elif error := self.attempt(self.session.use_code, self.marked):
            self.keep_last(error)
        else:
            self.paused = False
            self.messages.failure = "" if mark.is_right else f"Not yet. {mark.feedback}"
            self.messages.success = f"Right. {mark.feedback}" if mark.is_right else ""
            self.tell(self.messages.failure or self.messages.success)

    def attempt(self, act: Callable[..., object], *arguments: Any) -> str | None:
        """An exception in the student's Python is told too."""
        return super().attempt(port_errors()(act), *arguments)

    def draw_picture(self) -> None:
        """A wrong answer may fail later than any step that was marked."""
        if error := self.attempt(super().draw_picture):
            copy = self.session.entry.path
            self.session.use_code(starter(self.session.exercise).encode())
            self.keep_last(error if self.session.exercise.slot else error.replace(str(copy), str(self.file)))

    def keep_last(self, why: str) -> None:
        self.messages.success = ""
        self.messages.failure = f"This save cannot be run, so the picture is not from it. {why}"
        self.tell(self.messages.failure)


def run_exercise(exercise: Exercise, file: Path, device: Device) -> None:
    """It opens on the starter, which is known to be safe, so that it opens even if the file is broken."""
    with (
        window(SIZE, "glports") as handle,
        accepted(driver := current_driver(), device),
        closing(marks(exercise, file, device, draws=False)) as marked,
        TemporaryDirectory() as folder,
    ):
        session = ExerciseSession(exercise, Path(folder), driver)
        say(f"{exercise.name} on {driver}. Edit {file}, and save it")
        ExercisePlayer(handle, session, file, marked).play(math.inf, lambda: None)
        session.port.close()
