"""An explanation as text, and as JSON."""

import linecache
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from glports.tools.sanitizer.explain.explanation import (
    Cause,
    DrawSummary,
    Explanation,
    Modification,
    PixelHistory,
    Rejection,
)
from glports.tools.sanitizer.findings import Report
from glports.tools.sanitizer.intercept.places import Place

MOST_ROWS = 20
NO_CAUSE = "glports does not know why."


def relative_place(place: Place, beside: Place) -> str:
    """Name a place for a message about another, and leave out its file if they share it."""
    return f"line {place.line}" if place.file == beside.file else str(place)


def count_text(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def vector_text(numbers: Iterable[float], form: str = "g") -> str:
    return f"({', '.join(format(each, form) for each in numbers)})"


def colour_text(colour: Sequence[float] | None) -> str:
    return "what was there" if colour is None else vector_text(colour, ".3g")


def headline_of(explanation: Explanation) -> str:
    if explanation.is_blank is None:
        return "There is no picture."
    shows = f"shows something, in {count_text(explanation.pixels, 'pixel')}"
    return f"The picture {'is blank' if explanation.is_blank else shows}."


def merge_repeats(draws: list[DrawSummary]) -> list[tuple[DrawSummary, int]]:
    """Add up the draws of one line that fare alike. Return each sum, and how many draws are in it."""
    groups: dict[object, list[DrawSummary]] = {}
    for draw in draws:
        key = draw.place, draw.target, draw.reason, *(each.singular for each in draw.stages)
        groups.setdefault(key, []).append(draw)
    merged = []
    for group in groups.values():
        columns = zip(*(each.stages for each in group), strict=True)
        stages = [column[0]._replace(number=sum(each.number for each in column)) for column in columns]
        pixels = sum(each.pixels for each in group)
        merged.append((replace(group[0], stages=stages, pixels=pixels), len(group)))
    return merged


def remarks_on(draw: DrawSummary, times: int) -> str:
    sources = " and ".join(relative_place(each, draw.place) for each in dict.fromkeys(draw.sources))
    repeats = f"in {times:,} draws" if times > 1 else ""
    return "; ".join(filter(None, (repeats, sources and f"reading what {sources} drew", draw.reason)))


def table_lines(rows: list[tuple[DrawSummary, int]]) -> Iterator[str]:
    """Yield the table of draws. If it is too long, the lost draws are the ones that stay."""
    kept = sorted(rows, key=lambda each: not each[0].reason)[:MOST_ROWS]
    place_width = max((len(str(draw.place)) for draw, _ in kept), default=0)
    target_width = max((len(draw.target) for draw, _ in kept), default=0)
    for draw, times in (each for each in rows if each in kept):
        stages = " -> ".join(f"{each.number:,} {each.label}" for each in draw.stages)
        text = "; ".join(filter(None, (stages, remarks_on(draw, times))))
        yield f"  {draw.place!s:{place_width}}  {draw.target:{target_width}}  {text}"
    if len(rows) > len(kept):
        yield f"  … and {len(rows) - len(kept):,} more lines, which --json and --report give"


def cause_lines(cause: Cause) -> Iterator[str]:
    place = cause.place
    yield ": ".join(filter(None, (str(place), cause.kind, cause.message)))
    linecache.checkcache(place.file)
    if source := (place.quotation or linecache.getline(place.file, place.line or 0)).strip():
        yield f"{place.line:>6} | {source}"
    if cause.cure:
        yield f"    {cause.cure}"
    yield from (f"    {each}" for each in cause.spellings)


def modification_text(entry: Modification) -> str:
    what: str = entry.kind if entry.primitive is None else f"a fragment of primitive {entry.primitive}"
    if entry.colour:
        what += f", coloured {colour_text(entry.colour)}"
    if entry.held_depth is not None:
        what += f", at depth {entry.depth:.6g} against {entry.held_depth:.6g}"
    if entry.stopped_by in (Rejection.CLIPPED, Rejection.DISCARDED):
        return f"{what}: {entry.stopped_by}"
    if entry.stopped_by:
        return f"{what}: stopped by the {entry.stopped_by}"
    return f"{what}: {colour_text(entry.before)} -> {colour_text(entry.after)}"


def history_lines(history: PixelHistory) -> Iterator[str]:
    yield f"The history of pixel {history.pixel}, counted from the bottom left corner:"
    yield from (f"  {each.place}  {modification_text(each)}" for each in history.modifications)
    yield f"  The driver has {colour_text(history.driver_colour)} there."
    if history.trace:
        yield from ("", "The fragment that is visible:", *history.trace)


def lines_of(explanation: Explanation, report: Report) -> Iterator[str]:
    draws = count_text(len(explanation.draws), "draw") + (":" if explanation.draws else ".")
    seen = f"It is {explanation.picture}, after" if explanation.picture else "The program got as far as"
    yield f"{headline_of(explanation)} {seen} {draws}"
    yield from table_lines(merge_repeats(explanation.draws))
    for cause in explanation.causes:
        yield from ("", *cause_lines(cause))
    if lost := explanation.lost:
        yield from ("", *cause_lines(lost._replace(message=f"{lost.message} {NO_CAUSE}")))
    if explanation.history:
        yield from ("", *history_lines(explanation.history))
    if findings := report.errors + report.warnings:
        yield from ("", f"The sanitizer has {count_text(len(findings), 'finding')}:", *map(repr, findings))
    yield from (f"not run: {what}" for what in report.not_run)


def place_as_json(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line}


def json_safe(value: Any) -> Any:
    """Make a value fit for JSON, which has no NaN and no infinity."""
    if isinstance(value, tuple):
        return [*map(json_safe, value)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def history_as_json(history: PixelHistory) -> dict[str, Any]:
    entries = []
    for each in history.modifications:
        fields = {name: json_safe(value) for name, value in each._asdict().items() if name != "place"}
        entries.append(place_as_json(each.place) | fields)
    return {
        "x": history.pixel[0],
        "y": history.pixel[1],
        "origin": "bottom left",
        "history": entries,
        "colour": entries[-1]["after"] if entries else json_safe(history.driver_colour),
        "driver": json_safe(history.driver_colour),
        "trace": history.trace,
    }


def cause_as_json(cause: Cause) -> dict[str, Any]:
    message = f"{cause.message} {cause.cure}".strip()
    fields = {"cause": cause.kind, **place_as_json(cause.place), "message": message, "pixels": cause.pixels}
    return fields | {"spellings": cause.spellings}


def draw_as_json(draw: DrawSummary) -> dict[str, Any]:
    funnel = {each.label: each.number for each in draw.stages}
    fields = {"target": draw.target, "funnel": funnel, "pixels": draw.pixels, "reason": draw.reason or None}
    return place_as_json(draw.place) | fields


def as_json(explanation: Explanation, report: Report) -> dict[str, Any]:
    lost = explanation.lost
    return {
        "blank": explanation.is_blank,
        "causes": [*map(cause_as_json, explanation.causes)],
        "lost": lost and place_as_json(lost.place) | {"message": f"{lost.message} {NO_CAUSE}"},
        "draws": [*map(draw_as_json, explanation.draws)],
        "pixel": explanation.history and history_as_json(explanation.history),
        "findings": [each.as_json() for each in report.errors + report.warnings],
        "not_run": report.not_run,
    }
