"""A shader's global variables: its blocks, uniforms, shared memory, inputs and outputs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product

from glports.cpu_reference.machine.builder import Builder, Scalar
from glports.cpu_reference.machine.builtins import Value
from glports.cpu_reference.machine.code import (
    COHERENT,
    GROUP_COUNT,
    GROUP_ID,
    LOCAL_ID,
    LOCAL_INDEX,
    Kind,
    Op,
)
from glports.cpu_reference.machine.layouts import fields_of, in_block, packed
from glports.cpu_reference.machine.pointers import InMemory, InRegisters, Pointer, Registers
from glports.cpu_reference.machine.program import (
    INPUTS,
    OUTPUTS,
    SHARED,
    UNIFORMS,
    CapturedOutput,
    Field,
    Member,
    Resource,
    is_within,
    words_in,
)
from glports.cpu_reference.machine.spirv import Module, Type, Unsupported, Variable

VERTICES = 64  # the lanes of a vertex shader's work group
NEVER_FILLED = "{} lies in bytes of a buffer that were never filled"
FROM_THE_DRAW = re.compile(r"gl_(VertexID|InstanceID|BaseVertex|BaseInstance|DrawID)(ARB)?")


def appended(fields: list[Field], of: Type, name: str) -> None:
    for own_name, own in fields_of(of, name):
        columns, column = (own.length, own.parts[0]) if own.form == "Matrix" else (1, own)
        kind = Kind.UINT if own.image else own.kind
        fields.append(Field(own_name, kind, columns, column.length or 1, words_in(fields)))


def declarations_in(source: str) -> dict[str, list[int]]:
    """The lines on which each name follows a type, or goes on with a list that began so."""
    found: dict[str, list[int]] = {}
    line, depth, listing_at, before = 1, 0, -1, ""
    for token in re.findall(r"\w+|\S|\n", source):
        line += token == "\n"
        depth += (token in "([") - (token in ")]")
        after_type = before.isidentifier() and before not in ("return", "else")
        if token.isidentifier() and (after_type or (before == "," and depth == listing_at)):
            found.setdefault(token, []).append(line)
            listing_at = depth
        elif token in ";{" or depth < listing_at:
            listing_at = -1
        before = before if token == "\n" else token
    return found


class Variables:
    """Each is given its place when the code first uses it, so nothing is asked of the driver for the rest."""

    def __init__(self, builder: Builder, module: Module, source: str, layout: Mapping[str, Member]) -> None:
        self.builder = builder
        self.module = module
        self.declarations = declarations_in(source)
        self.layout = layout
        self.resources = [Resource("own", name) for name in ("uniforms", "shared", "inputs", "outputs")]
        self.uniforms: list[Field] = []
        self.inputs: list[Field] = []
        self.outputs: list[Field] = []
        self.captures: list[CapturedOutput] = []
        self.shared_words = 0
        self.pointers: dict[int, Pointer] = {}

        # The rest must be made ready before main() begins.
        self.vertex = self.special(GROUP_ID) * VERTICES + self.special(LOCAL_INDEX)
        own = {
            key: each
            for key, each in module.variables.items()
            if each.storage in ("Input", "Output", "Private")
        }
        attributes = (
            [] if module.group_size else [key for key, each in own.items() if each.storage == "Input"]
        )
        self.attributes_at = self.vertex * sum(packed(own[key].type)[1] for key in attributes)
        for key, variable in own.items():
            self.pointers[key] = self.attribute(key) if key in attributes else self.own(key, variable)

    def __getitem__(self, key: int) -> Pointer:
        if key not in self.pointers:
            variable = self.module.variables[key]
            makers = {
                "UniformConstant": self.uniform,
                "Workgroup": self.shared,
                "AtomicCounter": self.counter,
            }
            self.pointers[key] = makers.get(variable.storage, self.block)(
                key, variable.type, self.module.names.get(key, "")
            )
        return self.pointers[key]

    def special(self, register: int) -> Scalar:
        return Scalar(self.builder, register, Kind.UINT)

    def declared(self, name: str, before: int | None = None) -> int:
        """The line of a declaration, which SPIR-V does not keep: the last one up to a line, or the first."""
        lines = self.declarations.get(name, [])
        lines = [line for line in lines if before is None or line <= before]
        return (lines[0] if before is None else lines[-1]) if lines else before or 0

    def in_registers(self, of: Type, name: str, what: str, line: int, forgotten: bool = True) -> InRegisters:
        origin = self.builder.site(name, "uninitialised", what, line)
        variable = Registers(self.builder.allocate(of.size), of.size, origin)
        if forgotten:  # each call of a function begins with its variables unset
            self.builder.emit(Op.FORGET, variable.first, site=origin, n=of.size)
        return InRegisters(self.builder, of, name, variable)

    def constant(self, key: int, literals: Collection[float] = ()) -> Value:
        of, numbers = self.module.constants[key]
        return [
            self.builder.constant(
                number, scalar.kind, scalar.kind == Kind.FLOAT and abs(number) not in literals
            )
            for number, (_, scalar) in zip(numbers, of.scalars, strict=True)
        ]

    def own(self, key: int, variable: Variable) -> InRegisters:
        """A global or an output, or one of a compute shader's inputs."""
        name = self.module.names.get(key, "")
        what = "{} was never set" if name else "an output was never set"
        pointer = self.in_registers(variable.type, name, what, self.declared(name or variable.type.name))
        if variable.storage == "Input":
            pointer.store(self.built_in(name))
        elif variable.initial is not None:
            pointer.store(self.constant(variable.initial))
        elif variable.storage == "Output":
            pointer.variable.sites = self.builder.allocate(variable.type.size)
            self.builder.emit(Op.FORGET, pointer.variable.sites, n=variable.type.size)
        return pointer

    def built_in(self, name: str) -> Value:
        firsts = {
            "gl_LocalInvocationID": LOCAL_ID,
            "gl_WorkGroupID": GROUP_ID,
            "gl_NumWorkGroups": GROUP_COUNT,
        }
        if name in firsts:
            return [self.special(firsts[name] + axis) for axis in range(3)]
        if name == "gl_LocalInvocationIndex":
            return [self.special(LOCAL_INDEX)]
        if name == "gl_GlobalInvocationID" and (sizes := self.module.group_size):
            return [
                self.special(GROUP_ID + axis) * size + self.special(LOCAL_ID + axis)
                for axis, size in enumerate(sizes)
            ]
        raise Unsupported(f"it uses an extension ({name})")

    def in_memory(self, of: Type, name: str, view: int, start: int, unset: str = "") -> InMemory:
        return InMemory(
            self.builder, of, name, self.builder.constant(view), (view,), packed(of, start)[0], unset
        )

    def attribute(self, key: int) -> InMemory:
        of, name = self.module.variables[key].type, self.module.names[key]
        if name.startswith("gl_") and not FROM_THE_DRAW.fullmatch(name):
            raise Unsupported(f"it uses an extension ({name})")
        pointer = self.in_memory(of, name, INPUTS, words_in(self.inputs), f"the attribute {NEVER_FILLED}")
        appended(self.inputs, of, name)
        return replace(pointer, address=self.attributes_at)

    def shared(self, key: int, of: Type, name: str) -> InMemory:
        pointer = self.in_memory(of, name, SHARED, self.shared_words, "no invocation had set the shared {}")
        self.shared_words = packed(of, self.shared_words)[1]
        return replace(pointer, line=self.declared(name))

    def counter(self, key: int, of: Type, name: str) -> InMemory:
        self.resources.append(Resource("counter", next(fields_of(of, name))[0]))
        pointer = self.in_memory(of, name, len(self.resources) - 1, 0, NEVER_FILLED)
        return replace(pointer, flags=COHERENT)

    def uniform(self, key: int, of: Type, name: str) -> InMemory:
        pointer = self.in_memory(of, name, UNIFORMS, words_in(self.uniforms))
        first_field, first_view = len(self.uniforms), len(self.resources)
        appended(self.uniforms, of, name)
        for index, (own_name, own) in enumerate(fields_of(of, name), first_field):
            if own.image:
                self.uniforms[index] = self.uniforms[index]._replace(view=len(self.resources))
                role = "sampler" if own.image.is_sampler else "image"
                self.resources.append(Resource(role, own_name, image=own.image, kind=own.kind))
        views = tuple(range(first_view, len(self.resources)))
        return replace(pointer, views=views, flags=self.coherence(key))

    def coherence(self, key: int) -> int:
        return COHERENT * bool({"Coherent", "Volatile"} & self.module.decorations[key].keys())

    def block(self, key: int, of: Type, name: str) -> InMemory:
        block, lengths = of, []
        while block.form == "Array":
            lengths.append(block.length)
            block = block.parts[0]
        is_storage = "BufferBlock" in block.decorations or self.module.variables[key].storage == "Buffer"
        first = len(self.resources)
        for indices in product(*map(range, lengths)):
            own_name = block.name + "".join(f"[{index}]" for index in indices)
            self.resources.append(Resource("storage" if is_storage else "block", own_name))
        # The driver names a member after its block only if the block has an instance name.
        place = in_block(block, block.name if name else "", self.layout)
        views = tuple(range(first, len(self.resources)))
        view = self.builder.constant(first)
        flags = self.coherence(key)
        return InMemory(
            self.builder, of, name, view, views, place, NEVER_FILLED, None, flags, blocks=len(lengths)
        )

    def store_outputs(self, required: Collection[str]) -> None:
        """At the end of a vertex shader. An output that is not `required` may be left unset."""
        builder = self.builder
        scalars = []
        for key, pointer in self.pointers.items():
            if isinstance(pointer, InRegisters) and pointer.variable.sites is not None:
                is_block = "Block" in pointer.type.decorations
                name = pointer.type.name if is_block and pointer.name else pointer.name
                word = words_in(self.outputs)
                appended(self.outputs, pointer.type, name)
                captured = self.note_captures(key, pointer.type, name)
                for n, (suffix, scalar) in enumerate(pointer.type.scalars):
                    own_name = (name + suffix).removeprefix(".")
                    needed = any(is_within(own_name, each) for each in (*required, *captured))
                    scalars.append((pointer.variable, n, own_name, scalar.kind, word, needed))
                    word += 2 if scalar.kind == Kind.DOUBLE else 1
        where = builder.constant(OUTPUTS), self.vertex * words_in(self.outputs)
        lines = {number: site.line for site, number in builder.sites.items()}
        for variable, n, name, kind, word, needed in scalars:
            assert variable.sites is not None
            if needed or variable.assigned:
                whole = re.sub(r"\.[xyzw]$", "", name)
                line = lines[variable.last_store or variable.origin]
                site = builder.site(whole, what="is left in the output", line=line)
                value, stored_at = Scalar(builder, variable.first + n, kind), self.special(variable.sites + n)
                harmless = 0 if needed else variable.origin
                builder.emit(
                    Op.STORE, 0, *where, value, stored_at, site=site, how=kind, n=word, m=harmless
                ).writes = (OUTPUTS,)

    def note_captures(self, key: int, of: Type, name: str) -> list[str]:
        """Those that the shader asks for itself, with xfb_offset."""
        own = self.module.decorations[key]
        members = [(name, own)]
        members += [(name + of.suffix(index), own | each) for index, each in of.member_decorations.items()]
        found = [
            CapturedOutput(
                member.removeprefix("."), each.get("XfbBuffer", 0), each["Offset"], each.get("XfbStride", 0)
            )
            for member, each in members
            if "Offset" in each
        ]
        self.captures += found
        return [each.name for each in found]
