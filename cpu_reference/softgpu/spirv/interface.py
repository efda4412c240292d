"""A stage's inputs and outputs. Each is an ordinary variable, filled before main() or written out after it.

Between stages they lie in tables, with a row for each *slot* and a column for each invocation or vertex.
A few slots are internal, and have names that no shader could give.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from glports.cpu_reference.softgpu import instructions
from glports.cpu_reference.softgpu.instructions import Derivative, Kind, Op
from glports.cpu_reference.softgpu.program import (
    CapturedOutput,
    Interpolation,
    Origin,
    Sampling,
    Site,
    Slot,
    Stage,
    Unsupported,
    ValueUse,
)
from glports.cpu_reference.softgpu.spirv.builder import Scalar
from glports.cpu_reference.softgpu.spirv.builtins import Value, fwidth, maximum, minimum
from glports.cpu_reference.softgpu.spirv.layouts import fields_of
from glports.cpu_reference.softgpu.spirv.module import Type
from glports.cpu_reference.softgpu.spirv.pointers import InMemory, InRegisters, Pointer, checked_index
from glports.cpu_reference.softgpu.spirv.variables import Variables

VERTEX = "vertex column"  # where a vertex of the primitive is in the stage before. Slot.column says which
KEPT = "not discarded"
STRIP, STREAM, EMITTED = "strip number", "stream number", "vertices emitted"
STREAMS = 4
WORD = Type("Scalar", Kind.UINT)
PER_INVOCATION = (
    "gl_InvocationID",
    "gl_PrimitiveID",
    "gl_PrimitiveIDIn",
    "gl_PatchVerticesIn",
    "gl_TessCoord",
)
CORE_COMPUTE_BUILT_INS = range(24, 30)  # from NumWorkgroups to LocalInvocationIndex
CLAMPED = ("gl_FrontColor", "gl_BackColor", "gl_FrontSecondaryColor", "gl_BackSecondaryColor")
INPUT_NEVER_SET = "{} is never set by the stage before"
OUTPUT_NEVER_SET = "the output {} was never set"
AFTER_DISCARD = (
    "a derivative, or a texture read that needs one, comes after a neighbouring pixel was discarded"
)


class StageInterface:
    """Emits the IR that reads a stage's inputs and writes its outputs, and lists their slots."""

    def __init__(self, variables: Variables, source: str, patch_vertices: int) -> None:
        self.variables = variables
        self.builder = variables.builder
        self.module = variables.module
        self.stage = self.module.stage
        self.source = source
        self.patch_vertices = patch_vertices
        self.inputs: list[Slot] = []
        self.gathered: list[Slot] = []
        self.outputs: list[Slot] = []
        self.captures: list[CapturedOutput] = []
        self.output_pointers: dict[int, Pointer] = {}
        self.emissions: list[tuple[int, InRegisters, int]] = []
        self.may_have_discarded = False

        for key, variable in self.module.variables.items():
            if variable.storage == "Input":
                variables.pointers[key] = self.input(key, variable.type)
            elif variable.storage == "Output":
                variables.pointers[key] = self.output_pointers[key] = self.output(key, variable.type)
        self.kept = self.counter(1)
        self.emitted = self.counter(0)
        self.strips = self.counter(0, STREAMS)

    def raw_register(self, register: int) -> Scalar:
        return Scalar(self.builder, register, Kind.UINT)

    def counter(self, start: int, count: int = 1) -> InRegisters:
        of = WORD if count == 1 else Type("Array", parts=[WORD], length=count)
        pointer = self.variables.in_registers(of, "the streams", starts_unset=False)
        pointer.store([self.builder.constant(start)] * count)
        return pointer

    def is_arrayed(self, key: int) -> bool:
        """Whether it has an element for each vertex of a patch or a primitive."""
        variable = self.module.variables[key]
        inner = variable.type.parts[0] if variable.type.form == "Array" else variable.type
        decorations = self.module.decorations[key], *inner.member_decorations.values()
        if any("Patch" in each for each in decorations):
            return False
        if variable.storage == "Output":
            return self.stage == Stage.TESSELLATION_CONTROL
        takes_primitives = self.stage not in (Stage.VERTEX, Stage.FRAGMENT, Stage.COMPUTE)
        return takes_primitives and variable.type.form == "Array"

    def name_of(self, key: int, of: Type) -> str:
        """A block is known by the name of its type, and its members by theirs alone if they are built in."""
        if "Block" not in of.decorations:
            return self.module.names.get(key, "")
        return "" if of.name.startswith("gl_") else of.name

    def slots_of(self, key: int, of: Type, unset: str) -> Iterator[Slot]:
        """Yield a slot for each scalar of a variable. `of` is its type for one vertex."""
        whole, own = self.name_of(key, of), self.module.decorations[key]
        # glslang gives every variable a location, and only those in the source are the driver's too.
        is_located = whole and re.search(rf"\blocation\s*=[^;{{]*\b{whole}\b", self.source)
        location = own.get("Location") if is_located else None
        unset_origin = Origin.UNSET_OUTPUT if self.module.variables[key].storage == "Output" else Origin.UNSET
        members = [(whole, of, own)]
        if "Block" in of.decorations:
            members = [
                (whole + of.suffix(index), part, own | of.member_decorations.get(index, {}))
                for index, part in enumerate(of.parts)
            ]
        for member, member_type, decorations in members:
            qualifiers = (each for each in Interpolation if each.value in decorations)
            interpolation, stream = next(qualifiers, Interpolation.SMOOTH), decorations.get("Stream", 0)
            sampling = next((each for each in Sampling if each.value in decorations), Sampling.CENTRE)
            for name, field in fields_of(member_type, member):
                own_name = re.findall(r"\w+", member)[-1]
                line = self.variables.declaration_line(own_name) or self.variables.declaration_line("main")
                origin = self.builder.number(Site(line, name, unset_origin, unset))
                columns = field.parts * field.length if field.form == "Matrix" else [field]
                for column, vector in enumerate(columns):
                    for row in range(vector.size):
                        component = decorations.get("Component", 0) + row
                        slot = Slot(name, column, row, field.kind, location, component, interpolation, stream)
                        yield slot._replace(origin=origin, sampling=sampling)
                    if location is not None:  # a location has room for two doubles
                        location += 2 if field.kind == Kind.DOUBLE and vector.size > 2 else 1

    # Inputs

    def read_input(self, slot: Slot) -> Scalar:
        self.inputs.append(slot)
        return self.builder.compute(Op.INPUT, slot.kind, n=len(self.inputs) - 1)

    def gather(self, slots: list[Slot], vertex: int) -> Value:
        column = self.read_input(Slot(VERTEX, vertex, 0, Kind.UINT))
        self.gathered += slots
        first = len(self.gathered) - len(slots)
        return [
            self.builder.compute(Op.GATHER, slot.kind, column, site=slot.origin, n=number)
            for number, slot in enumerate(slots, first)
        ]

    def input(self, key: int, of: Type) -> InRegisters:
        name = self.module.names.get(key, "")
        what = "{} is past the last vertex of the patch"
        line = self.variables.declaration_line(name)
        pointer = self.variables.in_registers(of, name, what, line, starts_unset=self.is_arrayed(key))
        if self.stage == Stage.COMPUTE:
            pointer.store(self.compute_built_in(name, self.module.decorations[key]["BuiltIn"]))
        elif self.stage == Stage.VERTEX:
            never_filled = "the attribute {} lies in bytes that were never filled"
            pointer.store([self.read_input(slot) for slot in self.slots_of(key, of, never_filled)])
        elif self.is_arrayed(key):
            slots = list(self.slots_of(key, of.parts[0], INPUT_NEVER_SET))
            for vertex in range(min(self.patch_vertices or of.length, of.length)):
                pointer.part(self.builder.constant(vertex)).store(self.gather(slots, vertex))
        elif self.stage == Stage.FRAGMENT or name in PER_INVOCATION:
            pointer.store([self.read_input(slot) for slot in self.slots_of(key, of, INPUT_NEVER_SET)])
        else:  # it belongs to a whole patch, and every vertex has a copy
            pointer.store(self.gather(list(self.slots_of(key, of, INPUT_NEVER_SET)), 0))
        return pointer

    def at_centroid(self, part: InRegisters) -> Value:
        """Read a part of a fragment shader's input as if that were declared `centroid`."""
        pointers = self.variables.pointers.items()
        key = next(key for key, each in pointers if getattr(each, "variable", None) is part.variable)
        of = self.module.variables[key].type
        copy = self.variables.in_registers(of, starts_unset=False)
        slots = self.slots_of(key, of, INPUT_NEVER_SET)
        copy.store([self.read_input(slot._replace(sampling=Sampling.CENTROID)) for slot in slots])
        return replace(part, variable=copy.variable).load()

    def compute_built_in(self, name: str, number: int) -> Value:
        """Return the value of a compute shader's built-in input, which has this number in SPIR-V."""
        if number not in CORE_COMPUTE_BUILT_INS:
            raise Unsupported(f"it uses an extension ({name})")
        if name == "gl_NumWorkGroups":
            of = Type("Vector", parts=[WORD], length=3)
            return self.variables.uniform(0, of, name).load()
        local = [self.raw_register(instructions.LOCAL_ID + axis) for axis in range(3)]
        group = [self.raw_register(instructions.GROUP_ID + axis) for axis in range(3)]
        sizes = self.module.modes["LocalSize"]
        known = {
            "gl_LocalInvocationID": local,
            "gl_WorkGroupID": group,
            "gl_LocalInvocationIndex": [self.raw_register(instructions.LOCAL_INDEX)],
            "gl_GlobalInvocationID": [group[axis] * sizes[axis] + local[axis] for axis in range(3)],
        }
        return known[name]

    # Outputs

    def output(self, key: int, of: Type) -> Pointer:
        name = self.module.names.get(key, "")
        if self.stage == Stage.TESSELLATION_CONTROL:  # a patch's invocations share their outputs
            shared = self.variables.shared(key, of, name)
            return replace(shared, unset=OUTPUT_NEVER_SET, unset_origin=Origin.UNSET_OUTPUT)
        pointer = self.variables.in_registers(of, name, starts_unset=False)
        pointer.variable.sites = self.builder.allocate(of.size)
        self.builder.forget(pointer.variable.sites, of.size, 0)
        for n, slot in enumerate(self.slots_of(key, of, OUTPUT_NEVER_SET)):
            self.builder.forget(pointer.variable.first + n, 1, slot.origin)
            self.emissions.append((len(self.outputs), pointer, n))
            self.outputs.append(slot)
        self.note_captures(key, of)
        return pointer

    def note_captures(self, key: int, of: Type) -> None:
        """Note the transform feedback that the shader asks for itself, with xfb_offset."""
        name, own = self.name_of(key, of), self.module.decorations[key]
        members = [(name, own)]
        members += [(name + of.suffix(index), own | each) for index, each in of.member_decorations.items()]
        for member, each in members:
            if "Offset" in each:
                buffer, stride = each.get("XfbBuffer", 0), each.get("XfbStride", 0)
                self.captures.append(CapturedOutput(member.removeprefix("."), buffer, each["Offset"], stride))

    def write_internal(self, name: str, value: Scalar, column: Scalar) -> None:
        """Write a value to one of the internal slots."""
        if (slot := Slot(name, 0, 0, Kind.UINT)) not in self.outputs:
            self.outputs.append(slot)
        self.builder.emit(Op.OUTPUT, value, column, n=self.outputs.index(slot))

    def write_outputs(self, column: Scalar) -> None:
        """Write out each output that has been stored to so far. A geometry shader may loop back."""
        for number, pointer, n in self.emissions:
            variable, slot = pointer.variable, self.outputs[number]
            assert variable.sites is not None
            if not (stores := variable.stores[n]) and self.stage != Stage.GEOMETRY:
                continue
            value = Scalar(self.builder, variable.first + n, slot.kind)
            if slot.name in CLAMPED:
                value = minimum(maximum(value, 0), 1)
            self.builder.emit(Op.OUTPUT, value, column, n=number)
            if len(set(stores)) > 1:
                name = f"site of {number}"
                self.write_internal(name, self.raw_register(variable.sites + n), column)
                self.outputs[number] = slot._replace(sites=self.outputs.index(Slot(name, 0, 0, Kind.UINT)))

    def finish(self) -> None:
        """Write out the outputs, at the end of main()."""
        own = self.raw_register(instructions.INVOCATION)
        if self.stage == Stage.TESSELLATION_CONTROL:
            self.finish_patch()
        elif self.stage == Stage.GEOMETRY:
            [most] = self.module.modes["OutputVertices"]
            # The strips are added in only for their radius.
            emitted = sum((each * 0 for each in self.strips.load()), self.emitted.load()[0])
            self.write_internal(EMITTED, emitted, own * (most + 1) + most)
        else:
            self.write_outputs(own)
        if self.may_have_discarded:
            self.write_internal(KEPT, self.kept.load()[0], own)
        for number, pointer, n in self.emissions:
            stores = pointer.variable.stores[n]
            self.outputs[number] = self.outputs[number]._replace(site=stores[-1] if stores else 0)

    def finish_patch(self) -> None:
        """Once all have ended, each invocation writes out its own vertex, and what belongs to the patch."""
        self.builder.emit(Op.BARRIER)
        main_line = self.variables.declaration_line("main")
        for key, pointer in self.output_pointers.items():
            assert isinstance(pointer, InMemory)
            if self.is_arrayed(key):
                pointer = pointer.part(self.raw_register(instructions.LOCAL_INDEX))
            for slot, value in zip(self.slots_of(key, pointer.type, ""), pointer.load(), strict=True):
                site = self.builder.number(Site(main_line, slot.name, usage=ValueUse.PATCH_OUTPUT))
                self.builder.emit(
                    Op.OUTPUT, value, self.raw_register(instructions.INVOCATION), n=len(self.outputs)
                )
                self.outputs.append(slot._replace(site=site))

    def emit_vertex(self, stream: Scalar) -> None:
        """Each invocation has a column for each vertex that it may emit, and one to spare."""
        builder = self.builder
        [most] = self.module.modes["OutputVertices"]
        [emitted] = self.emitted.load()
        checked_index("the output's max_vertices", emitted, builder.constant(most), None, 1)
        column = self.raw_register(instructions.INVOCATION) * (most + 1) + minimum(emitted, most)
        self.write_outputs(column)
        self.write_internal(STREAM, stream, column)
        self.write_internal(STRIP, self.strips.part(stream).load()[0], column)
        self.emitted.store([emitted + 1])
        what = "the output {} was not set again after EmitVertex()"
        for number, pointer, n in self.emissions:
            origin = builder.origin(Origin.UNSET_OUTPUT, what, self.outputs[number].name)
            builder.forget(pointer.variable.first + n, 1, origin)

    def end_primitive(self, stream: Scalar) -> None:
        strip = self.strips.part(stream)
        strip.store([strip.load()[0] + 1])

    def discard(self) -> None:
        self.kept.store([self.builder.constant(0)])
        self.builder.emit(Op.DISCARD)
        self.may_have_discarded = True

    def warn_after_discard(self, matters: Scalar | None = None) -> None:
        """GLSL leaves a derivative undefined after a discard, though most GPUs keep a helper running."""
        if self.may_have_discarded:
            is_broken = fwidth(Derivative.EITHER, self.kept.load()[0].as_kind(Kind.FLOAT)) > 0
            condition = is_broken & matters if matters else is_broken
            self.builder.warn_if(condition, Origin.DERIVATIVE, AFTER_DISCARD)
