"""What is bound for each of a program's blocks, samplers and images, and what is wrong with it."""

import re
from dataclasses import replace

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.interpreter.state import WAS_READ, WAS_STORED
from glports.cpu_reference.softgpu.pipeline.snapshot import Binding, Format, Level, Misuse, Range, Texture
from glports.cpu_reference.softgpu.program import Resource, Role, Unsupported
from glports.tools.sanitizer.findings import Severity, Violation
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.gl import GL, constant, indexed, integer, query_integer
from glports.tools.sanitizer.snapshot import recorded_state, textures
from glports.tools.sanitizer.snapshot.formats import ReadbackFormat, sized_format
from glports.tools.sanitizer.snapshot.interface import ActiveBlock, OpaqueUniform, binding_of
from glports.tools.sanitizer.snapshot.memory import Memory, Usage, Use, key_of, layer_of
from glports.tools.sanitizer.snapshot.programs import LinkedProgram
from glports.tools.sanitizer.snapshot.readback import BUFFER, Key, words_of_buffer
from glports.tools.sanitizer.snapshot.texture_parameters import Incompleteness, TextureParameters
from glports.tools.sanitizer.snapshot.textures import TextureLevel

# The target that each kind of block is bound to has the same name as its barrier bit.
USAGES = {
    Role.STORAGE_BLOCK: Usage.STORAGE_BLOCK,
    Role.UNIFORM_BLOCK: Usage.UNIFORM_BLOCK,
    Role.COUNTER: Usage.COUNTERS,
}
UNDEFINED = "so what it does is undefined"
ANY_ACCESS = WAS_READ | WAS_STORED


def indexed_buffer(target: str, index: int) -> tuple[int, ...]:
    """Return the buffer at an indexed binding, its start, and its size, which is 0 for the whole buffer."""
    return tuple(indexed(constant(f"{target}_BUFFER_{part}"), index) for part in ("BINDING", "START", "SIZE"))


