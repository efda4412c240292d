"""Results go to standard output. Notes and progress go to standard error, so that JSON stands alone.

Names from users' files pass through here, so control characters are spelt out and never reach the terminal.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, Task, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from glports.cpu_reference.files.names import printable

LAYOUT = "\n\t"  # the control characters that a message of several lines may use


class PlainConsole(Console):
    """Every string that is printed, in a table or not, is made into text here."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text, keep=LAYOUT), **options)


class Description(TextColumn):
    """A progress bar makes its own text."""

    def render(self, task: Task) -> Text:
        return Text(printable(task.description))


def console(stderr: bool = False) -> Console:
    """No markup, so a file named [red].glb stays text. Piped output is not squeezed to 80 columns."""
    made = PlainConsole(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 200
    return made


def say(text: str) -> None:
    console(stderr=True).print(text, soft_wrap=True)


@cache
def say_once(text: str) -> None:
    """A note of one line."""
    say(printable(text))


def show(text: str = "") -> None:
    console().print(text, soft_wrap=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def table(words: list[str], numbers: list[str], after: str = "") -> Table:
    columns = [Column(name, overflow="fold") for name in words]
    columns += [Column(name, justify="right", overflow="fold") for name in numbers]
    return Table(*columns, Column(after), box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)


def progress() -> Progress:
    """Shown only on a terminal, and gone when the work is done."""
    errors = console(stderr=True)
    columns = Description(""), BarColumn(), MofNCompleteColumn()
    return Progress(
        *columns, TimeElapsedColumn(), console=errors, transient=True, disable=not errors.is_terminal
    )


@contextmanager
def out_of_the_way(bar: Progress) -> Iterator[None]:
    """The bar would draw over a line on standard output."""
    bar.live.stop()
    yield
    bar.start()
