"""What is shown of a glTF material: its base colour and texture, its alpha mask, and its sides."""

import io
import math
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.gltf.document import Document, numbers
from glports.cpu_reference.gltf.rig import REPEAT, WHITE, Texture
from glports.cpu_reference.images import read_image


class Look(NamedTuple):
    """The properties of a material that are drawn."""

    colour: list[float]  # RGBA
    cutoff: float  # the least alpha that is drawn
    double_sided: bool
    texture: Texture = WHITE
    uv_set: int = 0
    uv_transform: np.ndarray = np.eye(2, 3)


PLAIN = Look([0.85, 0.85, 0.85, 1.0], 0.0, False)
MAPS = {"normalTexture": "normal", "occlusionTexture": "occlusion", "emissiveTexture": "emissive"}


def encoded(rgba: np.ndarray) -> np.ndarray:
    """Factors and vertex colours are linear. They are multiplied into sRGB texels, so encode them alike."""
    return rgba.clip(0, 1) ** np.array([1 / 2.2, 1 / 2.2, 1 / 2.2, 1])


def look_of(document: Document, index: Any, textures: dict[int, Texture]) -> Look:
    """`textures` holds those already decoded."""
    with document.entry("materials", index) as material:
        mode = material.get("alphaMode", "OPAQUE")
        cutoff = {"MASK": float(material.get("alphaCutoff", 0.5)), "BLEND": 0.1}.get(mode, 0.0)
        if mode == "BLEND":
            document.note("blended materials are drawn solid, with their nearly clear parts cut out")
        for key in filter(material.get, MAPS):
            document.note(f"{MAPS[key]} maps are ignored")
        if "metallicRoughnessTexture" in material.get("pbrMetallicRoughness", {}):
            document.note("metal and roughness maps are ignored")
        if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            factor = older.get("diffuseFactor")
            reference = older.get("diffuseTexture")
        else:
            base = material.get("pbrMetallicRoughness", {})
            factor = base.get("baseColorFactor")
            reference = base.get("baseColorTexture")
        colour = encoded(numbers({"factor": factor or [1] * 4}, "factor", 4)).tolist()
        look = Look(colour, cutoff, bool(material.get("doubleSided")))
        if not reference:
            return look

        if (number := document.index("textures", reference["index"])) not in textures:
            textures[number] = texture_of(document, number)
        moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
        du, dv = moved.get("offset", (0, 0))
        su, sv = moved.get("scale", (1, 1))
        cosine = math.cos(moved.get("rotation", 0))
        sine = math.sin(moved.get("rotation", 0))
        transform = np.array([[cosine * su, sine * sv, du], [-sine * su, cosine * sv, dv]], float)
        uv_set = moved.get("texCoord", reference.get("texCoord", 0))
        return look._replace(texture=textures[number], uv_set=uv_set, uv_transform=transform)


def texture_of(document: Document, index: int) -> Texture:
    with document.entry("textures", index) as texture:
        wrap = REPEAT, REPEAT
        if "sampler" in texture:
            with document.entry("samplers", texture["sampler"]) as sampler:
                wrap = sampler.get("wrapS", REPEAT), sampler.get("wrapT", REPEAT)
        source = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
        if source is None:
            document.note(
                "a texture is in a format that is not read (only PNG, JPEG and WebP are); it is drawn white"
            )
            return WHITE
        with document.entry("images", source) as image:
            contents = (
                document.fetch(image["uri"]) if "uri" in image else document.view(image["bufferView"])[0]
            )
            return Texture(read_image(io.BytesIO(contents)), wrap)
