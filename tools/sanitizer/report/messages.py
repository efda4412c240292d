"""Put the faults that the software GPU found in one command into words, each with a place and a cure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from glports.cpu_reference.softgpu.instructions import Space
from glports.cpu_reference.softgpu.interpreter.state import Problem, RaceCause
from glports.cpu_reference.softgpu.pipeline.outcome import Fault, Outcome
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Texture
from glports.cpu_reference.softgpu.program import UNIFORMS, Origin, Site, Stage, ValueUse
from glports.cpu_reference.softgpu.taint import site_of
from glports.tools.sanitizer.findings import WITHHELD, Finding, FindingKind, Severity
from glports.tools.sanitizer.hazards.objects import ObjectStates
from glports.tools.sanitizer.hazards.withholding import danger_of
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.command import Command
from glports.tools.sanitizer.snapshot.memory import key_of

FENCES = {Space.BUFFER: "memoryBarrierBuffer()", Space.IMAGE: "memoryBarrierImage()"}
ACCESSES: dict[ValueUse | None, str] = {
    ValueUse.READ: "read",
    ValueUse.STORE: "written",
    ValueUse.COORDINATE: "read",
}
OUT_OF_RANGE = {
    Problem.OUT_OF_RANGE: "the index {detail:,} is outside {name}, whose size is {limit:,}",
    Problem.OUT_OF_BUFFER: "{name} is at byte {detail:,} of a bound range of {limit:,} bytes",
    Problem.NO_SUCH_LEVEL: "{name} has no level {detail:,} to fetch from. With its filter it has {limit:,}",
}
REMARKS = {
    Problem.SAME_VALUE: ". Both write the same value",
    Problem.SELF_ORDERED: ". The shader seems to order them itself, by atomics",
}
CURES = {
    FindingKind.BARRIER: (
        "let every invocation reach it. Guard the work with an `if`, and do not return or break early"
    ),
    FindingKind.UNINITIALISED: (
        "give it a value on every path. Nothing is zero at first but by a driver's kindness"
    ),
    FindingKind.UNDEFINED: "keep the operand in range, or test for this case first",
    FindingKind.NOT_FINITE: "keep the numbers in range, or test for this case first",
    FindingKind.OUT_OF_RANGE: "test or clamp the index. The last work group often has invocations to spare",
    FindingKind.ENDLESS_LOOP: "check the loop's condition, and that its counter can get there",
    FindingKind.DISAGREES: (
        "run it on another driver. If that one agrees with glports, tell this one's makers, "
        "and if not, tell us"
    ),
}
FOR_DERIVATIVES = "take the derivatives before the paths part, and use textureGrad() or textureLod()"
FOR_CAPTURES = "if the draw is only for transform feedback, enable GL_RASTERIZER_DISCARD; or else set it"
FOR_FETCHES = "check the draw's count and indices, and the attribute's stride, offset and divisor"
FOR_EXTRAPOLATION = "declare the varying `centroid` in both stages, or clamp it"
FOR_INDICES = (
    "choose among constant indices with a switch, use an array texture, or make a draw for each index"
)
EXTRAPOLATED = (
    ". It happens only where a triangle covers a sample and not the pixel's centre, "
    "so that its varyings are taken outside it"
)
BY_VALUES = FindingKind.UNDEFINED, FindingKind.NOT_FINITE, FindingKind.OUT_OF_RANGE
NANS = Problem.NAN, Problem.COPIED_NAN, Problem.NAN_DECIDES, Problem.NAN_COMPARED
FOR_RACES = "write to another buffer than you read, or use an atomic"
FOR_GROUPS = "write to another buffer than you read, use an atomic, or split the work into two dispatches"


def display_name(site: Site) -> str:
    """Return a site's variable as a message names it. glslang calls its copy of an array `indexable`."""
    return "the array" if site.name == "indexable" else site.name.replace("{}", "…")


def describe_usage(site: Site) -> str:
    """Say what a site does with a value, as in "is stored to result[…]"."""
    if site.usage is None or site.usage == ValueUse.READ:
        return "is needed"
    return f"{site.usage.value} {display_name(site)}".strip()


def describe_origin(site: Site) -> str:
    return site.description.replace("{}", display_name(site))


