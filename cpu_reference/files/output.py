"""Output files are written whole or not at all."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from glports.cpu_reference.errors import CannotRun

UNFINISHED: set[Path] = set()  # being written now. A process that must end at once can still remove these


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and move into place only if the block ends without an error."""
    with failures_of(path):
        target = Path(os.path.realpath(path))  # a symbolic link stays, and what it points to is replaced
        with partial_file(target) as partial:
            with partial.open("xb") as stream:
                yield stream
            with suppress(OSError):  # there may be no old file, and some file systems have no modes
                shutil.copymode(target, partial)
            partial.replace(target)


def require_writable(path: Path) -> None:
    """Find out now whether `whole_file` will be able to start, and leave nothing behind."""
    with failures_of(path):
        target = Path(os.path.realpath(path))
        missing = [folder for folder in target.parents if not folder.exists()]
        try:
            with partial_file(target) as partial:
                partial.write_bytes(b"\0")  # a full disk would still take an empty file
        finally:
            for folder in missing:
                with suppress(OSError):
                    folder.rmdir()


@contextmanager
def failures_of(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotRun(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def partial_file(target: Path) -> Iterator[Path]:
    """A free name beside the target. Whatever has that name when the block ends is removed."""
    with suppress(FileExistsError):  # a file is in the folder's place, which the next line says better
        target.parent.mkdir(parents=True, exist_ok=True)
    require_replaceable(target)
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    UNFINISHED.add(partial)
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)
        UNFINISHED.discard(partial)


def require_replaceable(target: Path) -> None:
    """Moving a file into place asks only the folder's leave, so the file's own is asked here."""
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        raise OSError("it is not an ordinary file")
    if not (mode & 0o222 and os.access(target, os.W_OK)):  # the system would let root write to anything
        raise OSError("it is read-only")
