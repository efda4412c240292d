"""What cog copies into a chapter: lines of the source, the layout of a record, and measured speeds.

Each function prints Markdown, which takes the place of what stood between the page's two markers.
"""

from collections.abc import Iterable, Sequence
from importlib import import_module

import numpy as np

from glports.cpu_reference.records import offset_of
from glports.tools.catalog.loading import ROOT
from glports.tools.exercises.catalogue import exercises
from glports.tools.exercises.starter import answers, comment
from glports.tools.system.excerpts import excerpt

TYPES = {"float32": "float", "uint32": "uint", "uint8": "byte"}


def show(text: str) -> None:
    cog = import_module("cog")  # cog makes this module as it runs, so there is none before that
    cog.outl(f"\n{text}\n")


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show("\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows)))


def quoted(path: str, code: str) -> str:
    """Python's language is `py`, because the tests run every `python` block as a program."""
    language = "py" if path.endswith(".py") else "glsl"
    return f"```{language}\n{code}\n```\n<sub>From [{path}](../{path})</sub>"


def whole(path: str) -> None:
    show(quoted(path, (ROOT / path).read_text("utf-8").rstrip()))


def exercise(name: str, shows_answer: bool = True) -> None:
    """The place in a chapter at which the reader is to write this. The answer is folded away."""
    it = exercises()[name]
    call = f"> **Your turn.** {it.title}, in {it.language}: `glports exercise {name}`"
    answer = quoted(it.source.relative_to(ROOT).as_posix(), f"\n\n{comment(it, '...')}\n\n".join(answers(it)))
    show(
        f"{call}\n\n<details><summary>The answer</summary>\n\n{answer}\n\n</details>"
        if shows_answer
        else call
    )


def course() -> None:
    rows = [
        (
            f"[{each.chapter.title()}]({each.chapter}.md)",
            f"`{name}`",
            each.title,
            each.language,
            each.setup.opengl,
        )
        for name, each in exercises().items()
    ]
    table(["Chapter", "Exercise", "You will", "In", "OpenGL"], rows)


def listing(path: str, first: str, last: str | None = None, after: str | None = None) -> None:
    show(quoted(path, excerpt((ROOT / path).read_text("utf-8"), first, last, after)))


def layout(port: str, name: str) -> None:
    """A diagram of the bytes of a record type that a port has under this name."""
    record: np.dtype = getattr(import_module(f"glports.ports.{port}"), name)
    cells = []
    end = 0
    for field in record.names or ():
        if field.startswith("pad"):
            continue
        if end < offset_of(record, field):
            cells.append((end, "gap", ""))
        count = int(np.prod(record[field].shape))
        kind = TYPES[record[field].base.name]
        cells.append((offset_of(record, field), field, kind if count == 1 else f"{count} {kind}s"))
        end = offset_of(record, field) + record[field].itemsize
    if end < record.itemsize:
        cells.append((end, "gap", ""))

    offsets, fields, kinds = "byte ", "     ", "     "
    for offset, field, kind in cells:
        width = max(len(field), len(kind))
        offsets += f"{offset:<{width + 3}}"
        fields += f"| {field:<{width}} "
        kinds += f"| {kind:<{width}} "
    show(f"```text\n{offsets}{record.itemsize}\n{fields}|\n{kinds}|\n```")


def speeds(*benchmarks: str) -> None:
    """These rows of docs/speed.md, which is the one place where a measured figure is typed."""
    lines = (ROOT / "docs/speed.md").read_text("utf-8").splitlines()
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| `")]
    measured = {row[0]: row for row in rows}
    table(
        ["Times compared", "Ratio", "To measure it"],
        [(measured[name][1], measured[name][4], f"`glports bench {name}`") for name in benchmarks],
    )