def block_range(memory: Memory, linked: LinkedProgram, block: ActiveBlock) -> Range:
    binding, usage = binding_of(linked.name, block), USAGES[block.role]
    buffer, start, size = indexed_buffer(usage.barrier, binding)
    key, store = Key(BUFFER, buffer), memory.buffer(buffer)
    is_changed_counter = usage is Usage.COUNTERS and bool(re.search("atomicCounter[A-Z]", linked.source))
    may_write = usage is Usage.STORAGE_BLOCK or is_changed_counter
    use = Use(key, usage, block.name, start, size, store, tuple(block.variables), may_write, binding)
    if buffer:
        memory.uses.append(use)
    else:
        message = f"layout: {use.description} is at binding {binding}, and no buffer is"
        memory.violations.append(Violation(message, severity=Severity.ERROR_IF_STRICT))
    end = min(start + size, len(store.raw)) if size else len(store.raw)
    return Range(store, (start + block.offset) // 4, max(end - start - block.offset, 0) // 4)


def buffer_texture(
    memory: Memory, usage: Usage, name: str, image_format: ReadbackFormat | None, may_write: bool
) -> tuple[Level, ...]:
    """Return the one level of the buffer texture that is bound, or none if it has no buffer."""
    context, query = memory.context, textures.level_query(GL.GL_TEXTURE_BUFFER, 0)
    if not (buffer := query("BUFFER_DATA_STORE_BINDING")):
        return ()
    readback = image_format or sized_format(recorded_state.buffer_texture_format(context))
    if not (readback and readback.is_verbatim):
        raise Unsupported(f"{usage.template.format(name)} has a format that is not modelled")
    key, store = Key(BUFFER, buffer), memory.buffer(buffer)
    start, size, width = 0, len(store.raw), readback.scalar.itemsize
    if context.has("buffer texture ranges"):
        start = query("BUFFER_OFFSET")
        size = min(query("BUFFER_SIZE"), size - start)
    memory.uses.append(Use(key, usage, name, start, size, store if width == 4 else None, may_write=may_write))
    if width != 4:  # a shader reads a word for each channel, so narrower ones need a store of their own
        count = len(store.words) * 4 // readback.size

        def read() -> np.ndarray:
            return words_of_buffer(context, buffer).view(readback.scalar)[: count * readback.format.channels]

        widened = memory.texels(key, readback, (count, 1, 1), read, is_direct=False).store
        if store.validity is not None and not may_write:
            widened = replace(widened, validity=store.validity.repeat(4 // width)[: len(widened.words)])
        store = widened
    return (Level(store, readback.format, (size // readback.size, 1, 1), start // width),)


def undefined_texture(message: str, accesses: int, unit: int = 0) -> Texture:
    """Return a texture with no texels, which is reported if a shader accesses it."""
    return Texture(misuse=Misuse(f"{message}, {UNDEFINED}", accesses), unit=unit)


def type_matches(opaque: OpaqueUniform, format: Format) -> bool:
    return opaque.is_integer == (format.kind != Kind.FLOAT)


def sampler_mismatch(opaque: OpaqueUniform, format: Format, compares: bool) -> str | None:
    """Say how a sampler's type disagrees with its texture, if it does."""
    if not type_matches(opaque, format):
        return f"does not suit its {format.name} texture"
    if opaque.is_shadow and not compares:
        return "is a shadow sampler, and needs a depth texture whose GL_TEXTURE_COMPARE_MODE is on"
    if compares and not opaque.is_shadow:
        return "is no shadow sampler, and its texture's GL_TEXTURE_COMPARE_MODE is on"
    return None


def sampler_texture(memory: Memory, opaque: OpaqueUniform, unit: int) -> Texture:
    """Return the texture that a sampler reads. Its unit must be the active one."""
    context, name = memory.context, opaque.name
    subject = f"the texture of the sampler {name}, on unit {unit},"
    if opaque.target == GL.GL_TEXTURE_BUFFER:
        if not (levels := buffer_texture(memory, Usage.BUFFER_TEXTURE, name, None, False)):
            return undefined_texture(f"{subject} has no buffer", WAS_READ, unit)
        if not type_matches(opaque, levels[0].format):
            return undefined_texture(f"sampler type: {name} does not suit {levels[0].format.name}", WAS_READ)
        return Texture(levels, unit=unit)
    sampler_object = integer(GL.GL_SAMPLER_BINDING) if context.has("samplers") else 0
    parameters = TextureParameters(context, opaque.target, sampler_object)
    mipmaps, incompleteness = parameters.levels(memory.cache.mipmap_chains)
    message = f"{subject} is incomplete, so it reads as black: {incompleteness}"
    is_unbound = incompleteness is Incompleteness.UNBOUND
    misuse = Misuse(message, WAS_READ, reads_black=True, is_unbound=is_unbound) if incompleteness else None
    if not mipmaps:
        return Texture(misuse=misuse, unit=unit)
    sampler, format = parameters.sampler_for(mipmaps[0]), mipmaps[0].readback.format
    if not incompleteness and (mismatch := sampler_mismatch(opaque, format, bool(sampler.comparison))):
        return undefined_texture(f"sampler type: {name} {mismatch}", WAS_READ, unit)
    if opaque.is_shadow:  # since GLSL 1.30 it gives one number, whatever GL_DEPTH_TEXTURE_MODE is
        sampler = sampler._replace(swizzle=(0, 0, 0, 0))
    levels = tuple(map(memory.texture_level, mipmaps))
    memory.uses += [Use(key_of(each.store), Usage.SAMPLER, name, store=each.store) for each in levels]
    decodes_srgb = format.is_srgb
    if decodes_srgb and context.has("sRGB decode"):
        decodes_srgb = parameters.sampler_state("SRGB_DECODE_EXT") != GL.GL_SKIP_DECODE_EXT
    return Texture(levels, sampler, mipmaps[0].samples, decodes_srgb, misuse, unit)


def image_texture(memory: Memory, linked: LinkedProgram, opaque: OpaqueUniform, unit: int) -> Texture:
    """Return the texture that an image uniform accesses."""
    name, number, is_layered, layer, access, internal = (
        query_integer(GL.glGetIntegeri_v, constant(f"IMAGE_BINDING_{each}"), unit)
        for each in ("NAME", "LEVEL", "LAYERED", "LAYER", "ACCESS", "FORMAT")
    )
    subject = f"the image {opaque.name}, on unit {unit},"

    def undefined(topic: str, fault: str) -> Texture:
        return undefined_texture(f"image {topic}: {subject} {fault}", ANY_ACCESS, unit)

    if not (name and (bound_as := sized_format(internal))):
        return undefined("unit", "has no texture")
    if not type_matches(opaque, bound_as.format):
        return undefined("format", f"is of a type that does not suit {bound_as.format.name}")
    if opaque.target.has_layers and not is_layered:
        return undefined("layers", "has layers, and is bound with layered = GL_FALSE")
    if opaque.target.is_multisample:
        raise Unsupported(f"the image {opaque.name} is multisampled")
    stores_to = rf"image(Store|Atomic\w+)\s*\(\s*{re.escape(opaque.name.partition('[')[0])}\b"
    may_write = access != GL.GL_READ_ONLY and bool(not linked.texts or re.search(stores_to, linked.source))
    misuse = None
    if access in (GL.GL_READ_ONLY, GL.GL_WRITE_ONLY):
        forbidden, verb = (WAS_STORED, "writes to") if access == GL.GL_READ_ONLY else (WAS_READ, "reads")
        fault = f"is bound as {name_of(access, 'ONLY')}, and the shader {verb} it"
        misuse = Misuse(f"image access: {subject} {fault}, {UNDEFINED}", forbidden)
    with textures.texture_bound(target := textures.target_of(name), name):
        if target == GL.GL_TEXTURE_BUFFER:
            levels = buffer_texture(memory, Usage.IMAGE, opaque.name, bound_as, may_write)
            return Texture(levels, misuse=misuse, unit=unit)
        mipmaps, incompleteness = TextureParameters(memory.context, target).levels()
        fault = f"has an incomplete texture: {incompleteness}"
        if incompleteness is Incompleteness.INTEGER_FILTER:  # it holds for images, though few drivers mind
            memory.violations.append(Violation(f"image unit: {subject} {fault}", severity=Severity.WARNING))
        elif incompleteness:
            return undefined("unit", fault)
        if not (mipmap := next((each for each in mipmaps if each.number == number), None)):
            return undefined("unit", f"has an incomplete texture: it has no level {number}")
        if not (stored_as := sized_format(mipmap.internal)) or stored_as.size != bound_as.size:
            fault = f"is bound as {bound_as.format.name}, and its texture is {mipmap.readback.format.name}"
            return undefined("format", fault)
        level = image_level(memory, mipmap, bound_as)
    if not opaque.target.has_layers:
        level = layer_of(level, min(layer, level.extent[2] - 1))
    store = level.store if memory.sources[level.store].is_direct else None
    memory.uses.append(Use(key_of(level.store), Usage.IMAGE, opaque.name, store=store, may_write=may_write))
    return Texture((level,), misuse=misuse, unit=unit)


def image_level(memory: Memory, level: TextureLevel, bound_as: ReadbackFormat) -> Level:
    """Return a level's texels, reinterpreted in the format of the image unit."""
    if bound_as.format.name == level.readback.format.name:
        return memory.texture_level(level)
    if not (bound_as.is_verbatim and level.readback.is_verbatim):
        raise Unsupported(f"an image sees {level.readback.format.name} as {bound_as.format.name}")

    def read() -> np.ndarray:
        return textures.texels_of(memory.context, level).view(bound_as.scalar)

    return memory.texels(level.key, bound_as, level.extent, read, is_direct=False)


def check_image_format(resource: Resource, binding: Binding) -> Binding:
    """Return the binding, or an undefined one if the shader declares another format for the image.

    This comes after translation, since the driver has no query for the declared format.
    """
    declared = resource.image and resource.image.format
    if not (declared and isinstance(binding, Texture) and binding.levels):
        return binding
    if declared == (bound_as := binding.levels[0].format.name):
        return binding
    subject = f"image format: the image {resource.name}, on unit {binding.unit},"
    return undefined_texture(f"{subject} is declared {declared}, and bound as {bound_as}", ANY_ACCESS)


def bindings_of(memory: Memory, linked: LinkedProgram) -> dict[tuple[Role, str], Binding]:
    """Return, by role and name, the binding of each resource that the driver has not optimised away."""
    bindings: dict[tuple[Role, str], Binding] = {
        (each.role, each.name): block_range(memory, linked, each) for each in linked.interface.blocks
    }
    first_on_unit: dict[int, OpaqueUniform] = {}
    for opaque in linked.interface.textures:
        unit = query_integer(GL.glGetUniformiv, linked.name, linked.location(opaque.name))
        if opaque.is_image:
            bindings[Role.IMAGE, opaque.name] = image_texture(memory, linked, opaque, unit)
            continue
        with textures.unit_active(unit):
            bindings[Role.SAMPLER, opaque.name] = sampler_texture(memory, opaque, unit)
        if (other := first_on_unit.setdefault(unit, opaque)).type != opaque.type:
            fault = f"{other.name} and {opaque.name} are of different types, and both are on unit {unit}"
            message = f"sampler type: {fault}, so GL refuses the command"
            memory.violations.append(Violation(message, raises_gl_error=True))
    return bindings
