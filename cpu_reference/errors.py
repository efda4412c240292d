"""The one error that is meant for users, and the look-up that most often raises it."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class CannotRun(Exception):
    """The work cannot be done. The message names the cause and, where there is one, the remedy."""


def choose(kind: str, name: str, table: Mapping[str, T]) -> T:
    """Look up a name that a user typed."""
    if name not in table:
        raise CannotRun(f"unknown {kind} {name!r}; choose from: {', '.join(table) or '(there are none)'}")
    return table[name]
