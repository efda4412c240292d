"""The data flow of one invocation: every value that it computed, and the values that each came from.

The shader is run again with a TRACE beside each of its instructions. So the values are the interpreter's own,
and nothing is computed here.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from glports.cpu_reference.softgpu.instructions import Op
from glports.cpu_reference.softgpu.pipeline.commands import run
from glports.cpu_reference.softgpu.pipeline.outcome import Options
from glports.cpu_reference.softgpu.pipeline.snapshot import Shader, Snapshot, Store
from glports.cpu_reference.softgpu.pipeline.trackers import DTYPES, stores_of
from glports.cpu_reference.softgpu.program import UNIFORMS, Program, Slot, Stage, Unsupported
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.sanitizer.snapshot.shaders import translation_of

MOST_RESULTS = 4  # of one instruction: a SAMPLE gives a texel
# These have no result of their own. What is logged is the operand that they use.
USED_OPERANDS = {Op.STORE: "c", Op.SET_AT: "b"} | dict.fromkeys(
    (Op.OUTPUT, Op.BRANCH, Op.DISCARD, Op.TRACE), "a"
)
READS = {Op.PROPERTY, Op.GET_AT, Op.TEXEL, Op.LOAD, Op.ATOMIC, Op.SAMPLE, Op.INPUT, Op.GATHER}
# How many operands give an operation its value, if that is more than one.
OPERAND_COUNTS = {
    **dict.fromkeys((Op.MULTIPLY_ADD, Op.MIX, Op.SELECT, Op.INDEX, Op.SAMPLE), 3),
    **dict.fromkeys((Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.ATAN, Op.MIN, Op.MAX), 2),
    **dict.fromkeys((Op.LESS, Op.LESS_EQUAL, Op.EQUAL, Op.AND, Op.LOAD, Op.SCALE), 2),
    **{op: 2 for op in Op if Op.WHOLE_ADD <= op <= Op.BIT_XOR},
}
RECENT = 32  # steps among which the assignment that a trace speaks of is looked for


class InputKind(Enum):
    UNIFORM = auto()
    BLOCK = auto()  # a member of one
    ATTRIBUTE = auto()
    TEXTURE = auto()
    BUILT_IN = auto()


@dataclass(eq=False)
class ShaderInput:
    """A variable that a shader is given, with the components of it that one invocation has read."""

    kind: InputKind
    name: str
    store: Store | None = None  # of a block
    values: list[float] = field(default_factory=list)


@dataclass(eq=False)
class Step:
    """One scalar that an invocation has computed or read."""

    op: Op | None  # None for a constant or a uniform
    value: float
    stage: Stage
    operands: tuple["Step", ...] = ()  # of a varying: that output, in the invocations of the stage before
    line: int = 0
    name: str = ""  # of the variable that it was first assigned to
    input: ShaderInput | None = None
    at: int = 0  # the instruction
    varies: bool = field(init=False)  # with the vertex, the pixel, or the iteration of a loop

    def __post_init__(self) -> None:
        is_fetched = self.op in (Op.INPUT, Op.GATHER, Op.SAMPLE)
        self.varies = is_fetched or any(each.varies for each in self.operands)

    @property
    def is_constant(self) -> bool:
        return self.op is None and not self.input

    def ancestors(self) -> Iterator["Step"]:
        """Yield this step and all that it comes from, the nearest first."""
        seen, queue = {self}, [self]
        for step in queue:
            yield step
            queue += (new := [each for each in dict.fromkeys(step.operands) if each not in seen])
            seen.update(new)


def with_named_values(shader: Shader, linked: LinkedProgram) -> Shader:
    """Translate a shader again, so that it logs every variable that it sets.

    The result may keep uniforms and textures that the plain translation had no use for.
    """
    plain = shader.program
    own = (key for key, each in linked.translations.items() if getattr(each, "program", None) is plain)
    if not (key := next(own, None)):  # a cure has edited it
        return shader
    if isinstance(found := translation_of(linked, key[0], key[1], ()), Unsupported):
        return shader  # then its values will have no names
    program = found.program
    given = {each.name: shader.uniforms.words[each.word : each.word + each.words] for each in plain.uniforms}
    words = np.zeros(max((each.word + each.words for each in program.uniforms), default=0), np.uint32)
    for each in program.uniforms:
        value = given.get(each.name, 0) if each.view is None else each.view
        words[each.word : each.word + each.words] = value
    bound = {(each.role, each.name): own for each, own in zip(plain.resources, shader.bindings, strict=True)}
    bindings = tuple(bound.get((each.role, each.name)) for each in program.resources)
    return Shader(program, Store(words), bindings, shader.is_mediump)


def with_every_value_logged(program: Program) -> Program:
    """Put a TRACE beside each instruction. In place of a site, it has the number of that instruction."""
    code, starts, blank = [], [], np.zeros((), program.code.dtype)
    blank["op"], blank["operands"] = Op.TRACE, len(program.operands)

    def log(at: int, register: int, result: int = 0) -> None:
        code.append(trace := blank.copy())
        trace["a"], trace["site"] = register, at * MOST_RESULTS + result

    for at, instr in enumerate(program.code):
        starts.append(len(code))
        if (op := Op(instr["op"])) in USED_OPERANDS:
            log(at, instr[USED_OPERANDS[op]])
        if op != Op.TRACE:
            code.append(instr)
        for result in range(MOST_RESULTS if op == Op.SAMPLE else op < Op.PERTURB or op in READS):
            log(at, instr["to"] + result, result)
    logged, moved, regions = np.array(code, blank.dtype), np.array(starts), program.regions.copy()
    jumps = np.isin(logged["op"], (Op.JUMP, Op.BRANCH))
    for target in "nm":
        logged[target][jumps] = moved[logged[target][jumps]]
    regions[:, 0] = moved[regions[:, 0]]
    operands = np.pad(program.operands, (0, 5))
    # What is the same in every invocation is now run in each, so that it is logged too.
    return replace(program, code=logged, start=0, operands=operands, regions=regions)


class Flow:
    """The steps of one invocation. `earlier` are invocations of the stage before."""

    def __init__(self, shader: Shader, rows: np.ndarray, earlier: list["Flow"]) -> None:
        self.shader, self.earlier = shader, earlier
        self.program = program = shader.program
        self.outputs: dict[Slot, Step] = {}
        self.stored: dict[tuple[float, float], Step] = {}  # by view and word
        self.conditions: list[Step] = []  # of the branches that it came to
        self.discard: Step | None = None  # its operand is the condition that led to it
        self.inputs: dict[object, ShaderInput] = {}
        self.registers: dict[int, Step] = {}
        self.assignments: list[Step] = []
        self.first_values: dict[tuple[int, int], float] = {}  # by instruction and result
        self.line = 0
        for register, value, kind, is_uniform in program.constants[["register", "value", "kind", "uniform"]]:
            step = self.registers[int(register)] = Step(None, float(value), program.stage)
            if is_uniform:
                words = shader.uniforms.words[int(value) :][: np.dtype(DTYPES[kind]).itemsize // 4]
                step.value = float(words.view(DTYPES[kind])[0])
                self.note_uniform(step, int(value))
        for site, value in rows.tolist():
            self.add(*divmod(int(site), MOST_RESULTS), value)

    def step_in(self, register: int) -> Step:
        """Return what a register holds. Those that no instruction has set hold the invocation's ID."""
        return self.registers.get(register) or Step(Op.INPUT, 0, self.program.stage)

    def note_input(self, step: Step, kind: InputKind, name: str, view: int = UNIFORMS, at: float = 0) -> None:
        store = next(stores_of(self.shader.bindings[view]), None)
        step.input = self.inputs.setdefault((name, view, at), ShaderInput(kind, name, store))
        step.input.values.append(step.value)

    def note_uniform(self, step: Step, word: int) -> None:
        name = next(each.name for each in self.program.uniforms if word < each.word + each.words)
        self.note_input(step, InputKind.UNIFORM, name)

    def output_for(self, wanted: Slot) -> Step | None:
        """Return the output that an input of the next stage is linked to."""
        for slot, step in self.outputs.items():
            is_at_location = (slot.location, slot.component) == (wanted.location, wanted.component)
            if is_at_location if None not in (slot.location, wanted.location) else slot.key == wanted.key:
                return step
        return None

    def add(self, at: int, result: int, value: float) -> None:
        """Add the step that one row of the trace tells of."""
        program, instr = self.program, self.program.code[at]
        op, site, n = Op(instr["op"]), program.sites[instr["site"]], int(instr["n"])
        a, b, c = (self.step_in(int(instr[each])) for each in "abc")
        step = Step(op, value, program.stage, (a, b, c)[: OPERAND_COUNTS.get(op, 1)], site.line, at=at)
        if op == Op.TRACE:
            self.line = site.line
            self.give_name(a, site.name, site.line)
        elif op == Op.OUTPUT:
            step.line = program.sites[program.site_of_output(n)].line if program.outputs[n].origin else 0
            step.name, self.outputs[program.outputs[n]] = program.outputs[n].name, step
        elif op == Op.STORE:
            self.stored[a.value, b.value + n] = replace(step, operands=(c,), name=site.name)
        elif op == Op.SET_AT:
            self.registers[n + int(a.value)] = b
        elif op == Op.BRANCH:
            self.conditions.append(a)
        elif op == Op.DISCARD:
            self.discard = self.discard or replace(step, operands=tuple(self.conditions[-1:]), line=self.line)
        elif op == Op.GET_AT:
            self.registers[int(instr["to"])] = self.step_in(n + int(a.value))
        else:
            if op == Op.MULTIPLY_ADD:
                product = replace(step, op=Op.MULTIPLY, value=a.value * b.value, operands=(a, b))
                step = replace(step, op=Op.ADD, operands=(c, product))
            elif op == Op.SET:
                self.assignments.append(step)
            elif op in READS:
                step = self.read(step, site.name, n, b)
            step.varies |= self.first_values.setdefault((at, result), value) != value
            self.registers[int(instr["to"]) + result] = step

    def read(self, step: Step, name: str, n: int, address: Step) -> Step:
        """Link a step that reads memory, a texture or the stage's inputs to what it reads."""
        view = int(step.operands[0].value) if step.op != Op.INPUT else 0
        if step.op in (Op.INPUT, Op.GATHER):
            slot = (self.program.inputs if step.op == Op.INPUT else self.program.gathered)[n]
            step.operands = tuple(filter(None, (each.output_for(slot) for each in self.earlier)))
            if self.program.stage == Stage.VERTEX and not slot.name.startswith("gl_"):
                self.note_input(step, InputKind.ATTRIBUTE, slot.name, at=slot.row == 3)  # w is 1 if missing
            elif not step.operands:
                self.note_input(step, InputKind.BUILT_IN, slot.name)
        elif step.op == Op.SAMPLE:
            self.note_input(step, InputKind.TEXTURE, name, view)
        elif step.op == Op.LOAD and (view, address.value + n) in self.stored:
            return self.stored[view, address.value + n]
        elif step.op == Op.LOAD and view == UNIFORMS:
            self.note_uniform(step, int(address.value) + n)
        elif step.op in (Op.LOAD, Op.ATOMIC):
            self.note_input(step, InputKind.BLOCK, name.replace("{}", "…"), view, address.value)
        return step

    def give_name(self, step: Step, name: str, line: int) -> None:
        """Name a value after its variable. A constant has many uses, so its assignment is named instead."""
        if step.op is None:
            unnamed = (each for each in reversed(self.assignments[-RECENT:]) if not each.name)
            step = next((each for each in unnamed if each.operands[0] is step), step)
        if step.op is not None and not step.name:
            step.name, step.line = name.partition(".")[0].partition("[")[0], step.line or line


def flows_of(
    snapshot: Snapshot, programs: Mapping[Stage, LinkedProgram], options: Options
) -> dict[Stage, list[Flow]]:
    """Run a command, and return the flow of each invocation that the options trace, by its stage."""
    named = {stage: with_named_values(each, programs[stage]) for stage, each in snapshot.shaders.items()}
    logged = {
        stage: replace(each, program=with_every_value_logged(each.program)) for stage, each in named.items()
    }
    outcome, flows, earlier = run(replace(snapshot, shaders=logged), options), {}, list[Flow]()
    for stage in (each for each in Stage if each in named):
        traces = [each.rows for each in outcome.traces if each.stage == stage and len(each.rows)]
        first = outcome.first_sites[stage], 0
        earlier = flows[stage] = [Flow(named[stage], rows[:, :2] - first, earlier) for rows in traces[:4]]
    return flows
