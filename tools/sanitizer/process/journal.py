"""The files that a parent and its watched processes share: the options, and a journal from each process."""

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from glports.tools.sanitizer.settings import Settings

BOOTSTRAP = Path(__file__).with_name("bootstrap")
FOLDER_VARIABLE = "GLPORTS_WATCH"  # in the environment, it names the folder of these files
OPTIONS, UNFOLLOWED, BEGUN = "options", "unfollowed", "begun"


@dataclass(frozen=True)
class ChildOptions:
    settings: Settings = field(default_factory=Settings)
    commands: int | None = None  # after which the program is stopped
    script: str = ""  # as the command line gave it
    # Each process calls attach(watcher, module_options, send, stop) of the module that has this name.
    module: str = ""
    module_options: Any = None


class Message(Enum):
    """What a record can begin with, apart from a method of Report that the parent is to call."""

    FOLLOWED = auto()  # the first record of each process, so that every one has a journal
    PROGRESS = auto()  # the command under way, and the share of it that is done
    COMPILING = auto()
    FAILED = auto()  # how the program failed
    STOPPED = auto()
    MODULE_RESULT = auto()  # a value from the options' module


def is_first(folder: Path) -> bool:
    """Tell the program's own process from its children. Each process may ask once.

    Its parent is no guide: on Windows, a virtual environment's python.exe stands between the two.
    """
    try:
        (folder / BEGUN).touch(exist_ok=False)
    except OSError:
        return False
    return True


def path_of(folder: Path, process: int) -> Path:
    return folder / f"{process}.journal"


def write(folder: Path, *record: Any) -> None:
    """Write one record: a Message or a method of Report, and its arguments.

    If nobody is reading any more, the process has been told to end.
    """
    try:
        with path_of(folder, os.getpid()).open("ab") as file:
            file.write(pickle.dumps(record))
    except FileNotFoundError:
        os._exit(0)


class JournalReader:
    """Reads the journals of a folder as they grow."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.offsets: dict[Path, int] = {}

    def new_records(self) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """Yield each record that is new, with the id of its process. A journal's last may be half written."""
        for path in sorted(self.folder.glob("*.journal")):
            with path.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
                file.seek(self.offsets.get(path, 0))
                while True:
                    record = pickle.load(file)
                    self.offsets[path] = file.tell()
                    yield int(path.stem), record
