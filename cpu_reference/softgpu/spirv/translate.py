"""Lower SPIR-V to the scalar IR. Every call is inlined, which always ends, since GLSL has no recursion."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glports.cpu_reference.softgpu.instructions import ENDS_LOOP, Atomic, Derivative, Kind, Op, Space
from glports.cpu_reference.softgpu.program import Member, Origin, Program, Site, Stage, Unsupported
from glports.cpu_reference.softgpu.spirv import builtins, images
from glports.cpu_reference.softgpu.spirv.assemble import assemble
from glports.cpu_reference.softgpu.spirv.builder import BasicBlock, Builder, Scalar
from glports.cpu_reference.softgpu.spirv.builtins import Value
from glports.cpu_reference.softgpu.spirv.images import Handle
from glports.cpu_reference.softgpu.spirv.interface import StageInterface
from glports.cpu_reference.softgpu.spirv.module import GLSL_FUNCTIONS, Module, SpirvInstruction, Type
from glports.cpu_reference.softgpu.spirv.nan_tests import NanTests, expect_tested_nans
from glports.cpu_reference.softgpu.spirv.pointers import InMemory, InRegisters, Pointer
from glports.cpu_reference.softgpu.spirv.uniformity import UniformIndices, loop_headers_in
from glports.cpu_reference.softgpu.spirv.variables import Variables

NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
TANH_OF_A_NUMBER = re.compile(rf"\btanh\s*\(\s*-?\s*({NUMBER.pattern})\s*\)")
LOOP = re.compile(r"\b(for|while|do)\b")
FENCES = {0x40: Space.BUFFER, 0x800: Space.IMAGE, 0x400: Space.COUNTER, 0x100: Space.SHARED}
ATOMICS = builtins.by_name(
    {
        "Load": Atomic.READ,
        "IAdd ISub IIncrement IDecrement": Atomic.ADD,
        "SMin UMin": Atomic.MIN,
        "SMax UMax": Atomic.MAX,
        "And": Atomic.AND,
        "Or": Atomic.OR,
        "Xor": Atomic.XOR,
        "Exchange": Atomic.EXCHANGE,
        "CompareExchange": Atomic.COMPARE_EXCHANGE,
    }
)
UNDEFINED: Value = []  # what glslang returns from a function that runs off its end
TEMPORARIES = ("param", "indexable")  # the names of glslang's own variables


def translate(
    module: Module,
    source: str,
    layout: Mapping[str, Member],
    patch_vertices: int = 0,
    traced: tuple[str, ...] | None = None,
) -> Program:
    """Compile a module, given its preprocessed source. `traced` names the variables to trace: () is all."""
    builder = Builder()
    variables = Variables(builder, module, source, layout)
    interface = StageInterface(variables, source, patch_vertices)
    translator = Translator(interface, source, traced)
    translator.call(module.main, [], None)
    if translator.tested:
        expect_tested_nans(builder, translator.tested)
    interface.finish()
    builder.emit(Op.END)
    instructions = [each for block in builder.blocks for each in block.instructions]
    written = sorted({view for each in instructions for view in each.writes})
    for view in written:
        variables.resources[view].written = True
    for instruction in instructions:
        if instruction.op == Op.DISCARD:  # it decides whether any later store happens
            instruction.writes = tuple(written)
    return assemble(interface)


class Translator:
    """Walks the functions of a module, and gives the builder the IR for each SPIR-V instruction."""

    def __init__(self, interface: StageInterface, source: str, traced: tuple[str, ...] | None) -> None:
        self.interface = interface
        self.variables = interface.variables
        self.builder = interface.builder
        self.module = module = interface.module
        self.traced = traced
        self.results: dict[int, Any] = {}  # by id: a Value, a Pointer or a Handle
        self.types: dict[int, Type] = {key: of for key, (of, _) in module.constants.items()}
        self.nan_tests = NanTests(module)
        self.tested: list[int] = []  # the registers that are tested for NaN
        self.uniformity = UniformIndices(self.variables, source)
        self.loop_lines = {n for n, line in enumerate(source.split("\n"), 1) if LOOP.search(line)}
        with np.errstate(over="ignore"):
            self.literals = {float(np.float32(text)) for text in NUMBER.findall(source)}
        # A wrong branch could keep a loop going, or keep an invocation from a barrier.
        self.can_hang = bool(module.used & {"LoopMerge", "ControlBarrier"})
        # glslang works out a call on a literal itself, so no instruction would see it.
        for found in TANH_OF_A_NUMBER.finditer(source):
            if float(found[1]) > builtins.TANH_LIMIT:
                self.builder.line = source.count("\n", 0, found.start()) + 1
                self.builder.warn_if(self.builder.constant(1), Origin.OVERFLOW, builtins.TANH_OVERFLOWS)

    def __getitem__(self, key: int) -> Any:
        if key in self.module.constants:
            return self.variables.constant(key, self.literals)
        return self.variables[key] if key in self.module.variables else self.results[key]

    # Control flow

    def call(self, key: int, arguments: list[Any], returns: Type | None) -> Value:
        builder, function = self.builder, self.module.functions[key]
        line = builder.line
        name = self.module.names.get(key, "").partition("(")[0]
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            self.results[parameter] = self.bind_argument(argument, self.module.names.get(parameter, ""), name)
        result = None
        if returns and returns.size:
            unset = f"{name}() ended without returning a value"
            result = self.variables.in_registers(returns, "", unset, line)
        blocks = {each.words[0]: BasicBlock() for each in function.body if each.name == "Label"}
        after = BasicBlock()
        lines, per_iteration = self.declarations_in(function.body)

        # A Phi becomes a variable, which each block that leads to it sets.
        phis = [each for each in function.body if each.name == "Phi"]
        merged = {phi.words[1]: self.variables.in_registers(self.module.types[phi.words[0]]) for phi in phis}
        builder.jump(next(iter(blocks.values())))
        label = 0
        loop_headers = loop_headers_in(function.body)
        merges: list[int] = []  # where each `if`, `switch` and loop that is under way will end
        for each in function.body:
            builder.line, words = each.line, each.words
            if each.name.endswith("Merge"):
                merges.append(words[0])
            if each.name.startswith(("Branch", "Switch")):
                for phi in phis:
                    if label in (sources := phi.words[3::2]):
                        merged[phi.words[1]].store(self[phi.words[2::2][sources.index(label)]])
                if each.name == "Branch" and words[0] in loop_headers:
                    self.uniformity.begin_loop(loop_headers.pop(words[0]))
                self.branch(each, blocks)
            elif each.name == "Label":
                label = words[0]
                if label in merges:
                    del merges[merges.index(label) :]
                builder.blocks.append(blocks[label])
                self.uniformity.end_loop(label)
            elif each.name == "LoopMerge":
                blocks[label].loop_site = builder.site()
                self.uniformity.count_iteration()
                for variable in (self.results[own].variable for own in per_iteration[words[0]]):
                    builder.forget(variable.first, variable.size, variable.origin)
            elif each.name == "Kill":  # the lane goes on as a helper, from the end of the statement
                self.trace("discard", [builder.constant(1, Kind.BOOL)])
                self.interface.discard()
                builder.jump(blocks[merges[-1]] if merges else after)
            elif each.name in ("Return", "ReturnValue", "Unreachable"):
                if result and words and self.results.get(words[0]) is not UNDEFINED:
                    result.store(self[words[0]])
                builder.jump(after)
            elif each.name == "Phi":
                self.results[words[1]] = merged[words[1]].load()
                self.types[words[1]] = self.module.types[words[0]]
            elif each.name == "Variable":
                self.results[words[1]] = self.local(words, lines[words[1]])
            elif each.name != "SelectionMerge":
                self.statement(each)
        builder.blocks.append(after)
        builder.line = line
        return result.load() if result else []

    def declarations_in(
        self, body: list[SpirvInstruction]
    ) -> tuple[dict[int, int], defaultdict[int, list[int]]]:
        """Return the line of each local variable, and the variables of each loop by its merge label.

        SPIR-V moves every declaration to the top of its function. In GLSL, one in a loop is new each time.
        """
        uses: dict[int, list[int]] = {each.words[1]: [] for each in body if each.name == "Variable"}
        for at, each in enumerate(body):
            for word in each.words if each.name in ("Load", "Store", "AccessChain", "ExtInst") else ():
                uses.get(word, []).append(at)
        names = {key: self.module.names.get(key, "") for key in uses}
        lines = {
            key: self.variables.declaration_line(names[key], body[min(uses[key], default=0)].line)
            for key in uses
        }
        labels = {each.words[0]: at for at, each in enumerate(body) if each.name == "Label"}
        per_iteration = defaultdict(list)
        for start, loop in enumerate(body):
            if loop.name == "LoopMerge" and loop.line in self.loop_lines:
                for key, own in uses.items():
                    is_within = own and start < own[0] and own[-1] < labels[loop.words[0]]
                    declarations = self.variables.declarations.get(names[key], ())
                    is_declared = any(loop.line < line <= lines[key] for line in declarations)
                    if is_within and is_declared and list(names.values()).count(names[key]) == 1:
                        per_iteration[loop.words[0]].append(key)
        return lines, per_iteration

    def bind_argument(self, argument: Any, name: str, function: str) -> Any:
        """Bind a parameter. glslang passes a variable of its own for each, set unless it is `out`."""
        if not isinstance(argument, InRegisters) or argument.name != "param":
            return argument
        if not argument.variable.assigned:
            what = f"{function}() had not set its out parameter {{}}"
            line = self.variables.declaration_line(function)
            origin = self.builder.number(Site(line, name, Origin.UNSET, what))
            self.builder.forget(argument.variable.first, argument.variable.size, origin)
        return replace(argument, name=name)

    def local(self, words: list[int], line: int) -> InRegisters:
        of, name = self.module.types[words[0]].parts[0], self.module.names.get(words[1], "")
        if name == "indexable":
            return self.variables.in_registers(of, name, starts_unset=False)
        pointer = self.variables.in_registers(of, name, "{} was never set", line)
        if len(words) > 3:
            pointer.store(self[words[3]])
        return pointer

    def branch(self, instruction: SpirvInstruction, blocks: dict[int, BasicBlock]) -> None:
        builder, words = self.builder, instruction.words
        if instruction.name == "Branch":
            builder.jump(blocks[words[0]])
            return
        [condition] = self[words[0]]
        self.trace("the condition", [condition])
        if instruction.name == "BranchConditional":
            comparison = builder.definitions.get(condition.register)
            if (
                comparison
                and comparison.op in (Op.LESS, Op.LESS_EQUAL)
                and self.uniformity.ends_loop(words[2])
            ):
                comparison.n = comparison.n or ENDS_LOOP
            builder.branch(condition, blocks[words[1]], blocks[words[2]], self.can_hang)
            return
        for case, label in zip(words[2::2], words[3::2], strict=True):
            otherwise = BasicBlock()
            builder.branch(condition.as_kind(Kind.UINT).equals(case), blocks[label], otherwise, self.can_hang)
            builder.blocks.append(otherwise)
        builder.jump(blocks[words[1]])

    # Statements and expressions

    def statement(self, instruction: SpirvInstruction) -> None:
        name, words = instruction.name, instruction.words
        if name == "Store":
            self.store(self[words[0]], self[words[1]])
        elif name == "ImageWrite":
            self.store(self[words[0]].texel(self[words[1]], self.types[words[2]]), self[words[2]])
        elif name == "ControlBarrier":
            self.builder.emit(Op.BARRIER, site=self.builder.site())
        elif name == "MemoryBarrier":
            semantics = int(self.module.constants[words[1]][1][0])
            spaces = sum(1 << space for bit, space in FENCES.items() if semantics & bit)
            self.builder.emit(Op.FENCE, n=spaces)
        elif name in ("EmitVertex", "EmitStreamVertex"):
            self.interface.emit_vertex(self[words[0]][0] if words else self.builder.constant(0))
        elif name in ("EndPrimitive", "EndStreamPrimitive"):
            self.trace("EndPrimitive", [self.builder.constant(1, Kind.BOOL)])
            self.interface.end_primitive(self[words[0]][0] if words else self.builder.constant(0))
        else:
            of = self.types[words[1]] = self.module.types[words[0]]
            self.builder.expects_nan = words[1] in self.nan_tests.expecting
            if words[1] in self.nan_tests.tests:
                self.tested += [each.register for operand in words[2:] for each in self[operand]]
            self.results[words[1]] = self.expression(name, of, words[2:])

    def store(self, pointer: Pointer, value: Value) -> None:
        pointer.store(value)
        if self.traced is not None and pointer.name.partition(".")[0] not in TEMPORARIES and pointer.name:
            for (suffix, _), scalar in zip(pointer.type.scalars, value, strict=True):
                self.trace((pointer.name + suffix).removeprefix("."), [scalar, *pointer.indices[:4]])

    def trace(self, name: str, operands: list[Scalar]) -> None:
        if self.traced is None or (self.traced and not set(re.findall(r"\w+", name)) & set(self.traced)):
            return
        padded = (operands + [self.builder.constant(0)] * 4)[:5]
        site = Site(self.builder.line, name, is_bool=operands[0].kind == Kind.BOOL)
        self.builder.emit(Op.TRACE, *padded, site=self.builder.number(site))

    def expression(self, name: str, of: Type, words: list[int]) -> Any:
        if name == "Load":
            pointer = self[words[0]]
            return Handle(pointer, pointer.load()[0]) if of.image else pointer.load()
        if name == "AccessChain":
            pointer = self[words[0]]
            for index in words[1:]:
                pointer = self.uniformity.part(pointer, *self[index])
            return pointer
        if name == "ArrayLength":
            return [self[words[0]].part(self.builder.constant(words[1])).length().as_kind(of.kind)]
        if name == "FunctionCall":
            parameters = self.module.functions[words[0]].parameters
            for parameter, argument in zip(parameters, words[1:], strict=True):
                self.types[parameter] = self.types.get(argument, of)
            return self.call(words[0], [self[each] for each in words[1:]], of)
        if name == "Undef":
            return UNDEFINED
        if name.startswith("Atomic"):
            return [self.atomic(name.removeprefix("Atomic"), of.kind, words)]
        if name.startswith("Image"):
            return self.image_operation(name.removeprefix("Image"), of, words)
        if name.startswith(("CompositeE", "CompositeI", "VectorS", "VectorE", "VectorI")):
            return self.composite_operation(name, of, words)
        if name == "Transpose":
            return [each for row in range(of.length) for each in self[words[0]][row :: of.length]]
        if name == "MatrixTimesMatrix":
            return builtins.product(self[words[0]], self[words[1]], self.types[words[0]].length)
        if name == "ExtInst":
            if (instruction_set := self.module.names[words[0]]) != "GLSL.std.450":
                raise Unsupported(f"it uses an extension ({instruction_set})")
            name, words = GLSL_FUNCTIONS[words[1]], words[2:]
        if name in ("Modf", "Frexp"):  # the second result goes through a pointer
            both = builtins.evaluate(name, [], [self[words[0]]])
            self.store(self[words[1]], both[of.size :])
            return both[: of.size]
        if name == "FDiv" and self.nan_tests.tests:
            name = "IeeeDiv"
        if name.startswith(("DPd", "Fwidth")):
            self.interface.warn_after_discard()
        if name.startswith("InterpolateAt"):
            return self.interpolate_at(name, self[words[0]], words[1:])
        return builtins.evaluate(name, [each.kind for _, each in of.scalars], [self[each] for each in words])

    def interpolate_at(self, name: str, pointer: InRegisters, words: list[int]) -> Value:
        """The centroid stands for any sample. A driver may round an offset."""
        if name != "InterpolateAtOffset":
            return self.interface.at_centroid(pointer)
        value, (right, up) = pointer.load(), self[words[0]]
        slopes = [
            [builtins.derivative(op, Derivative.FINE, each) for each in value]
            for op in (Op.DERIVATIVE_X, Op.DERIVATIVE_Y)
        ]
        return [
            (each + right * dx + up * dy).unsure_if() for each, dx, dy in zip(value, *slopes, strict=True)
        ]

    def composite_operation(self, name: str, of: Type, words: list[int]) -> Value:
        if name == "VectorShuffle":
            both = self[words[0]] + self[words[1]]
            return [both[index] for index in words[2:]]
        if name.endswith("Dynamic"):
            vector = self.variables.in_registers(self.types[words[0]], "a vector", starts_unset=False)
            vector.store(self[words[0]])
            component = vector.part(*self[words[-1]])
            if name == "VectorExtractDynamic":
                return component.load()
            component.store(self[words[1]])
            return vector.load()
        whole, *indices = words[name == "CompositeInsert" :]
        start, part = 0, self.types[whole]
        for index in indices:
            start, part = start + part.start_of(index), part.part(index)
        if name == "CompositeExtract":
            return self[whole][start : start + part.size]
        return self[whole][:start] + self[words[0]] + self[whole][start + part.size :]

    def atomic(self, name: str, kind: Kind, words: list[int]) -> Scalar:
        pointer: InMemory = self[words[0]]
        operand = comparand = self.builder.constant({"IIncrement": 1, "IDecrement": -1}.get(name, 0), kind)
        if name == "CompareExchange":
            [operand], [comparand] = self[words[4]], self[words[5]]
        elif len(words) > 3:
            [operand] = self[words[3]]
        result = pointer.atomic(ATOMICS[name], kind, -operand if name == "ISub" else operand, comparand)
        self.trace(f"{pointer.name} before the atomic", [result, *pointer.indices[:4]])
        return result

    def image_operation(self, name: str, of: Type, words: list[int]) -> Any:
        if name == "TexelPointer":
            return Handle(self[words[0]], self[words[0]].load()[0]).texel(self[words[1]], of.parts[0])
        handle: Handle = self[words[0]]
        if name == "":
            return handle
        if name.startswith("Query") and name != "QueryLod":
            return handle.query(name.removeprefix("Query"), [self[each][0] for each in words[1:]])
        if name == "Read":
            return handle.texel(self[words[1]], of).load()

        rest = words[2:]
        extra = self[rest.pop(0)][0] if "Dref" in name or name == "Gather" else None
        options = images.options_of(rest[0] if rest else 0, [self[each] for each in rest[1:]])
        if name == "Fetch":
            return handle.fetch(self[words[1]], options)
        if "Implicit" in name and self.module.stage == Stage.FRAGMENT:
            self.interface.warn_after_discard(handle.needs_level())
        return handle.sample(name, self[words[1]], extra, options)[: of.size]
