"""A posed mesh as .npz, .obj or .ply, with its faces, texture coordinates and materials."""

import io
import re
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from glports.cpu_reference.files.output import whole_file
from glports.cpu_reference.gltf.rig import CLAMP, MIRROR, Rig, Texture, completed, textures_of
from glports.cpu_reference.gltf.srgb import decoded, encoded
from glports.cpu_reference.scene import State
from glports.cpu_reference.skinning.framing import entries_of
from glports.cpu_reference.skinning_compute.inputs import Batches, Pose


def posed_rig(rig: Rig, pose: Pose) -> Rig:
    """With what the pose does apart from skinning: morphs of uv and colour, and parts that it turns over."""
    rig = completed(rig)
    paint = np.hstack([rig["rest_uv"], decoded(rig["rest_colour"])])
    morphs, vertices = entries_of(rig["paint_range"])
    np.add.at(
        paint, vertices, pose.weights[0, rig["paint_target"][morphs], None] * rig["paint_delta"][morphs]
    )
    triangles = rig["triangles"].copy()
    batches = Batches(rig)
    for part, (mirrored,) in zip(batches.parts, batches.mirrored(pose.matrices), strict=True):
        own = slice(*rig["part_range"][part])
        triangles[own] = rig["triangles"][own, :: -1 if mirrored else 1]
    return {**rig, "rest_uv": paint[:, :2], "rest_colour": encoded(paint[:, 2:]), "triangles": triangles}


def originals(rig: Rig) -> np.ndarray:
    """Which vertices are the file's own. The others are copies with other normals or tangents."""
    return rig["vertex_source"] == np.arange(len(rig["vertex_source"]))


def write_npz(stream: BinaryIO, state: State, rig: Rig) -> None:
    skinned, rigid = (np.flatnonzero(originals(rig) & (rig["rigid"] == kind)) for kind in (False, True))
    rows = np.zeros(len(rig["rigid"]), np.int64)
    rows[np.append(skinned, rigid)] = np.arange(len(skinned) + len(rigid))
    first, end = rig["part_range"].T
    np.savez(
        stream,
        positions=state["position"][skinned],
        normals=state["normal"][skinned],
        uvs=rig["rest_uv"][skinned],
        rigid_positions=state["position"][rigid],
        rigid_normals=state["normal"][rigid],
        rigid_uvs=rig["rest_uv"][rigid],
        triangles=rows[rig["vertex_source"][rig["triangles"]]],
        triangle_materials=np.arange(len(first)).repeat(end - first),
        material_colours=decoded(rig["part_colour"]),
    )


def upright(uv: np.ndarray) -> np.ndarray:
    """In glTF v points down the image, and in these formats it points up."""
    return uv * (1, -1) + (0, 1)


def write_obj(stream: BinaryIO, state: State, rig: Rig, library: str) -> None:
    own = originals(rig)
    has_colours = (rig["rest_colour"][:, :3] < 0.999).any()  # after x, y and z is where viewers look for them
    vertices = np.hstack([state["position"], rig["rest_colour"][:, : 3 * has_colours]])
    np.savetxt(stream, vertices[own], "v" + " %.9g" * vertices.shape[1])
    np.savetxt(stream, upright(rig["rest_uv"][own]), "vt %.9g %.9g")
    np.savetxt(stream, state["normal"], "vn %.9g %.9g %.9g")
    stream.write(f"mtllib {library}\n".encode())
    numbers = np.cumsum(own)[rig["vertex_source"][rig["triangles"]]]  # from 1
    corners = np.dstack([numbers, numbers, rig["triangles"] + 1]).reshape(-1, 9)
    for part, (first, end) in enumerate(rig["part_range"]):
        stream.write(f"usemtl part{part}\n".encode())
        np.savetxt(stream, corners[first:end], "f %d/%d/%d %d/%d/%d %d/%d/%d")


