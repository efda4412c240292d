"""Read a SPIR-V module, as glslang writes it for OpenGL. The numbers are the SPIR-V specification's."""

import struct
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.program import ImageType, Stage, Unsupported


def parse_table(runs: str) -> dict[int, str]:
    """Parse a table of names, so that '5 A B 9 C' gives {5: 'A', 6: 'B', 9: 'C'}."""
    names = {}
    number = 0
    for word in runs.split():
        if word.isdigit():
            number = int(word)
        else:
            names[number] = word
            number += 1
    return names


OPCODES = parse_table(
    """0 Nop Undef SourceContinued Source SourceExtension Name MemberName String Line
    10 Extension ExtInstImport ExtInst  14 MemoryModel EntryPoint ExecutionMode Capability
    19 TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage
    TypeArray TypeRuntimeArray TypeStruct  32 TypePointer TypeFunction
    41 ConstantTrue ConstantFalse Constant ConstantComposite  46 ConstantNull
    54 Function FunctionParameter FunctionEnd FunctionCall
    59 Variable ImageTexelPointer Load Store  65 AccessChain  68 ArrayLength  71 Decorate MemberDecorate
    77 VectorExtractDynamic VectorInsertDynamic VectorShuffle CompositeConstruct CompositeExtract
    CompositeInsert CopyObject Transpose
    87 ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod
    ImageSampleProjImplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod
    ImageSampleProjDrefExplicitLod ImageFetch ImageGather ImageDrefGather ImageRead ImageWrite Image
    103 ImageQuerySizeLod ImageQuerySize ImageQueryLod ImageQueryLevels ImageQuerySamples
    109 ConvertFToU ConvertFToS ConvertSToF ConvertUToF  115 FConvert  124 Bitcast
    126 SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod  141 FMod
    VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix OuterProduct
    Dot IAddCarry ISubBorrow UMulExtended SMulExtended  154 Any All IsNan IsInf
    164 LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual
    UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual
    SLessThanEqual FOrdEqual  182 FOrdNotEqual FUnordNotEqual FOrdLessThan  186 FOrdGreaterThan
    188 FOrdLessThanEqual  190 FOrdGreaterThanEqual
    194 ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
    BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount
    207 DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
    218 EmitVertex EndPrimitive EmitStreamVertex EndStreamPrimitive
    224 ControlBarrier MemoryBarrier  227 AtomicLoad  229 AtomicExchange AtomicCompareExchange
    232 AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax
    AtomicAnd AtomicOr AtomicXor
    245 Phi LoopMerge SelectionMerge Label Branch BranchConditional Switch Kill Return ReturnValue
    Unreachable  317 NoLine  330 ModuleProcessed
    4428 SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR"""
)
GLSL_FUNCTIONS = parse_table(
    """1 Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees Sin Cos Tan Asin Acos
    Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt Determinant
    MatrixInverse Modf ModfStruct FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp FMix IMix Step
    SmoothStep Fma Frexp FrexpStruct Ldexp PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16
    PackHalf2x16 PackDouble2x32
    UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8 UnpackDouble2x32
    Length Distance Cross Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb
    InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset"""
)
DECORATIONS = parse_table(
    """2 Block BufferBlock RowMajor  6 ArrayStride MatrixStride  11 BuiltIn  13 NoPerspective Flat Patch
    Centroid Sample  21 Volatile  23 Coherent  29 Stream Location Component  35 Offset XfbBuffer XfbStride"""
)
STORAGE = parse_table(
    "0 UniformConstant Input Uniform Output Workgroup  6 Private Function  10 AtomicCounter  12 Buffer"
)
DIMENSIONS = parse_table("0 1D 2D 3D Cube Rect Buffer")
IMAGE_FORMATS = parse_table(
    """1 RGBA32F RGBA16F R32F RGBA8 RGBA8_SNORM RG32F RG16F R11F_G11F_B10F R16F RGBA16 RGB10_A2 RG16 RG8 R16
    R8 RGBA16_SNORM RG16_SNORM RG8_SNORM R16_SNORM R8_SNORM RGBA32I RGBA16I RGBA8I R32I RG32I RG16I RG8I R16I
    R8I RGBA32UI RGBA16UI RGBA8UI R32UI RGB10_A2UI RG32UI RG16UI RG8UI R16UI R8UI"""
)
MODES = parse_table(
    """0 Invocations SpacingEqual SpacingFractionalEven SpacingFractionalOdd VertexOrderCw VertexOrderCcw
    PixelCenterInteger OriginUpperLeft OriginLowerLeft EarlyFragmentTests PointMode  17 LocalSize
    19 InputPoints InputLines InputLinesAdjacency Triangles InputTrianglesAdjacency Quads Isolines
    OutputVertices OutputPoints OutputLineStrip OutputTriangleStrip"""
)
NAME_PREFIX = "glports_"  # put before a name that glslang would refuse, and taken off again here
IGNORED_PREFIXES = ("Nop", "Source", "Extension", "MemoryModel", "Capability", "NoLine", "Module")


