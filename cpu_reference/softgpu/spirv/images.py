"""Lower the instructions on samplers and images. The interpreter sees each as texels with x, y and z."""

from dataclasses import replace
from operator import truediv
from typing import NamedTuple

from glports.cpu_reference.softgpu.instructions import OF_TEXEL, Derivative, Kind, Lookup, Op, Property
from glports.cpu_reference.softgpu.program import ImageType, Origin, ValueUse
from glports.cpu_reference.softgpu.spirv.builder import Scalar
from glports.cpu_reference.softgpu.spirv.builtins import Value, derivative, maximum, minimum, split, to_float
from glports.cpu_reference.softgpu.spirv.layouts import packed_layout
from glports.cpu_reference.softgpu.spirv.module import Type
from glports.cpu_reference.softgpu.spirv.pointers import INDEX, InMemory, checked_index

AXES = {"1D": 1, "Buffer": 1, "2D": 2, "Rect": 2, "Cube": 2, "3D": 3}
# The optional operands, in the order of the bits that announce them.
OPTIONS = ("bias", "lod", "gradients", "offset", "offset", "offsets", "sample")
CUBE_FACES = 6
SAMPLE_OPERANDS = 16  # those that are not given are zero


class Handle(NamedTuple):
    """A sampler or an image that has been loaded from its uniform."""

    uniform: InMemory
    view: Scalar

    @property
    def image(self) -> ImageType:
        assert self.uniform.type.image
        return self.uniform.type.image

    @property
    def axes(self) -> int:
        return AXES[self.image.dimension]

    @property
    def zero(self) -> Scalar:
        return self.view.builder.constant(0)

    def query_property(self, what: int) -> Scalar:
        return self.view.builder.compute(Op.PROPERTY, Kind.INT, self.view, n=what)

    def needs_level(self) -> Scalar:
        return self.query_property(Property.NEEDS_LEVEL).as_kind(Kind.BOOL)

    def size(self) -> Value:
        size = [self.query_property(Property.WIDTH + axis) for axis in range(self.axes)]
        if self.image.arrayed:
            size.append(
                self.query_property(Property.DEPTH) / (CUBE_FACES if self.image.dimension == "Cube" else 1)
            )
        return size

    def query(self, what: str, level: Value) -> Value:
        if what in ("Levels", "Samples"):
            return [self.query_property(Property[what.upper()])]
        size = self.size()
        if level:
            name = f"the mipmap levels of {self.uniform.name}"
            shift = checked_index(name, level[0], maximum(self.query_property(Property.LEVELS), 1), None, 1)
            size[: self.axes] = [maximum(each >> shift, minimum(each, 1)) for each in size[: self.axes]]
        return size

    def xyz(self, at: Value) -> Value:
        """Pad a coordinate to three axes. The layers of a 1D array count as depth, as all layers do."""
        if self.axes == 1 and self.image.arrayed:
            return [at[0], self.zero, at[1]]
        return [*at, self.zero, self.zero][:3]

    def texel(self, at: Value, of: Type) -> InMemory:
        """Point at a texel of an image. The place is not checked, as GL defines what happens outside."""
        builder = self.view.builder
        site = builder.site(self.uniform.name, ValueUse.INDEX, is_dangerous=True)
        return replace(
            self.uniform,
            type=of,
            name=f"{self.uniform.name}[{', '.join([INDEX] * len(at))}]",
            view=self.view,
            layout=packed_layout(of)[0],
            unset="the texel {} was never filled",
            flags=self.uniform.flags | OF_TEXEL,
            shift=0,
            address=builder.compute(Op.TEXEL, Kind.INT, self.view, *self.xyz(at), site=site),
            indices=(*self.uniform.indices, *at),
        )

    def look_up(self, how: Lookup, operands: Value, channel: int = 0) -> Value:
        """Emit a texture read. `operands` follow the view, in the order that instructions.py gives."""
        builder, kind, name = self.view.builder, self.uniform.type.kind, self.uniform.name
        site = builder.site(name, ValueUse.COORDINATE, is_dangerous=how == Lookup.FETCH)
        origin = builder.origin(Origin.UNSET, "a texel of {} was never filled", name, self.uniform.views[0])
        first = builder.allocate(4)
        operands = ([self.view, *operands] + [self.zero] * SAMPLE_OPERANDS)[:SAMPLE_OPERANDS]
        results, n = range(first, first + 4), self.axes | channel << 2
        builder.emit(
            Op.SAMPLE, *operands, to=first, kind=kind, site=site, flags=how, n=n, m=origin, variables=results
        )
        return [builder.compute(Op.MOVE, kind, Scalar(builder, each, kind)) for each in results]

    def fetch(self, at: Value, options: dict[str, Value]) -> Value:
        offset = options.get("offset", [])
        at = [each + offset[axis] if axis < len(offset) else each for axis, each in enumerate(at)]
        for sample in options.get("sample", []):
            count = self.query_property(Property.SAMPLES)
            # An incomplete texture has no samples, and reads as black.
            count = count.equals(0).select(sample + 1, count)
            checked_index(f"the samples of {self.uniform.name}", sample, count, None, 1)
        return self.look_up(Lookup.FETCH, [*self.xyz(at), self.zero, *options.get("lod", [])])

    def sample(self, name: str, at: Value, extra: Scalar | None, options: dict[str, Value]) -> Value:
        """Lower the instruction `name`. `extra` is a shadow sampler's reference, or a channel to gather."""
        zero = self.zero
        is_cube = self.image.dimension == "Cube"
        count = 3 if is_cube else self.axes
        reference = extra if extra and "Dref" in name else zero
        if "Proj" in name:
            reference = reference / at[count] if "Dref" in name else zero
            at = [each / at[count] for each in at[:count]]
        layer = self.nearest_layer(at[count]) if self.image.arrayed and name != "QueryLod" else zero
        at = at[:count]

        across, up = options.get("gradients", [])[:count], options.get("gradients", [])[count:]
        if "Implicit" in name or name == "QueryLod":
            across, up = (
                [
                    derivative(op, Derivative.EITHER, each, "the level of detail of a texture read")
                    for each in at
                ]
                for op in (Op.DERIVATIVE_X, Op.DERIVATIVE_Y)
            )
        if is_cube:
            at, face, across, up = on_cube(at, across, up)
            layer = layer * CUBE_FACES + face
        if self.image.dimension == "Rect":
            sizes = [to_float(Kind.FLOAT, each) for each in self.size()]
            at, across, up = (list(map(truediv, each, sizes)) for each in (at, across, up))

        def operands(offset: Value) -> Value:
            level = options.get("lod") or options.get("bias") or [zero]
            place, offset, *gradients = ([*each, zero, zero, zero][:3] for each in (at, offset, across, up))
            return [*place, layer, *level, reference, *offset, *gradients[0], *gradients[1]]

        offset = options.get("offset", [])
        if "Gather" not in name:
            how = Lookup.BY_GRADIENTS if across else Lookup.AT_LEVEL
            return self.look_up(Lookup.QUERY_LEVEL if name == "QueryLod" else how, operands(offset))
        channel = int(zero.builder.known(extra) or 0) if extra and name == "Gather" else 0
        if offsets := options.get("offsets"):
            return [self.look_up(Lookup.GATHER, operands(each), channel)[3] for each in split(offsets, 2)]
        return self.look_up(Lookup.GATHER, operands(offset), channel)

    def nearest_layer(self, coordinate: Scalar) -> Scalar:
        last = to_float(Kind.FLOAT, self.size()[-1] - 1)
        return maximum(minimum(coordinate.apply(Op.ROUND), last), 0).apply(Op.TO_WHOLE, kind=Kind.INT)