@dataclass
class Messages:
    """Puts the faults of one command into words."""

    command: Command
    outcome: Outcome
    objects: ObjectStates

    def site(self, number: int) -> Site:
        return self.outcome.sites[number][1]

    def place(self, number: int) -> Place:
        stage, site = self.outcome.sites[number]
        return self.command.place(stage, site.line)

    def on_line(self, number: int, seen_from: int) -> str:
        """Name a site's line in brackets, unless it is the line that the message stands at."""
        there, here = self.place(number), self.place(seen_from)
        if not self.site(number).line or there == here:
            return ""
        return f" (line {there.line})" if there.file == here.file else f" ({there})"

    def finding(
        self,
        fault: Fault,
        kind: FindingKind,
        message: str,
        is_error: bool = True,
        cure: str | None = None,
        other: Place | None = None,
    ) -> Finding:
        """Make the finding for a fault. If no cure is given, it has the usual one for its kind."""
        return Finding(
            kind,
            Severity.ERROR if is_error else Severity.WARNING,
            message,
            self.place(fault.at),
            other or (self.place(fault.other_at) if self.site(fault.other_at).line else None),
            fault.invocation,
            fault.count if fault.pixels is None else int(fault.pixels.sum()),
            self.command.call.place,
            CURES.get(kind, "") if cure is None else cure,
            str(self.outcome.sites[fault.at][0] or ""),
        )

    def findings(self, knows_of_nans: bool) -> Iterator[tuple[Fault, Finding]]:
        """Yield the findings. A NaN from memory is left out if a shader is known to have stored one."""
        for fault in sorted(self.outcome.faults.values(), key=lambda each: (each.at, each.other_at)):
            is_repeat = fault.problem in NANS and knows_of_nans and self.outcome.store_at(fault.other_at)
            if not is_repeat and (found := self.describe(fault)):
                if fault.is_extrapolated and found.kind in BY_VALUES:
                    found = replace(found, message=found.message + EXTRAPOLATED, cure=FOR_EXTRAPOLATION)
                if danger_of(fault, self.outcome):
                    found = replace(found, message=found.message + WITHHELD)
                yield fault, found

    def describe(self, fault: Fault) -> Finding | None:
        """Return the finding for a fault, or None if it is harmless."""
        stage, site = self.outcome.sites[fault.at]
        problem, detail, limit = fault.problem, fault.detail, fault.limit
        if problem <= Problem.SELF_ORDERED:
            return self.race(fault)
        if problem in (Problem.USED, Problem.LEFT_UNSET):
            return self.bad_value(fault)
        if problem in (*NANS, Problem.INFINITY):
            return self.not_finite(fault)
        if problem == Problem.NOT_UNIFORM:
            group = "work group" if self.command.is_dispatch else "draw"
            message = (
                f"the index that chooses {display_name(site)} must be dynamically uniform, "
                f"and it is both {min(detail, limit)} and {max(detail, limit)} within one {group}"
            )
            return self.finding(fault, FindingKind.UNDEFINED, message, cure=FOR_INDICES)
        if problem in (Problem.FEEDBACK, Problem.OWN_FEEDBACK):
            return self.feedback_loop(fault)
        if problem == Problem.DIVERGED:
            group = "a work group" if self.command.is_dispatch else "a patch"
            message = f"only {detail} of the {limit} invocations of {group} reach this barrier() together"
            return self.finding(fault, FindingKind.BARRIER, message)
        if problem == Problem.ENDLESS:
            return self.finding(
                fault, FindingKind.ENDLESS_LOOP, f"this loop has not ended after {detail:,} iterations"
            )
        if problem == Problem.WARNING and site.origin == Origin.DERIVATIVE:
            return self.finding(
                fault, FindingKind.UNDEFINED, site.description, is_error=False, cure=FOR_DERIVATIVES
            )
        if problem == Problem.WARNING and site.origin == Origin.OVERFLOW:
            return self.finding(fault, FindingKind.NOT_FINITE, site.description, is_error=False)
        if problem == Problem.MISUSE:
            assert stage
            texture = self.outcome.snapshot.shaders[stage].bindings[detail]
            assert isinstance(texture, Texture)
            assert texture.misuse
            return self.finding(
                fault, FindingKind.HOST, texture.misuse.message, not texture.misuse.reads_black
            )
        if problem == Problem.NOT_FETCHED:
            message, cure = f"{describe_origin(site)} of {limit:,} bytes", FOR_FETCHES
        else:
            message = OUT_OF_RANGE[problem].format(name=display_name(site), detail=detail, limit=limit)
            cure = CURES[FindingKind.OUT_OF_RANGE] if self.command.is_dispatch else "test or clamp the index"
        return self.finding(fault, FindingKind.OUT_OF_RANGE, message, cure=cure)

    def race(self, fault: Fault) -> Finding | None:
        stage, cause, space = self.outcome.sites[fault.at][0], RaceCause(fault.detail), Space(fault.limit)
        if stage == Stage.TESSELLATION_CONTROL and fault.problem == Problem.SAME_VALUE:
            return None  # this is the usual way to set the tessellation levels
        site, other = self.site(fault.at), self.site(fault.other_at)
        this, that = (ACCESSES.get(each.usage, "changed atomically") for each in (site, other))
        is_fragment = stage == Stage.FRAGMENT
        subject = "the fragment at" if is_fragment else "invocation"
        first, second = (
            each[:2] if each and is_fragment else each for each in (fault.invocation, fault.other_invocation)
        )
        there = self.on_line(fault.other_at, fault.at).strip(" ()") or f"line {self.place(fault.at).line}"
        message = (
            f"{display_name(site)} is {this} here by {subject} {first}, and {that} on {there} by {second}"
        )
        if stage not in (Stage.COMPUTE, Stage.TESSELLATION_CONTROL):
            why, cure = f"and {'fragments' if is_fragment else 'vertices'} run in any order", FOR_RACES
        elif cause == RaceCause.OTHER_GROUP:
            why, cure = "and nothing orders one work group against another", FOR_GROUPS
        elif cause == RaceCause.NOT_FENCED:
            why, fence = "and barrier() alone orders only shared memory", FENCES.get(space, "memoryBarrier()")
            cure = f"declare it coherent, and call {fence} before the barrier()"
        else:
            why = "with no barrier() between the two"
            cure = "put a barrier() between the two, or use an atomic" if space == Space.SHARED else FOR_RACES
        is_error = fault.problem == Problem.RACE
        message += f", {why}{REMARKS.get(fault.problem, '')}"
        return self.finding(fault, FindingKind.RACE, message, is_error, cure if is_error else "")

    def bad_value(self, fault: Fault) -> Finding | None:
        """Describe the use of a value that is uninitialised or undefined."""
        source, used = self.site(fault.other_at), describe_usage(self.site(fault.at))
        what, where = describe_origin(source), self.on_line(fault.other_at, fault.at)
        if source.is_undefined:
            message = f"{what} is undefined{where}, and the result {used}"
            cure = FOR_DERIVATIVES if source.origin == Origin.DERIVATIVE else None
            return self.finding(fault, FindingKind.UNDEFINED, message, cure=cure)
        store = self.outcome.store_at(fault.other_at)
        # Nothing may ever need an alpha that is left unset. If a later pass does, it is an error there.
        if fault.problem == Problem.LEFT_UNSET and (store or source.origin == Origin.MISSING_ALPHA):
            return None
        stage, site = self.outcome.sites[fault.at]
        is_own_store = stage == Stage.FRAGMENT and site.name.partition(".")[0] == source.name
        if source.origin == Origin.UNSET_OUTPUT and (is_own_store or fault.problem == Problem.LEFT_UNSET):
            # The site may be the store to another component, or one on another path.
            message = (
                f"{'some or all of ' * is_own_store}{what}{where}, so the attachment holds anything there"
            )
            return self.finding(fault, FindingKind.UNINITIALISED, message, fault.problem == Problem.USED)
        message = f"{what}{where}, and its value {used}"
        is_only_captured = self.command.captures and source.name == "gl_Position"
        found = self.finding(
            fault, FindingKind.UNINITIALISED, message, cure=FOR_CAPTURES if is_only_captured else None
        )
        return self.objects.fills.with_cause(key_of(store), found) if store else found

    def not_finite(self, fault: Fault) -> Finding:
        source, used = self.site(fault.other_at), describe_usage(self.site(fault.at))
        where = self.on_line(fault.other_at, fault.at)
        if fault.problem == Problem.NAN_DECIDES and self.site(fault.at).usage != ValueUse.BRANCH:
            used = f"decides a value that {used}"
        if fault.problem == Problem.NAN_COMPARED:
            used = "is compared. GLSL does not promise IEEE's answer for that"
        is_error = fault.problem in (Problem.NAN, Problem.NAN_DECIDES) and source.origin != Origin.BITCAST
        cure = filled_at = None
        if fault.problem == Problem.INFINITY:
            message = f"an overflow or a division by zero{where} gives an infinity, which {used}"
        elif source.view == UNIFORMS:
            message, cure = (
                f"the uniform {display_name(source)} is NaN, and a NaN {used}",
                "set it to a number",
            )
        elif store := self.outcome.store_at(fault.other_at):
            if upload := self.objects.uploads.get(key_of(store)):
                where, filled_at = f"{where}, which was filled at {upload.place}", upload.place
            message, cure = f"a NaN is read from {display_name(source)}{where}, and {used}", "mend the data"
        else:
            message = f"a NaN arises{where or ' here'}, and {used}"
        return self.finding(fault, FindingKind.NOT_FINITE, message, is_error, cure, filled_at)

    def feedback_loop(self, fault: Fault) -> Finding | None:
        """A fragment may read its own texel, if a texture barrier has followed the last draw into it."""
        draw, cure = self.outcome.snapshot, "draw into another texture than you read"
        assert isinstance(draw, Draw)
        if fault.problem == Problem.OWN_FEEDBACK:
            drawn = {level.store.key for level in draw.framebuffer.levels}
            if self.command.call.context.has("texture barrier") and not drawn & self.objects.drawn:
                return None
            cure = "call glTextureBarrier() between the two draws"
        name = display_name(self.site(fault.at))
        message = f"feedback loop: {name} reads the texture that is being drawn into"
        return self.finding(fault, FindingKind.HOST, message, cure=cure)

    def lost_bound(self, taint: float) -> str:
        """Say where an error bound was lost: on a line of a shader, or in a fixed stage."""
        site = self.site(number := site_of(taint))
        if site.line:
            return f"at {self.place(number)}"
        return f"at {site.description}" if site.description else "in the fixed stages"
