"""Every output is tried before the work, so that a mistyped path costs no run."""

import os
from argparse import Namespace

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.output import require_writable
from glports.cpu_reference.files.sequences import frame_of, is_frame_of

FILES = ("save", "screenshot", "record", "attachments", "report", "out")
FOLDERS = ("pictures", "plots")


def try_outputs(flags: Namespace) -> None:
    taken: dict[str, str] = {}
    for flag in (*FILES, *FOLDERS):
        if not (path := vars(flags).get(flag)):
            continue
        if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise CannotRun(f"--{other} and --{flag} both name {path}; one would be lost")
        if flag == "record" and path.suffix.lower() == ".png":
            if flags.screenshot and is_frame_of(path, flags.screenshot):
                raise CannotRun(f"--screenshot and --record both name {flags.screenshot}; one would be lost")
            path = frame_of(path, 1)
        try:
            require_writable(path / "any.png" if flag in FOLDERS else path)
        except CannotRun as error:
            raise CannotRun(f"--{flag}: {error}") from error
