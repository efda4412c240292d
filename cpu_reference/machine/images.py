"""The instructions on samplers and images. To the machine, each is a block of texels with x, y and z."""

from dataclasses import replace
from typing import NamedTuple

from glports.cpu_reference.machine.builder import Scalar
from glports.cpu_reference.machine.builtins import Value, maximum, minimum, to_real
from glports.cpu_reference.machine.code import OF_TEXEL, Function, Kind, Op, Property
from glports.cpu_reference.machine.layouts import packed
from glports.cpu_reference.machine.pointers import INDEX, InMemory
from glports.cpu_reference.machine.spirv import Image, Type

AXES = {"1D": 1, "Buffer": 1, "2D": 2, "Rect": 2, "Cube": 2, "3D": 3}
# The optional operands, in the order of the bits that announce them.
OPTIONS = ("bias", "lod", "gradients", "offset", "offset", "offsets", "sample")


class Handle(NamedTuple):
    """A sampler or an image that has been loaded from its uniform."""

    uniform: InMemory
    view: Scalar

    @property
    def image(self) -> Image:
        assert self.uniform.type.image
        return self.uniform.type.image

    @property
    def axes(self) -> int:
        return AXES[self.image.dimension]

    def ask(self, what: int) -> Scalar:
        return self.view.builder.compute(Op.PROPERTY, Kind.INT, self.view, how=what)

    def at_level(self, level: Scalar) -> "Handle":
        builder = self.view.builder
        site = builder.site(f"the mipmap levels of {self.uniform.name}", what="is used as an index into")
        return self._replace(view=builder.compute(Op.LEVEL, Kind.UINT, self.view, level, site=site))

    def size(self) -> Value:
        size = [self.ask(Property.WIDTH + axis) for axis in range(self.axes)]
        if self.image.arrayed:
            size.append(self.ask(Property.DEPTH) / (6 if self.image.dimension == "Cube" else 1))
        return size

    def texel(self, at: Value, of: Type) -> InMemory:
        """A fetch outside a texture is a fault. Outside an image, GL defines what happens."""
        builder = self.view.builder
        zero = builder.constant(0)
        x, y, z = (at[0], zero, at[1]) if self.axes == 1 and self.image.arrayed else [*at, zero, zero][:3]
        site = builder.site(self.uniform.name, what="is used as an index into")
        address = builder.compute(
            Op.TEXEL, Kind.INT, self.view, x, y, z, site=site, how=self.image.is_sampler
        )
        return replace(
            self.uniform,
            type=of,
            name=f"{self.uniform.name}[{', '.join([INDEX] * len(at))}]",
            view=self.view,
            place=packed(of)[0],
            unset="{} lies in bytes of a buffer that were never filled",
            flags=self.uniform.flags | OF_TEXEL,
            shift=0,
            address=address,
            indices=(*self.uniform.indices, *at),
        )

    def fetch(self, at: Value, of: Type, options: dict[str, Value]) -> Value:
        offset = options.get("offset", [])
        at = [each + offset[axis] if axis < len(offset) else each for axis, each in enumerate(at)]
        return (self.at_level(*options["lod"]) if "lod" in options else self).texel(at, of).load()

    def sample(self, at: Value, options: dict[str, Value], channels: list[int], gathers: bool) -> Value:
        builder = self.view.builder
        zero = builder.constant(0)
        is_cube = self.image.dimension == "Cube"
        layer = zero
        if self.image.arrayed:
            nearest = (at[self.axes + is_cube] + 0.5).apply(Function.FLOOR)
            last = to_real(Kind.FLOAT, self.size()[-1] - 1)
            layer = minimum(maximum(nearest, 0), last).apply(Function.TO_WHOLE, kind=Kind.INT)
        if is_cube:
            *at, face = on_cube(*at[:3])
            layer = layer * 6 + face
        if self.image.dimension == "Rect":
            at = [each / to_real(Kind.FLOAT, size) for each, size in zip(at, self.size(), strict=False)]
        lod = options.get("lod", [zero])[0]
        if "gradients" in options:  # GL lets a driver estimate the level, so it may be any
            lod = builder.constant(0, Kind.FLOAT).apply(Function.WIDEN_BOUND, 32)

        site = builder.site(self.uniform.name, what="is used as a coordinate in")
        kind = self.uniform.type.kind
        place = [*at[: self.axes], zero, zero][:3]
        result = []
        for n, channel in enumerate(channels):
            offset = (
                options["offsets"][2 * n : 2 * n + 2] if "offsets" in options else options.get("offset", [])
            )
            corner = (4 if "offsets" in options else n + 1) * gathers
            operands = self.view, *place, layer, lod, *[*offset, zero, zero, zero][:3]
            result.append(
                builder.compute(
                    Op.SAMPLE, kind, *operands, site=site, how=channel | kind << 2, n=self.axes, m=corner
                )
            )
        return result


def on_cube(x: Scalar, y: Scalar, z: Scalar) -> Value:
    """s, t and the face, by the OpenGL specification's table for the selection of cube map images."""
    along_x = (abs(x) > abs(y)) & (abs(x) > abs(z))
    along_y = abs(y) > abs(z)
    # Where two axes are equal, either face may be taken. The sample is then on an edge, and unsure anyway.

    def pick(for_x: Scalar, for_y: Scalar, for_z: Scalar) -> Scalar:
        return along_x.select(for_x, along_y.select(for_y, for_z))

    major = pick(x, y, z)
    negative = major < 0
    s = pick(negative.select(z, -z), x, negative.select(-x, x))
    t = pick(-y, negative.select(-z, z), -y)
    face = pick(*(x.builder.constant(first, Kind.INT) for first in (0, 2, 4))) + negative.as_kind(Kind.INT)
    return [0.5 * (s / abs(major) + 1), 0.5 * (t / abs(major) + 1), face]


def options_of(mask: int, operands: list[Value]) -> dict[str, Value]:
    given = iter(operands)
    options = {}
    for bit, name in enumerate(OPTIONS):
        if mask >> bit & 1:
            options[name] = next(given) + (next(given) if name == "gradients" else [])
    return options
