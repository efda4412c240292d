"""Textures that read as black."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.snapshot import Sampler, Shader, Texture
from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.recording.images import (
    replace_all,
    texels_in,
    unarchive,
)
from glports.tools.sanitizer.explain.replay import Edit, Replay, with_fill
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect
from glports.tools.sanitizer.intercept.declarations import name_of
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.snapshot.readback import TEXTURE

ONE = 5  # in a swizzle, a channel that always reads as 1


def textures_of(replay: Replay) -> Iterator[tuple[Stage, str, Texture]]:
    """Yield the textures of the stages that the draw has reached."""
    for stage, shader in replay.draw.shaders.items():
        for resource, binding in zip(shader.program.resources, shader.bindings, strict=True):
            if isinstance(binding, Texture) and (stage != Stage.FRAGMENT or replay.loss >= Loss.DISCARDED):
                yield stage, resource.name, binding


def with_texture(name: str, texture: Texture) -> Edit:
    def change(shader: Shader) -> Shader:
        pairs = zip(shader.program.resources, shader.bindings, strict=True)
        return replace(shader, bindings=tuple(texture if each.name == name else own for each, own in pairs))

    return lambda draw: replace_all(draw, Shader, change)


def without_mipmaps(texture: Texture) -> Texture:
    """Give a texture filters that need no mipmaps. An integer texture takes only the nearest filter."""
    plain = GL.GL_LINEAR if texture.levels[0].format.kind == Kind.FLOAT else GL.GL_NEAREST
    sampler = texture.sampler._replace(filters=(plain, plain))
    return texture._replace(levels=texture.levels[:1], sampler=sampler, misuse=None)


def fill_with_grey(*textures: Texture) -> Cure:
    """Return a cure that fills textures, only to learn whether the draw would pass a picture on."""
    levels = [level for each in textures for level in each.levels]
    edits = [with_fill(level, 0.9 if level.format.kind == Kind.FLOAT else 200) for level in levels]
    return Cure("a picture in it", *edits)


def unusable_textures(replay: Replay) -> Iterator[Suspect]:
    """Suspect the textures that are incomplete, are not bound, or were left blank by an earlier pass."""
    event, blank = replay.event, []
    for stage, name, texture in textures_of(replay):
        key: Any = texture.levels[0].store.key if texture.levels else None
        if texture.misuse and key:
            complete, place = without_mipmaps(texture), replay.place_of((GL.GL_TEXTURE_MIN_FILTER, key.name))
            plain = name_of(complete.sampler.filters[0], "^GL_(LINEAR|NEAREST)$")
            cure = Cure(
                f"glTexParameteri setting GL_TEXTURE_MIN_FILTER to {plain}", with_texture(name, complete)
            )
            yield Suspect(CauseKind.TEXTURE, place, f"{texture.misuse.message}.", cure, Confidence.OBVIOUS)
        elif texture.misuse and name in event.unbound_samplers:
            yield from unbound_sampler(replay, stage, name, texture.unit)
        elif texture.misuse:
            yield Suspect(CauseKind.TEXTURE, event.place, f"{texture.misuse.message}.")
        elif key in event.reads and not (event.reads[key].visible_pixels or event.reads[key].is_depth):
            message, cure = f"the texture of `{name}` is blank.", fill_with_grey(texture)
            blank.append((Suspect(CauseKind.TEXTURE, event.place, message, cure, upstream=key), texture))
    yield from (suspect for suspect, _ in blank)
    if len(blank) > 1:  # a G-buffer, of which no part gives anything alone
        yield blank[0][0]._replace(cure=fill_with_grey(*(texture for _, texture in blank)))


def unbound_sampler(replay: Replay, stage: Stage, name: str, unit: int) -> Iterator[Suspect]:
    """For a sampler whose unit has no texture, try each texture that may have been meant."""
    event, used = replay.event, {each.unit for _, _, each in textures_of(replay)}
    linked, others = event.programs[stage], unarchive(event.unbound_samplers[name])
    write = event.state_log.uniform_writes.get((linked.name, linked.locations.get(name)))
    unbound = f"`{name}` reads unit {unit}, which has no texture, so it reads as black."
    for other in sorted(others, key=lambda each: (each.unit in used, each.unit)):
        edit = with_texture(name, without_mipmaps(other) if other.misuse else other)
        if other.unit < 0:
            message = f"`{name}` was set to {unit}, the name of a texture. A sampler takes a unit's number."
            cure = Cure("that texture on its unit", edit)
        else:
            message = f"{unbound} Unit {other.unit} has one."
            cure = Cure(f"the texture of unit {other.unit}", edit)
        yield Suspect(CauseKind.TEXTURE, (write or event).place, message, cure, Confidence.SURE)
    if not others and replay.loss >= Loss.DISCARDED:
        level = next(iter(event.before.values())).level  # any texel will do, since the swizzle ignores it
        texel = level._replace(store=replace(level.store, key=None), extent=(1, 1, 1), start=0)
        white = Texture((texel,), Sampler(swizzle=(ONE,) * 4, wrap=(GL.GL_REPEAT,) * 3))
        cure = Cure("a white texture there", with_texture(name, white))
        yield Suspect(CauseKind.TEXTURE, event.place, unbound, cure)


def dark_textures(replay: Replay) -> Iterator[Suspect]:
    """Suspect the textures that are complete, but whose contents make the draw dark."""
    event = replay.event
    for _, name, texture in textures_of(replay):
        key: Any = texture.levels[0].store.key if texture.levels and not texture.misuse else None
        if not key or key.kind != TEXTURE:
            continue
        first, *mipmaps = map(texels_in, texture.levels)
        upload = event.uploads.get(key)
        place = (upload or event).place
        if texture.levels[0].format.is_depth:
            depths = f"from {first.min():.3g} to {first.max():.3g}"
            message = f"the depths in `{name}`, {depths}, put the whole draw in shadow."
            cure = Cure("those depths at 1", *(with_fill(level, 1) for level in texture.levels))
            upstream = key if key in event.reads else None
            yield Suspect(CauseKind.TEXTURE, event.place, message, cure, upstream=upstream)
        elif not first[..., :3].any() and key not in event.reads:
            what = "holds only black" if upload else "was never filled or drawn into"
            message, cure = f"the texture of `{name}` {what}.", fill_with_grey(texture)
            yield Suspect(CauseKind.TEXTURE, place, message, cure, upstream=None if upload else key)
        elif mipmaps and not mipmaps[0].any():
            message = f"the mipmaps of `{name}` are black. Call glGenerateMipmap after the texture is filled."
            cure = Cure("no mipmaps", with_texture(name, without_mipmaps(texture)))
            yield Suspect(CauseKind.TEXTURE, event.place, message, cure)
        elif first.shape[2] == 4 and not first[..., 3].any():
            opaque = texture._replace(sampler=texture.sampler._replace(swizzle=(0, 1, 2, ONE)))
            message = f"the texture of `{name}` has an alpha of 0 everywhere."
            cure = Cure("an alpha of 1", with_texture(name, opaque))
            yield Suspect(CauseKind.TEXTURE, place, message, cure, Confidence.GUESS)
