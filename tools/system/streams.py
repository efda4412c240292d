"""Keep standard output for data that a program reads. A driver may print to it from C at any time."""

import os
import sys
from typing import TextIO


def private_output() -> TextIO:
    """Return a stream on the standard output that this process was given.

    Whatever else the process or its children print there goes to standard error from now on. That is never
    undone, since C holds text back until the process ends.
    """
    sys.stdout.flush()
    own = os.dup(1)
    os.dup2(2, 1)
    return os.fdopen(own, "w", buffering=1, encoding="utf-8")
