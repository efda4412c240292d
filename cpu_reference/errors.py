"""The one error that is meant for users, and the look-up that most often raises it."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class CannotRun(Exception):
    """The work cannot be done. The message names the cause and, where there is one, the remedy."""


def choose(kind: str, name: str, table: Mapping[str, T]) -> T:
    """Look up a name that a user typed."""
    if name not in table:
        choices = ", ".join(table) or "(there are none)"
        raise CannotRun(f"unknown {kind} {name!r}; choose from: {choices}{nearest(name, table)}")
    return table[name]


def nearest(wanted: object, names: Iterable[str]) -> str:
    """The end of a message about an unknown name. It is empty if no name is much like it."""
    folded = {name.casefold(): name for name in names}
    matches = get_close_matches(str(wanted).casefold(), folded, n=1, cutoff=0.5)
    return f". The nearest is {folded[matches[0]]!r}" if matches else ""
