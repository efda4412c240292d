"""What the article's shader can show of a glTF material: one colour and one texture."""

import io
import math
from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.gltf.document import Document
from glports.cpu_reference.gltf.rig import REPEAT, WHITE, Texture
from glports.cpu_reference.images import read_image


class Look(NamedTuple):
    colour: list[float]
    texture: Texture
    uv_set: int
    uv_transform: np.ndarray  # (2, 3)


PLAIN = Look([0.85, 0.85, 0.85], WHITE, 0, np.eye(2, 3))


def look_of(document: Document, index: Any, textures: dict[int, Texture]) -> Look:
    """`textures` holds those already decoded."""
    with document.entry("materials", index) as material:
        if material.get("alphaMode", "OPAQUE") != "OPAQUE":
            document.note("transparency is ignored: everything is drawn opaque")
        if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            factor, reference = older.get("diffuseFactor"), older.get("diffuseTexture")
        else:
            base = material.get("pbrMetallicRoughness", {})
            factor, reference = base.get("baseColorFactor"), base.get("baseColorTexture")
        # The factor is linear. The shader multiplies it into sRGB texels as they are, so encode it alike.
        red, green, blue, _ = (np.clip(np.array(factor or [1, 1, 1, 1], float), 0, 1) ** (1 / 2.2)).tolist()
        if not reference:
            return PLAIN._replace(colour=[red, green, blue])

        if (number := document.index("textures", reference["index"])) not in textures:
            textures[number] = texture_of(document, number)
        moved = reference.get("extensions", {}).get("KHR_texture_transform", {})
        (du, dv), (su, sv) = moved.get("offset", (0, 0)), moved.get("scale", (1, 1))
        cosine, sine = math.cos(moved.get("rotation", 0)), math.sin(moved.get("rotation", 0))
        transform = np.array([[cosine * su, sine * sv, du], [-sine * su, cosine * sv, dv]], float)
        return Look(
            [red, green, blue],
            textures[number],
            moved.get("texCoord", reference.get("texCoord", 0)),
            transform,
        )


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
