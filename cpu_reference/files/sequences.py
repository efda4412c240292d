"""A sequence of files, named as ffmpeg and compositors name one: f%04d.png."""

import re
from pathlib import Path

FRAME_NUMBER = re.compile(r"%(?:0[1-9])?d")


def frame_of(pattern: Path, number: int) -> Path:
    return pattern.with_name(FRAME_NUMBER.sub(lambda found: found[0] % number, pattern.name))


def is_frame_of(pattern: Path, path: Path) -> bool:
    before, after = map(re.escape, FRAME_NUMBER.split(pattern.name))
    found = re.fullmatch(rf"{before}(\d+){after}", path.name)
    return bool(found) and frame_of(pattern, int(found[1] if found else 0)).resolve() == path.resolve()