def on_cube(direction: Value, across: Value, up: Value) -> tuple[Value, Scalar, Value, Value]:
    """Return s and t, the face, and their gradients, by the OpenGL specification's table of cube faces."""
    x, y, z = direction
    along_x = (abs(x) > abs(y)) & (abs(x) > abs(z))
    along_y = abs(y) > abs(z)
    # Where two axes are equal, either face may be taken. The sample is then on an edge, and unsure anyway.

    def pick(for_x: Scalar, for_y: Scalar, for_z: Scalar) -> Scalar:
        return along_x.select(for_x, along_y.select(for_y, for_z))

    negative = pick(x, y, z) < 0

    def on_face(x: Scalar, y: Scalar, z: Scalar) -> Value:
        major = pick(x, y, z)
        s = pick(negative.select(z, -z), x, negative.select(-x, x))
        return [s, pick(-y, negative.select(-z, z), -y), negative.select(-major, major)]

    *place, major = on_face(x, y, z)
    place = [each.apply(Op.DIVIDE, major, undefined="a cube map's direction of zero") for each in place]

    def slopes(change: Value) -> Value:
        *own, of_major = on_face(*change) if change else [major]
        return [0.5 * (each - at * of_major) / major for each, at in zip(own, place, strict=False)]

    face = pick(*(x.builder.constant(first, Kind.INT) for first in (0, 2, 4))) + negative.as_kind(Kind.INT)
    return [0.5 * (each + 1) for each in place], face, slopes(across), slopes(up)


def options_of(mask: int, operands: list[Value]) -> dict[str, Value]:
    given = iter(operands)
    options = {}
    for bit, name in enumerate(OPTIONS):
        if mask >> bit & 1:
            options[name] = next(given) + (next(given) if name == "gradients" else [])
    return options
