"""A glTF material: all of the core one, and what is shown of its extensions."""

import io
import math
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.files.images import read_image
from glports.cpu_reference.gltf.document import BadModel, Document, numbers
from glports.cpu_reference.gltf.rig import (
    FILTERS,
    LINEAR,
    MAPS,
    NEAREST,
    REPEAT,
    TRILINEAR,
    WHITE,
    Finish,
    Texture,
)
from glports.cpu_reference.gltf.srgb import encoded

UNLIT, STRENGTH = "KHR_materials_unlit", "KHR_materials_emissive_strength"
SPECULAR_GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
COLOURS = ("base", "emission")  # the textures that are encoded as sRGB
MOST_NORMAL_SCALE = 1000.0


class Coordinates(NamedTuple):
    """A set of texture coordinates, and the rows of the 2 × 3 matrix that transforms them."""

    uv_set: int = 0
    transform: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))


class Look(NamedTuple):
    """The properties of a material that are drawn."""

    colour: list[float]  # RGBA, encoded as sRGB
    cutoff: float  # the least alpha that is drawn
    double_sided: bool
    finish: Finish
    texture: Texture = WHITE
    coordinates: tuple[Coordinates, ...] = (Coordinates(),)  # of a vertex's uv, and perhaps of its second uv
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)  # linear
    emission_texture: Texture | None = None
    unlit: bool = False
    blended: bool = False

    @property
    def has_textures(self) -> bool:
        return any(isinstance(each, Texture) and each is not WHITE for each in (*self, *self.finish))


PLAIN = Look([1.0, 1.0, 1.0, 1.0], 0.0, False, Finish(metallic=1.0))  # glTF's default is a rough white metal


def metallic_roughness_of(material: Any) -> Any:
    """Specular-glossiness, an older extension, becomes the non-metal that has its colour and its gloss."""
    if (older := material.get("extensions", {}).get(SPECULAR_GLOSSINESS)) is None:
        return material.get("pbrMetallicRoughness", {})
    return {
        "baseColorFactor": older.get("diffuseFactor"),
        "baseColorTexture": older.get("diffuseTexture"),
        "metallicFactor": 0.0,
        # Where there is a texture, the factor is only the most that the gloss can be.
        "roughnessFactor": 1
        - share(older, "glossinessFactor") / (1 + ("specularGlossinessTexture" in older)),
    }


def number(owner: Any, key: str) -> float:
    """Each of a material's single numbers is 1 by default."""
    return float(numbers({key: [owner.get(key, 1)]}, key, 1)[0])


def share(owner: Any, key: str) -> float:
    return min(max(number(owner, key), 0.0), 1.0)


def emission_of(material: Any) -> np.ndarray:
    extensions = material.get("extensions", {})
    if UNLIT in extensions or "emissiveFactor" not in material:
        return np.zeros(3)
    strength = float(extensions.get(STRENGTH, {}).get("emissiveStrength", 1))
    return (strength * numbers(material, "emissiveFactor", 3)).clip(0, 1e6)


def references_of(material: Any) -> dict[str, Any]:
    """To the textures that are drawn: "base" and any of MAPS, in that order."""
    core = metallic_roughness_of(material)
    found = {"base": core.get("baseColorTexture")}
    if UNLIT not in material.get("extensions", {}):
        found |= {
            "emission": emission_of(material).any() and material.get("emissiveTexture"),
            "metallic_roughness": core.get("metallicRoughnessTexture"),
            "normal": material.get("normalTexture"),
            "occlusion": material.get("occlusionTexture"),
        }
    return {name: reference for name, reference in found.items() if reference}


def coordinates_of(reference: Any) -> Coordinates:
    moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
    du, dv = map(float, moved.get("offset", (0, 0)))
    su, sv = moved.get("scale", (1, 1))
    cosine = math.cos(moved.get("rotation", 0))
    sine = math.sin(moved.get("rotation", 0))
    transform = (cosine * su, sine * sv, du), (-sine * su, cosine * sv, dv)
    return Coordinates(moved.get("texCoord", reference.get("texCoord", 0)), transform)


