"""Gather the causes of whatever a frame's picture lacks, and put the likeliest first."""

from collections.abc import Iterator

from glports.tools.sanitizer.explain.analysis import CauseSearch
from glports.tools.sanitizer.explain.buffer_passes import runaways, transposed_before_drawing
from glports.tools.sanitizer.explain.explanation import Cause, CauseKind, ExplainOptions, Explanation
from glports.tools.sanitizer.explain.hypotheses import Hypothesis
from glports.tools.sanitizer.explain.messages import count_text
from glports.tools.sanitizer.explain.overlaps import wrong_overlaps
from glports.tools.sanitizer.explain.pixel_history import pixel_history
from glports.tools.sanitizer.explain.previews import cured_preview, previews_of
from glports.tools.sanitizer.explain.recording.events import CommandEvent, Event
from glports.tools.sanitizer.explain.recording.images import Picture, Presentation
from glports.tools.sanitizer.explain.rerun import Rerun
from glports.tools.sanitizer.explain.suspects import Confidence
from glports.tools.sanitizer.findings import Finding, FindingKind, Report
from glports.tools.sanitizer.intercept.places import Place

# The findings that are blamed on the line where the bad value arose, and not where it was used.
BLAMED_AT_ORIGIN = FindingKind.NOT_FINITE, FindingKind.UNDEFINED, FindingKind.ENDLESS_LOOP


def blame_presentation(picture: Picture) -> Hypothesis:
    """Explain a picture that is blank because the program does not show what it drew."""
    pixels = count_text(picture.image.visible_pixels, "visible pixel")
    if picture.presentation is Presentation.NEVER_SWAPPED:
        message = f"this draw left {pixels} in the window's back buffer, but the buffers were never swapped."
        return Hypothesis([Cause(CauseKind.FRAMEBUFFER, picture.place, message)], Confidence.SURE)
    message = f"the rectangle that is read here, {picture.rectangle}, misses the framebuffer's {pixels}."
    return Hypothesis([Cause(CauseKind.VIEWPORT, picture.place, message)], Confidence.SURE)


def blame_finding(finding: Finding) -> Hypothesis:
    origin = finding.other_place if finding.kind in BLAMED_AT_ORIGIN else None
    message = f"{finding.message}." + (f" The usual cure: {finding.cure}." if finding.cure else "")
    return Hypothesis([Cause(finding.kind, origin or finding.place, message)])


def lines_behind(event: Event) -> Iterator[Place]:
    """Yield an event's line, and those that gave it its data and its state."""
    yield event.place
    yield from (each.place for each in event.state_log.changes.values())
    if isinstance(event, CommandEvent):
        yield from (each.place for each in event.uploads.values())
        yield from event.refused_fills
        programs = {each.name for each in event.programs.values()}
        yield from (
            each.place for each in event.state_log.uniform_writes.values() if each.program in programs
        )


def with_findings(
    found: list[Hypothesis], report: Report, events: list[Event], used: set[Event], picture: Picture
) -> list[Hypothesis]:
    """Put the findings that lie on the picture's way after the proven causes, and before the rest."""
    way = {picture.place, *(place for event in used for place in lines_behind(event))}
    # One line may make many draws, so a fault within a shader goes by the draws that had it.
    commands = [each for each in events if isinstance(each, CommandEvent)]
    is_on_way = {each.fault_site: False for event in commands for each in event.findings}
    is_on_way |= {each.fault_site: True for event in commands if event in used for each in event.findings}
    findings = [
        each for each in report.errors if is_on_way.get(each.fault_site, {each.command, each.place} & way)
    ]
    if not (found or findings or picture.visible_pixels):
        # With no other lead, any finding counts, unless it is of a command that the picture does not need.
        aside = {each.place for each in events} - way
        findings = [each for each in report.errors + report.warnings if each.command not in aside]
    # That a picture in a texture would show proves little, if the call that was to fill it has failed.
    unfilled = {each for each in commands if each.refused_fills & {own.place for own in findings}}
    proven = [
        each
        for each in found
        if each.event not in unfilled
        and each.confidence >= (Confidence.LIKELY if each.changes else Confidence.SURE)
    ]
    explained = {each.event.place for each in proven if each.event}  # their findings say the same again
    findings = [each for each in findings if each.command not in explained]
    findings.sort(key=lambda each: each.kind is FindingKind.DISAGREES)  # the driver is blamed last
    # Where a command has a fault, a guess at what else is wrong with it would only mislead.
    faulty = {each.command for each in findings if each.kind is not FindingKind.DISAGREES}
    rest = [
        each
        for each in found
        if each not in proven
        and not (each.confidence == Confidence.GUESS and each.event and each.event.place in faulty)
    ]
    by_line: dict[object, Hypothesis] = {}  # the findings are listed in full afterwards
    for each in map(blame_finding, findings):
        by_line.setdefault(each.causes[0][:2], each)
    return [*proven, *by_line.values(), *rest]