@dataclass(eq=False)
class Type:
    """A SPIR-V type. `form` is what follows OpType in its name, or Scalar for Bool, Int and Float."""

    form: str
    kind: Kind = Kind.UINT  # of its scalars, or of an image's
    parts: list["Type"] = field(default_factory=list)  # the members, or else the one type of all elements
    length: int = 0
    name: str = ""
    image: ImageType | None = None
    decorations: dict[str, int] = field(default_factory=dict)
    member_names: dict[int, str] = field(default_factory=dict)
    member_decorations: dict[int, dict[str, int]] = field(default_factory=dict)

    def part(self, index: int) -> "Type":
        return self.parts[index if self.form == "Struct" else 0]

    def suffix(self, index: int) -> str:
        if self.form == "Struct":
            return f".{self.member_names.get(index, index)}"
        return f".{'xyzw'[index]}" if self.form == "Vector" else f"[{index}]"

    @cached_property
    def size(self) -> int:
        """The number of scalars in it."""
        return self.start_of(self.length) if self.parts else int(self.form != "Void")

    def start_of(self, index: int) -> int:
        if self.form == "Struct":
            return sum(part.size for part in self.parts[:index])
        return index * self.parts[0].size

    @cached_property
    def scalars(self) -> list[tuple[str, "Type"]]:
        """Its scalars, each with the suffix that reaches it from a variable's name, such as `[1].x`."""
        if not self.parts:
            return [("", self)] * self.size
        return [
            (self.suffix(index) + suffix, scalar)
            for index in range(self.length)
            for suffix, scalar in self.part(index).scalars
        ]


class SpirvInstruction(NamedTuple):
    name: str
    words: list[int]  # where there is a result, its type and its id come first
    line: int


class GlobalVariable(NamedTuple):
    type: Type
    storage: str
    initial: int | None = None  # the id of its initialiser


@dataclass
class Function:
    parameters: list[int] = field(default_factory=list)
    body: list[SpirvInstruction] = field(default_factory=list)


def text_of(words: list[int]) -> str:
    """Decode a string operand, which ends with a zero byte."""
    text = np.array(words, np.uint32).tobytes().partition(b"\0")[0]
    return text.decode(errors="replace").replace(NAME_PREFIX, "")


