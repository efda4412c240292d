"""Files in the user's cache folder. A cache must never stop a run, so one that fails is done without."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.output import whole_file

CHECKSUM_SIZE = hashlib.sha256().digest_size


def path_in_cache(folder: str, key: object, suffix: str) -> Path:
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("glports")) / folder / f"{name}{suffix}"


def recalled(path: Path) -> bytes | None:
    """None if it is missing or damaged."""
    try:
        contents = path.read_bytes()
    except OSError:
        return None
    checksum, kept = contents[:CHECKSUM_SIZE], contents[CHECKSUM_SIZE:]
    return kept if hashlib.sha256(kept).digest() == checksum else None


def keep(path: Path, contents: bytes) -> None:
    with suppress(CannotRun), whole_file(path) as stream:
        stream.write(hashlib.sha256(contents).digest() + contents)
