"""The parameters of a bound texture: which of its levels are in use, and how it is sampled."""

from enum import StrEnum

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.snapshot import Sampler
from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.gl import GL, constant, parameter_query, query_array, query_floats
from glports.tools.sanitizer.snapshot import textures
from glports.tools.sanitizer.snapshot.formats import Aspect
from glports.tools.sanitizer.snapshot.textures import (
    FACES,
    LEGACY_SWIZZLES,
    MipmapChains,
    TextureLevel,
    TextureTarget,
)


class Incompleteness(StrEnum):
    """Why a texture is incomplete."""

    UNBOUND = "none is bound to its unit"
    EMPTY = "it is empty"
    CUBE_FACES = "the faces of the cube are not all there, in one size"
    MIPMAPS = "its filter needs mipmaps that it lacks"
    INTEGER_FILTER = "an integer texture needs GL_NEAREST"


class TextureParameters:
    """The parameters of the bound texture, and of the sampler object that overrides it, if there is one."""

    def __init__(self, context: Context, target: TextureTarget, sampler: int = 0) -> None:
        self.context = context
        self.target = target
        self.sampler = sampler
        self.texture_state = parameter_query(GL.glGetTexParameteriv, target)
        self.filters = GL.GL_NEAREST, GL.GL_NEAREST
        if not target.is_multisample:  # which has no sampler state
            self.filters = int(self.sampler_state("MAG_FILTER")), int(self.sampler_state("MIN_FILTER"))

    def sampler_state(self, name: str) -> float:
        query = GL.glGetSamplerParameterfv if self.sampler else GL.glGetTexParameterfv
        return query_floats(query, self.sampler or self.target, constant(f"TEXTURE_{name}"))[0]

    def border_colour(self, level: TextureLevel) -> tuple[float, ...]:
        arguments, format = (self.sampler or self.target, GL.GL_TEXTURE_BORDER_COLOR), level.readback.format
        if format.kind != Kind.FLOAT:
            query = GL.glGetSamplerParameterIiv if self.sampler else GL.glGetTexParameterIiv
            return query_array(query, *arguments, count=4)
        query = GL.glGetSamplerParameterfv if self.sampler else GL.glGetTexParameterfv
        colour = query_floats(query, *arguments, count=4)
        return tuple(min(max(each, format.least), format.greatest) for each in colour)

    def mipmap_chain(self, first: TextureLevel, count: int, axes: int) -> list[TextureLevel]:
        """Return up to `count` levels, for as long as each is half the size of the one before."""
        levels, is_stencil = [first], first.key.is_stencil
        for n in range(1, count):
            extent = *(max(side >> n, 1) for side in first.extent[:axes]), *first.extent[axes:]
            level = textures.describe_level(self.context, self.target, first.number + n, is_stencil, first)
            if not level or (level.extent, level.readback) != (extent, first.readback):
                break
            levels.append(level)
        return levels

    def levels(self, chains: MipmapChains | None = None) -> tuple[list[TextureLevel], Incompleteness | None]:
        """Return the levels from the base level on, and why the texture is incomplete, if it is.

        `chains` has what earlier calls have found, and is added to.
        """
        context, target, query = self.context, self.target, self.texture_state
        base = top = 0
        if not target.is_multisample:
            base, top = query("TEXTURE_BASE_LEVEL"), query("TEXTURE_MAX_LEVEL")
        mode = context.has("stencil textures") and query("DEPTH_STENCIL_TEXTURE_MODE")
        is_stencil = mode == GL.GL_STENCIL_INDEX
        if not (first := textures.describe_level(context, target, base, is_stencil)):
            return [], Incompleteness.EMPTY if textures.texture_at(target) else Incompleteness.UNBOUND
        axes = 3 if target == GL.GL_TEXTURE_3D else 2  # that each level halves
        count = min(max(first.extent[:axes]).bit_length(), top - base + 1) if target.has_mipmaps else 1
        chains = {} if chains is None else chains
        if len(levels := chains.get((first, count), [])) < count:  # a call from C may have completed it
            levels = chains[first, count] = self.mipmap_chain(first, count, axes)
        faces = FACES if target == GL.GL_TEXTURE_CUBE_MAP else ()
        if any(textures.level_query(face, base)("WIDTH") != first.extent[0] for face in faces):
            return [], Incompleteness.CUBE_FACES
        lacks_mipmaps = len(levels) < count and self.filters[1] not in (GL.GL_NEAREST, GL.GL_LINEAR)
        if lacks_mipmaps and not (context.has("immutable textures") and query("TEXTURE_IMMUTABLE_FORMAT")):
            return levels, Incompleteness.MIPMAPS
        is_nearest = set(self.filters) <= {GL.GL_NEAREST, GL.GL_NEAREST_MIPMAP_NEAREST}
        if first.readback.format.kind != Kind.FLOAT and not is_nearest:
            return levels, Incompleteness.INTEGER_FILTER
        return levels, None

    def swizzle_for(self, level: TextureLevel) -> tuple[int, ...]:
        """Return the texture's swizzle, applied on top of the one that a legacy format implies."""
        context, implied = self.context, level.swizzle
        if self.target.is_multisample and not context.has("multisample parameters"):
            return implied
        if level.readback.aspect is Aspect.DEPTH and context.is_compatible:
            mode = name_of(self.texture_state("DEPTH_TEXTURE_MODE"), "^GL_(LUMINANCE|INTENSITY|ALPHA|RED)$")
            implied = LEGACY_SWIZZLES[mode.removeprefix("GL_")]
        if not context.has("swizzles"):
            return implied
        channels = GL.GL_RED, GL.GL_GREEN, GL.GL_BLUE, GL.GL_ALPHA
        sources = dict(zip(channels, implied, strict=True)) | {GL.GL_ZERO: 4, GL.GL_ONE: 5}
        return tuple(sources[self.texture_state(f"TEXTURE_SWIZZLE_{each}")] for each in "RGBA")

    def sampler_for(self, level: TextureLevel) -> Sampler:
        context, query, swizzle = self.context, self.sampler_state, self.swizzle_for(level)
        if self.target.is_multisample:
            return Sampler(swizzle=swizzle)
        is_cube, wrap = self.target.is_cube, tuple(int(query(f"WRAP_{axis}")) for axis in "STR")
        is_seamless = is_cube and (context.is_es or GL.glIsEnabled(GL.GL_TEXTURE_CUBE_MAP_SEAMLESS))
        if is_seamless or (is_cube and GL.GL_REPEAT in wrap[:2]):
            wrap = 0, 0, 0  # past an edge may lie another face
        border = self.border_colour(level)
        lod = 0 if context.is_es else query("LOD_BIAS"), query("MIN_LOD"), query("MAX_LOD")
        compares = level.readback.aspect is Aspect.DEPTH and query("COMPARE_MODE")
        comparison = int(query("COMPARE_FUNC")) if compares else 0
        anisotropy = query("MAX_ANISOTROPY") if context.has("anisotropy") else 1
        return Sampler(wrap, self.filters, lod, border, swizzle, comparison, anisotropy, is_cube)