def look_of(document: Document, index: Any, decoded: dict[tuple[int, bool], Texture | None]) -> Look:
    """`decoded` holds the textures that have been read so far."""
    with document.entry("materials", index) as material:
        references = references_of(material)
        textures = {}
        for name, reference in references.items():
            key = document.index("textures", reference["index"]), name not in COLOURS
            if key not in decoded:
                decoded[key] = texture_of(document, *key)
            if texture := decoded[key]:
                textures[name] = texture

        # A vertex has two pairs of texture coordinates, which is what glTF asks a viewer to support.
        wanted = {name: coordinates_of(reference) for name, reference in references.items()}
        coordinates = tuple(dict.fromkeys(wanted.values()))[:2] or (Coordinates(),)
        if not set(wanted.values()) <= set(coordinates):
            document.note(
                "a material's textures have more than two different coordinates or transforms; "
                "those after the second are drawn with the first"
            )
        core, mode = metallic_roughness_of(material), material.get("alphaMode", "OPAQUE")
        scale = number(references.get("normal", {}), "scale")
        # With a map, the factor is mostly 1. Taken alone, it would turn skin and cloth into metal.
        lacks_its_map = "metallic_roughness" in references.keys() - textures.keys()
        finish = Finish(
            metallic=0.0 if lacks_its_map else share(core, "metallicFactor"),
            roughness=share(core, "roughnessFactor"),
            normal_scale=min(max(scale, -MOST_NORMAL_SCALE), MOST_NORMAL_SCALE),
            occlusion_strength=share(references.get("occlusion", {}), "strength"),
            metallic_roughness_texture=textures.get("metallic_roughness"),
            normal_texture=textures.get("normal"),
            occlusion_texture=textures.get("occlusion"),
            uv_sets=tuple(int(wanted.get(name) in coordinates[1:]) for name in MAPS),
        )
        return Look(
            colour=encoded(numbers({"factor": core.get("baseColorFactor") or [1] * 4}, "factor", 4)).tolist(),
            cutoff=float(material.get("alphaCutoff", 0.5)) if mode == "MASK" else 0.0,
            double_sided=bool(material.get("doubleSided")),
            finish=finish,
            texture=textures.get("base", WHITE),
            coordinates=coordinates,
            emission=tuple(emission_of(material)),
            emission_texture=textures.get("emission"),
            unlit=UNLIT in material.get("extensions", {}),
            blended=mode == "BLEND",
        )


def image_of(document: Document, index: int) -> bytes | memoryview | None:
    """The file that holds a texture's image, if it is in a format that is read."""
    with document.entry("textures", index) as texture:
        if (source := texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")) is None:
            return None
        with document.entry("images", source) as image:
            return document.fetch(image["uri"]) if "uri" in image else document.view(image["bufferView"])[0]


def texture_of(document: Document, index: int, is_linear: bool) -> Texture | None:
    """None if it is left out. A model can be shown without its finer maps, but not without its colours."""
    if document.textures == "unused":
        return None
    try:
        with document.entry("textures", index) as texture:
            if (contents := image_of(document, index)) is None:
                formats = "only PNG, JPEG and WebP are"
                document.note(f"a texture is in a format that is not read ({formats}); it is left out")
                return None
            return Texture(read_image(io.BytesIO(contents)), *sampler_of(document, texture), is_linear)
    except BadModel as error:
        if document.textures == "needed" and not is_linear:
            raise
        document.note(f"a texture is left out: {str(error).removeprefix(f'{document.path}: ')}")
        return None


def sampler_of(document: Document, texture: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    """How it wraps, and how it is filtered. Where the file leaves that open, it is filtered the best way."""
    if "sampler" not in texture:
        return (REPEAT, REPEAT), (LINEAR, TRILINEAR)
    with document.entry("samplers", texture["sampler"]) as sampler:
        wrap = sampler.get("wrapS", REPEAT), sampler.get("wrapT", REPEAT)
        magnify = NEAREST if sampler.get("magFilter") == NEAREST else LINEAR
        return wrap, (magnify, sampler["minFilter"] if sampler.get("minFilter") in FILTERS else TRILINEAR)
