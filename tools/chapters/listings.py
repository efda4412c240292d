"""What cog copies into a chapter: lines of the source, the layout of a record, and measured speeds.

Each function prints Markdown, which takes the place of what stood between the page's two markers.
"""

from collections.abc import Iterable, Sequence
from importlib import import_module
from textwrap import dedent

import numpy as np

from glports.cpu_reference.records import offset_of
from glports.cpu_reference.scene import require
from glports.tools.catalog.loading import ROOT

TYPES = {"float32": "float", "uint32": "uint", "uint8": "byte"}


def show(text: str) -> None:
    cog = import_module("cog")  # cog makes this module as it runs, so there is none before that
    cog.outl(f"\n{text}\n")


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show("\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows)))


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def excerpt(text: str, first: str, last: str | None = None, after: str | None = None) -> str:
    """From the line that holds `first`, with the comment above it, to the next line that holds `last`.

    With no `last`, it goes to the end of the function, class or block that the first line opens.
    `first` must be on one line only, unless `after` is, and then it is the next one from there.
    """
    lines = text.splitlines()

    def holding(anchor: str, start: int = 0) -> list[int]:
        found = [number for number in range(start, len(lines)) if anchor in lines[number]]
        require(found, f"no line holds {anchor!r}")
        return found

    place, *others = holding(after or first)
    require(not others, f"more than one line holds {after or first!r}")
    start = end = holding(first, place)[0]
    if last:
        end = holding(last, start)[0]
        for line in lines[end + 1 :]:  # the braces that close what the excerpt has opened
            if line.strip() != "}" or indent_of(line) < indent_of(lines[start]):
                break
            end += 1
    else:
        for line in lines[start + 1 :]:
            depth = indent_of(line) - indent_of(lines[start])
            closes = depth == 0 and line.lstrip().startswith((")", "}"))
            if line and depth <= 0 and not closes:
                break
            end += 1
    while start and lines[start - 1].lstrip().startswith(("# ", "// ")):
        start -= 1
    return dedent("\n".join(lines[start : end + 1])).rstrip()


def listing(path: str, first: str, last: str | None = None, after: str | None = None) -> None:
    """An excerpt of a file. Its language is `py`, because the tests run every `python` block as a program."""
    code = excerpt((ROOT / path).read_text("utf-8"), first, last, after)
    language = "py" if path.endswith(".py") else "glsl"
    show(f"```{language}\n{code}\n```\n<sub>From [{path}](../{path})</sub>")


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