def find_causes(search: CauseSearch, picture: Picture, used: set[Event]) -> list[Hypothesis]:
    """Return what explains a picture, which comes from the events that are `used`."""
    events, image = search.events, picture.image
    commands = [each for each in events if isinstance(each, CommandEvent) and each in used]
    if any(each.is_withheld or each.has_stale_input for each in commands):
        return list(search.explain_withheld())
    if found := [*runaways(commands), *transposed_before_drawing(commands)]:  # the rest may follow from these
        return found
    if picture.visible_pixels:
        found = [*search.explain_blank_inputs(), *search.find_sure_mistakes(commands)]
        return found or list(wrong_overlaps(events, used))
    if image.visible_pixels or picture.presentation is Presentation.NEVER_SWAPPED:
        found.append(blame_presentation(picture))
    if not image.visible_pixels:
        found += [*wrong_overlaps(events, used), *search.explain_blank(picture.key, image, len(events))]
    return found


def explain_frame(
    events: list[Event], picture: Picture | None, options: ExplainOptions, report: Report
) -> Explanation:
    """List a frame's draws, and find the causes of whatever its picture lacks."""
    search = CauseSearch(events)
    shown = set(search.dependencies(picture.key, len(events))) if picture else set()
    commands = [each for each in events if isinstance(each, CommandEvent)]
    draws = [each for each in commands if each.is_draw and (each.frame == events[-1].frame or each in shown)]
    summaries = {each: each.summary() for each in draws}
    for event, summary in summaries.items():
        writers = (search.writers(key, events.index(event)) for key in event.reads)
        summary.sources = [each[-1].place for each in writers if each]
    explanation = Explanation(draws=list(summaries.values()))
    if not picture:
        explanation.error = "it drew, but never swapped buffers or read a picture back" if draws else ""
        return explanation

    image, used = picture.image, search.with_buffer_writers(shown)
    explanation.pixels, explanation.is_blank = picture.visible_pixels, not picture.visible_pixels
    explanation.picture = f"the {image.name}, {picture.presentation.value} at {picture.place}"
    found = with_findings(find_causes(search, picture, used), report, events, used, picture)
    if not explanation.is_blank:
        search.add_sure_reasons(
            {event: each for event, each in summaries.items() if event not in {own.event for own in found}}
        )
    elif not found:
        nothing = "no draw that was run reached" if report.not_run else "nothing was drawn into"
        explanation.lost = search.lost or Cause(None, picture.place, f"{nothing} the picture before this.")
    for cause in (cause for each in found for cause in each.causes):
        if cause[:3] not in [each[:3] for each in explanation.causes]:
            explanation.causes.append(cause)
    if options.pixel:
        width, height, _ = image.archived.extent
        if options.pixel[0] < width and options.pixel[1] < height:
            explanation.history = pixel_history(events, picture, options.pixel)
        else:
            explanation.error = f"its picture is {width} × {height}, and has no pixel {options.pixel}"
    if options.wants_images:
        explanation.previews = previews_of(picture, draws)
        if cured := next((each for each in found if each.changes), None):
            explanation.cured = cured_preview(
                Rerun(events, cured.changes or {}).image(image), cured.causes[0]
            )
    return explanation