class Module:
    """A parsed module. `first_lines` gives each source file's line offset in the joined source."""

    def __init__(self, binary: bytes, first_lines: dict[str, int]) -> None:
        self.names: dict[int, str] = {}
        self.types: dict[int, Type] = {}
        self.constants: dict[int, tuple[Type, list[float]]] = {}
        self.variables: dict[int, GlobalVariable] = {}
        self.functions: dict[int, Function] = {}
        self.decorations: defaultdict[int, dict[str, int]] = defaultdict(dict)
        self.member_names: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self.member_decorations: defaultdict[int, dict[int, dict[str, int]]] = defaultdict(dict)
        self.stage = Stage.COMPUTE
        self.modes: dict[str, tuple[int, ...]] = {}
        self.main = 0
        self.used: set[str] = set()  # the names of the instructions in it

        words = np.frombuffer(binary, np.uint32).tolist()
        function = None
        line = 0
        at = 5  # past the header
        while at < len(words):
            count, opcode = divmod(words[at], 1 << 16)
            operands = words[at + 1 : at + count]
            at += count
            # OPCODES is meant to cover all of core GLSL, so without an extension a gap in it is our own bug.
            if opcode not in OPCODES and self.used & {"Extension", "SourceExtension"}:
                raise Unsupported(f"SPIR-V instruction {opcode} is not known, and may belong to an extension")
            self.used.add(name := OPCODES[opcode])
            if name == "Line":
                line = first_lines.get(self.names[operands[0]], 0) + operands[1]
            elif name == "Function":
                function = self.functions[operands[1]] = Function()
            elif function and name == "FunctionParameter":
                function.parameters.append(operands[1])
            elif name == "FunctionEnd":
                function = None
            elif name.startswith(IGNORED_PREFIXES):
                continue
            elif function:
                function.body.append(SpirvInstruction(name, operands, line))
            else:
                self.declare(name, operands)

    def declare(self, name: str, words: list[int]) -> None:
        if name in ("Name", "String", "ExtInstImport"):
            self.names[words[0]] = text_of(words[1:])
        elif name == "MemberName":
            self.member_names[words[0]][words[1]] = text_of(words[2:])
        elif name == "Decorate":
            self.decorations[words[0]][DECORATIONS.get(words[1], "")] = words[-1]
        elif name == "MemberDecorate":
            decorations = self.member_decorations[words[0]].setdefault(words[1], {})
            decorations[DECORATIONS.get(words[2], "")] = words[-1]
        elif name == "EntryPoint":
            self.stage, self.main = list(Stage)[words[0]], words[1]
        elif name == "ExecutionMode":
            self.modes[MODES.get(words[1], "")] = tuple(words[2:])
        elif name == "Variable":
            pointee = self.types[words[0]].parts[0]
            self.variables[words[1]] = GlobalVariable(pointee, STORAGE.get(words[2], ""), *words[3:])
        elif name.startswith("Type"):
            self.types[words[0]] = self.type_of(name.removeprefix("Type"), words[0], words[1:])
        elif name.startswith("Constant") or name == "Undef":
            of = self.types[words[0]]
            self.constants[words[1]] = of, self.scalars_of(name, of, words[2:])

    def type_of(self, form: str, type_id: int, words: list[int]) -> Type:
        optional = words[1] if len(words) > 1 else 0  # an integer's signedness, or a vector's length
        if form == "Bool":
            return Type("Scalar", Kind.BOOL)
        if form in ("Int", "Float"):
            kinds = {("Int", 32, 1): Kind.INT, ("Int", 32, 0): Kind.UINT}
            kinds |= {("Float", 32, 0): Kind.FLOAT, ("Float", 64, 0): Kind.DOUBLE}
            if (kind := kinds.get((form, words[0], optional))) is None:
                raise Unsupported(f"it uses an extension ({form.lower()} of {words[0]} bits)")
            return Type("Scalar", kind)
        if form == "SampledImage":
            return self.types[words[0]]
        if form == "Image":
            texel, dimension, _, arrayed, multisampled, sampled, image_format = words[:7]
            about = DIMENSIONS[dimension], bool(arrayed), bool(multisampled), sampled == 1
            return Type(
                form, self.types[texel].kind, image=ImageType(*about, IMAGE_FORMATS.get(image_format))
            )
        made = Type(form, name=self.names.get(type_id, ""), decorations=self.decorations[type_id])
        if form == "Struct":
            made.parts = [self.types[each] for each in words]
            made.length = len(words)
            made.member_names = self.member_names[type_id]
            made.member_decorations = self.member_decorations[type_id]
        elif form == "Pointer":
            made.parts = [self.types[words[1]]]
        elif form in ("Vector", "Matrix", "Array", "RuntimeArray"):
            made.parts = [self.types[words[0]]]
            made.kind = made.parts[0].kind
            made.length = int(self.constants[words[1]][1][0]) if form == "Array" else optional
        return made

    def scalars_of(self, name: str, of: Type, words: list[int]) -> list[float]:
        if name == "ConstantComposite":
            return [scalar for each in words for scalar in self.constants[each][1]]
        if name == "Constant":
            code = {Kind.FLOAT: "f", Kind.DOUBLE: "d", Kind.INT: "i", Kind.UINT: "I"}[of.kind]
            return [float(*struct.unpack(f"={code}", np.array(words, np.uint32).tobytes()))]
        return [float(name == "ConstantTrue")] * of.size
