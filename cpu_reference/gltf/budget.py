"""What a scene will unpack to, added up from its JSON and its images' headers before any of it is decoded.

A few bytes of glTF can ask for any amount: an accessor need have no data behind it, many nodes can name one
mesh, and an image of one colour compresses to almost nothing. `Document.spend` holds the one limit.
"""

import io
import warnings
from contextlib import suppress
from typing import Any

from PIL import Image

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf.accessors import WIDTHS
from glports.cpu_reference.gltf.compression import MESHOPT
from glports.cpu_reference.gltf.document import Document, size_of
from glports.cpu_reference.gltf.instances import attributes_of
from glports.cpu_reference.gltf.materials import COLOURS, image_of, references_of

# In bytes. Where the work is in the bookkeeping and not in the data, these stand for that too.
NUMBER, TEXEL, VERTEX, JOINT, KEY, TARGET, PRIMITIVE = 8, 4, 256, 512, 256, 1024, 32_768


def count_of(document: Document, index: Any) -> int:
    with document.entry("accessors", index) as accessor:
        return size_of(accessor, "count")


def spend_on_accessors(document: Document, accessors: Any, copies: int = 1) -> None:
    for index in accessors:
        with document.entry("accessors", index) as accessor:
            document.spend(copies * size_of(accessor, "count") * WIDTHS.get(accessor["type"], 16) * NUMBER)


def spend_on_views(document: Document) -> None:
    for index in range(len(document.all("bufferViews"))):
        with document.entry("bufferViews", index) as view:
            for packed in filter(None, map(view.get("extensions", {}).get, MESHOPT)):
                document.spend(size_of(packed, "count") * size_of(packed, "byteStride"))


def spend_on_meshes(document: Document, holders: list[int], with_textures: bool) -> None:
    """`holders` are the nodes whose meshes are shown."""
    for index in holders:  # first, because this bounds how long the rest of the count can take
        with document.entry("nodes", index) as node, document.entry("meshes", node["mesh"]) as mesh:
            document.spend(PRIMITIVE * len(mesh["primitives"]))
    skins = set()
    materials = set()
    for index in holders:
        with document.entry("nodes", index) as node, document.entry("meshes", node["mesh"]) as mesh:
            instances = attributes_of(node).values()
            copies = max((count_of(document, each) for each in instances), default=1)
            spend_on_accessors(document, instances)
            for primitive in mesh["primitives"]:
                spend_on_primitive(document, primitive, copies)
                if "material" in primitive:
                    materials.add(document.index("materials", primitive["material"]))
            if "skin" in node:
                skins.add(document.index("skins", node["skin"]))
    for index in skins:
        with document.entry("skins", index) as skin:
            document.spend(len(skin["joints"]) * JOINT)
            spend_on_accessors(document, [skin[key] for key in ("inverseBindMatrices",) if key in skin])
    if with_textures:
        spend_on_textures(document, materials)


def spend_on_primitive(document: Document, primitive: Any, copies: int) -> None:
    attributes = primitive["attributes"]
    targets = primitive.get("targets", [])
    document.spend(TARGET * len(targets) + JOINT * copies)
    if "POSITION" not in attributes:
        return
    indices = [primitive["indices"]] if "indices" in primitive else []
    deltas = [accessor for target in targets for accessor in target.values()]
    spend_on_accessors(document, [*attributes.values(), *indices, *deltas], copies)
    document.spend(copies * count_of(document, attributes["POSITION"]) * VERTEX)
    # If normals or tangents must be made, any corner may become a vertex, and each target needs its own.
    has_tangents = "TANGENT" in attributes and "NORMAL" in attributes
    if lacking := ("NORMAL" not in attributes) + (has_normal_map(document, primitive) and not has_tangents):
        corners = count_of(document, indices[0] if indices else attributes["POSITION"])
        moving = sum("POSITION" in target or "NORMAL" in target for target in targets)
        document.spend(lacking * copies * corners * (VERTEX // 2 + 6 * NUMBER * moving))


def has_normal_map(document: Document, primitive: Any) -> bool:
    if "material" not in primitive or document.textures == "unused":
        return False
    with document.entry("materials", primitive["material"]) as material:
        return "normal" in references_of(material)


def spend_on_textures(document: Document, materials: set[int]) -> None:
    textures = set()
    for index in materials:
        with document.entry("materials", index) as material:
            # One that serves both as a colour and as plain numbers is held twice.
            for name, reference in references_of(material).items():
                textures.add((document.index("textures", reference["index"]), name in COLOURS))
    for index, _ in textures:
        texels = 0
        # What is wrong with an image is reported when it is decoded.
        unreadable = OSError, SyntaxError, ValueError, CannotRun, Image.DecompressionBombError
        with suppress(*unreadable), warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(image_of(document, index) or b""))
            texels = image.width * image.height
        with document.at(f"textures[{index}]"):
            document.spend(texels * TEXEL)


def spend_on_clip(document: Document, index: int) -> None:
    with document.entry("animations", index) as animation:
        for channel in animation["channels"]:
            sampler = animation["samplers"][channel["sampler"]]
            spend_on_accessors(document, [sampler["input"], sampler["output"]])
            document.spend(TARGET + KEY * count_of(document, sampler["output"]))
