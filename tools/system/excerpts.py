"""Find lines of source by their words, for a chapter's listing or an exercise's gap."""

from textwrap import dedent

from glports.cpu_reference.scene import require


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def span(lines: list[str], first: str, last: str | None = None, after: str | None = None) -> slice:
    """From the line that holds `first`, with the comment above it, to the next line that holds `last`.

    With no `last`, it goes to the end of the function, class or block that the first line opens.
    `first` must be on one line only, unless `after` is, and then it is the next one from there.
    """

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
    return slice(start, end + 1)


def excerpt(text: str, first: str, last: str | None = None, after: str | None = None) -> str:
    lines = text.splitlines()
    return dedent("\n".join(lines[span(lines, first, last, after)])).rstrip()
