"""A posed mesh as .npz, .obj or .ply."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from glports.cpu_reference.files import whole_file
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import State


def write_npz(stream: BinaryIO, state: State, rig: Rig) -> None:
    position = state["position"]
    normal = state["normal"]
    rigid = rig["rigid"]
    np.savez(
        stream,
        positions=position[~rigid],
        normals=normal[~rigid],
        rigid_positions=position[rigid],
        rigid_normals=normal[rigid],
    )


def write_obj(stream: BinaryIO, state: State, rig: Rig) -> None:
    np.savetxt(stream, state["position"], "v %.9g %.9g %.9g")
    np.savetxt(stream, rig["rest_uv"] * (1, -1) + (0, 1), "vt %.9g %.9g")  # OBJ's v points up, glTF's down
    np.savetxt(stream, state["normal"], "vn %.9g %.9g %.9g")
    np.savetxt(stream, rig["triangles"].repeat(3, axis=1) + 1, "f %d/%d/%d %d/%d/%d %d/%d/%d")


def write_ply(stream: BinaryIO, state: State, rig: Rig) -> None:
    faces = np.empty(len(rig["triangles"]), [("corners", "u1"), ("indices", "<u4", 3)])
    faces["corners"] = 3
    faces["indices"] = rig["triangles"]
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(state['position'])}",
        *(f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")),
        f"element face {len(faces)}",
        "property list uchar uint vertex_indices",
        "end_header\n",
    ]
    stream.write("\n".join(header).encode())
    stream.write(np.hstack([state["position"], state["normal"]]).astype("<f4").tobytes())
    stream.write(faces.tobytes())


WRITERS = {".npz": write_npz, ".obj": write_obj, ".ply": write_ply}


def save_mesh(path: Path, state: State, rig: Rig) -> None:
    with whole_file(path) as stream:
        WRITERS[path.suffix.lower()](stream, state, rig)