def material_files(rig: Rig, stem: str) -> dict[str, bytes]:
    """An .mtl and its images, by their names."""
    files = {}
    images = {}
    for n, texture in enumerate(textures_of(rig)):
        if not texture.is_linear and (texture.pixels < 255).any():
            images[n] = f"{stem}.texture{n}.png"
            Image.fromarray(texture.pixels).save(png := io.BytesIO(), "PNG")
            files[images[n]] = png.getvalue()

    lines = []
    for part, (red, green, blue, alpha) in enumerate(rig["part_colour"]):
        lines += [f"newmtl part{part}", f"Kd {red:.6g} {green:.6g} {blue:.6g}", "Ks 0 0 0"]
        lines += ["Ke {:.6g} {:.6g} {:.6g}".format(*encoded(rig["part_emission"][part]))]
        lines += [f"d {alpha if rig['part_blended'][part] else 1:.6g}", "illum 1"]
        maps = {"map_Kd": rig["part_texture"][part], "map_Ke": rig["part_emission_texture"][part]}
        lines += [f"{key} {images[n]}" for key, n in maps.items() if n in images] + [""]
    return {f"{stem}.mtl": "\n".join(lines).encode(), **files}


def nearest_texels(texture: Texture, uv: np.ndarray) -> np.ndarray:
    places = []
    for along, size, wrap in zip(uv.T, texture.pixels.shape[1::-1], texture.wrap, strict=True):
        inside = along if wrap == CLAMP else 1 - np.abs(along % 2 - 1) if wrap == MIRROR else along % 1
        places.append((inside * size).clip(0, size - 1).astype(int))
    return texture.pixels[places[1], places[0]] / 255


def baked_colours(rig: Rig) -> np.ndarray:
    """PLY has no materials. So each vertex takes the colour that its material has there, as RGB bytes."""
    textures = textures_of(rig)
    colours = decoded(rig["rest_colour"])[:, :3]
    baked = colours.copy()
    for part, (first, end) in enumerate(rig["part_range"]):
        own = np.unique(rig["triangles"][first:end])
        texels = nearest_texels(textures[rig["part_texture"][part]], rig["rest_uv"][own])
        baked[own] = colours[own] * decoded(texels[:, :3]) * decoded(rig["part_colour"][part, :3])
    return np.rint(255 * encoded(baked)).astype(np.uint8)


def write_ply(stream: BinaryIO, state: State, rig: Rig) -> None:
    vertices = np.empty(len(state["position"]), [("floats", "<f4", 8), ("colour", "u1", 3)])
    vertices["floats"] = np.hstack([state["position"], state["normal"], upright(rig["rest_uv"])])
    vertices["colour"] = baked_colours(rig)
    faces = np.empty(len(rig["triangles"]), [("corners", "u1"), ("indices", "<u4", 3)])
    faces["corners"] = 3
    faces["indices"] = rig["triangles"]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz", "s", "t")),
        *(f"property uchar {name}" for name in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar uint vertex_indices",
        "end_header\n",
    ]
    stream.write("\n".join(header).encode())
    stream.write(vertices.tobytes())
    stream.write(faces.tobytes())


def save_mesh(path: Path, state: State, rig: Rig) -> list[str]:
    """`rig` is from `posed_rig`. Returns the names of the files that are written beside `path`."""
    suffix = path.suffix.lower()
    stem = re.sub(
        r"[^\w.-]|^-", "_", path.stem
    )  # in an .obj, a space ends a name and a dash starts an option
    beside = material_files(rig, stem) if suffix == ".obj" else {}
    with ExitStack() as files:  # none is moved into place until all are written
        stream = files.enter_context(whole_file(path))
        for name, contents in beside.items():
            files.enter_context(whole_file(path.with_name(name))).write(contents)
        if suffix == ".obj":
            write_obj(stream, state, rig, f"{stem}.mtl")
        else:
            (write_npz if suffix == ".npz" else write_ply)(stream, state, rig)
    return list(beside)
