"""What is shown of a glTF material: its base colour and emission, their textures, its alpha and its sides."""

import io
import math
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.files.images import read_image
from glports.cpu_reference.gltf.document import BadModel, Document, numbers
from glports.cpu_reference.gltf.rig import FILTERS, LINEAR, NEAREST, REPEAT, TRILINEAR, WHITE, Texture
from glports.cpu_reference.gltf.srgb import encoded

UNLIT, STRENGTH = "KHR_materials_unlit", "KHR_materials_emissive_strength"


class Look(NamedTuple):
    """The properties of a material that are drawn."""

    colour: list[float]  # RGBA, encoded as sRGB
    cutoff: float  # the least alpha that is drawn
    double_sided: bool
    texture: Texture = WHITE
    uv_set: int = 0
    uv_transform: np.ndarray = np.eye(2, 3)
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)  # linear
    emission_texture: Texture | None = None
    unlit: bool = False
    blended: bool = False


PLAIN = Look([0.85, 0.85, 0.85, 1.0], 0.0, False)
MAPS = {"normalTexture": "normal", "occlusionTexture": "occlusion"}


def base_of(material: Any) -> tuple[Any, Any]:
    """Its colour factor, and its reference to a texture. Either may be None."""
    if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return older.get("diffuseFactor"), older.get("diffuseTexture")
    base = material.get("pbrMetallicRoughness", {})
    return base.get("baseColorFactor"), base.get("baseColorTexture")


def emission_of(material: Any) -> np.ndarray:
    extensions = material.get("extensions", {})
    if UNLIT in extensions or "emissiveFactor" not in material:
        return np.zeros(3)
    strength = float(extensions.get(STRENGTH, {}).get("emissiveStrength", 1))
    return (strength * numbers(material, "emissiveFactor", 3)).clip(0, 1e6)


def references_of(material: Any) -> tuple[Any, Any]:
    """To the textures that are drawn: that of the base colour, and that of the emission."""
    return base_of(material)[1], material.get("emissiveTexture") if emission_of(material).any() else None


def mapping_of(reference: Any) -> tuple[int, np.ndarray]:
    """The set of texture coordinates that a reference uses, and the transform that it gives them."""
    moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
    du, dv = moved.get("offset", (0, 0))
    su, sv = moved.get("scale", (1, 1))
    cosine = math.cos(moved.get("rotation", 0))
    sine = math.sin(moved.get("rotation", 0))
    transform = np.array([[cosine * su, sine * sv, du], [-sine * su, cosine * sv, dv]], float)
    return moved.get("texCoord", reference.get("texCoord", 0)), transform


def look_of(document: Document, index: Any, textures: dict[int, Texture]) -> Look:
    """`textures` holds those already decoded."""

    def texture(reference: Any) -> Texture:
        if (number := document.index("textures", reference["index"])) not in textures:
            textures[number] = texture_of(document, number)
        return textures[number]

    with document.entry("materials", index) as material:
        mode = material.get("alphaMode", "OPAQUE")
        for key in filter(material.get, MAPS):
            document.note(f"{MAPS[key]} maps are ignored")
        if "metallicRoughnessTexture" in material.get("pbrMetallicRoughness", {}):
            document.note("metal and roughness maps are ignored")

        base, glow = references_of(material)
        # A vertex has one pair of texture coordinates, which both textures must share.
        uv_set, uv_transform = mapping_of(base or glow or {})
        if glow and (mapping_of(glow)[0] != uv_set or (mapping_of(glow)[1] != uv_transform).any()):
            document.note("an emissive map is drawn with the base colour's texture coordinates, not its own")
        return Look(
            colour=encoded(numbers({"factor": base_of(material)[0] or [1] * 4}, "factor", 4)).tolist(),
            cutoff=float(material.get("alphaCutoff", 0.5)) if mode == "MASK" else 0.0,
            double_sided=bool(material.get("doubleSided")),
            texture=texture(base) if base else WHITE,
            uv_set=uv_set,
            uv_transform=uv_transform,
            emission=tuple(emission_of(material)),
            emission_texture=texture(glow) if glow else None,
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


def texture_of(document: Document, index: int) -> Texture:
    if document.textures == "unused":
        return WHITE
    try:
        with document.entry("textures", index) as texture:
            if (contents := image_of(document, index)) is None:
                formats = "only PNG, JPEG and WebP are"
                document.note(f"a texture is in a format that is not read ({formats}); it is drawn white")
                return WHITE
            return Texture(read_image(io.BytesIO(contents)), *sampler_of(document, texture))
    except BadModel as error:
        if document.textures == "needed":
            raise
        document.note(f"a texture is left out: {str(error).removeprefix(f'{document.path}: ')}")
        return WHITE


def sampler_of(document: Document, texture: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    """How it wraps, and how it is filtered. Where the file leaves that open, it is filtered the best way."""
    if "sampler" not in texture:
        return (REPEAT, REPEAT), (LINEAR, TRILINEAR)
    with document.entry("samplers", texture["sampler"]) as sampler:
        wrap = sampler.get("wrapS", REPEAT), sampler.get("wrapT", REPEAT)
        magnify = NEAREST if sampler.get("magFilter") == NEAREST else LINEAR
        return wrap, (magnify, sampler["minFilter"] if sampler.get("minFilter") in FILTERS else TRILINEAR)
