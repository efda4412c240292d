"""Small glTF files, written for the tests from the specification."""

import base64
import io
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
KINDS = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
SQUARE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], np.float32)


class File:
    """A square on two joints. Its upper edge follows the second, which a clip moves 2 along x in 1 s."""

    def __init__(self):
        self.data = b""
        self.json = {
            "asset": {"version": "2.0"},
            "accessors": [],
            "bufferViews": [],
            "scenes": [{"nodes": [0, 1]}],
        }
        self.attributes = {
            "POSITION": self.accessor(SQUARE),
            "JOINTS_0": self.accessor([(0, 1, 0, 0)] * 4, "uint8"),
            "WEIGHTS_0": self.accessor([(1, 0, 0, 0)] * 2 + [(0, 1, 0, 0)] * 2),
        }
        self.primitive = {
            "attributes": self.attributes,
            "indices": self.accessor([0, 1, 2, 2, 1, 3], "uint16"),
        }
        self.nodes = [{"mesh": 0, "skin": 0}, {"children": [2]}, {}]
        self.sampler = {"input": self.accessor([0, 1]), "output": self.accessor([(0, 0, 0), (2, 0, 0)])}
        self.channel = {"sampler": 0, "target": {"node": 2, "path": "translation"}}
        self.json |= {
            "nodes": self.nodes,
            "meshes": [{"primitives": [self.primitive]}],
            "skins": [{"joints": [1, 2]}],
        }
        self.json["animations"] = [{"name": "Lean", "samplers": [self.sampler], "channels": [self.channel]}]

    def view(self, contents, **more):
        self.json["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(contents)} | more
        )
        self.data += contents + bytes(-len(contents) % 4)
        return len(self.json["bufferViews"]) - 1

    def accessor(self, values, dtype="float32", gap=0, **more):
        rows = np.array(values, dtype).reshape(len(values), -1)
        spaced = np.pad(rows, ((0, 0), (0, gap)), constant_values=77)
        view = self.view(spaced.tobytes(), **{"byteStride": spaced[0].nbytes} if gap else {})
        entry = {
            "bufferView": view,
            "componentType": COMPONENTS[dtype],
            "type": KINDS[rows.shape[1]],
            "count": len(rows),
        }
        self.json["accessors"].append(entry | more)
        return len(self.json["accessors"]) - 1

    def material(self, pixels=None, **material):
        self.primitive["material"], self.json["materials"] = 0, [material]
        if pixels is not None:
            Image.fromarray(np.array(pixels, np.uint8)).save(png := io.BytesIO(), "PNG")
            self.json |= {
                "images": [{"bufferView": self.view(png.getvalue())}],
                "samplers": [{"wrapS": 33071, "wrapT": 33071}],
            }
            self.json["textures"] = [{"source": 0, "sampler": 0}]
            self.attributes["TEXCOORD_0"] = self.accessor(SQUARE[:, :2])

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(
            {"buffers": [{"byteLength": len(self.data), "uri": uri}]} | self.json, ensure_ascii=False
        )

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.data)}]} | self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(self.data), b"BIN\0")
            + self.data
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def save(self, name="a.glb"):
        Path(name).write_bytes(self.glb())
        return Path(name)


class Props(File):
    """An empty scene, for rigid meshes. Each has a node of its own."""

    def __init__(self):
        self.data = b""
        self.nodes = []
        self.json = {"asset": {"version": "2.0"}, "nodes": self.nodes}
        self.json |= {kind: [] for kind in ("accessors", "bufferViews", "meshes", "materials")}

    def mesh(self, shape, material, node=(), **attributes):
        """Returns the primitive."""
        position, indices = shape
        given = {name: self.accessor(values) for name, values in attributes.items()}
        primitive = {
            "attributes": {"POSITION": self.accessor(position), **given},
            "indices": self.accessor(indices, "uint16"),
            "material": len(self.json["materials"]),
        }
        self.nodes.append({"mesh": len(self.json["meshes"]), **dict(node)})
        self.json["materials"].append(material)
        self.json["meshes"].append({"primitives": [primitive]})
        return primitive

    def texture(self, pixels, **sampler):
        """Returns a reference to it."""
        Image.fromarray(np.array(pixels, np.uint8)).save(png := io.BytesIO(), "PNG")
        index = len(self.json.setdefault("textures", []))
        self.json["textures"].append({"source": index, "sampler": index})
        self.json.setdefault("images", []).append({"bufferView": self.view(png.getvalue())})
        self.json.setdefault("samplers", []).append(sampler)
        return {"index": index}

    def clip(self, name, *channels, interpolation="LINEAR"):
        """A channel is a node, a path, and the values by their times."""
        clip = {"name": name, "samplers": [], "channels": []}
        for node, path, keys in channels:
            clip["channels"].append(
                {"sampler": len(clip["samplers"]), "target": {"node": node, "path": path}}
            )
            times, values = self.accessor(list(keys)), self.accessor(list(keys.values()))
            clip["samplers"].append({"input": times, "output": values, "interpolation": interpolation})
        self.json.setdefault("animations", []).append(clip)


def lit(colour, texture=None, **more):
    base = {"baseColorFactor": [*colour, 1][:4]} | ({"baseColorTexture": texture} if texture else {})
    return {"pbrMetallicRoughness": base, **more}


def unlit(colour=(1, 1, 1), texture=None, **more):
    return lit(colour, texture, extensions={"KHR_materials_unlit": {}}, **more)


# Positions and indices. The card faces +z, and the cube's eight corners are shared.
CARD = SQUARE - (0.5, 0.5, 0), [0, 1, 2, 2, 1, 3]
SIDES = [(0, 1, 2, 3), (4, 6, 5, 7), (0, 4, 1, 5), (2, 3, 6, 7), (0, 2, 4, 6), (1, 5, 3, 7)]
CUBE = np.mgrid[:2, :2, :2].reshape(3, 8).T - 0.5, np.array(SIDES)[:, CARD[1]].ravel()
