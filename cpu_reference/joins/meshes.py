"""A glTF file as one bare mesh, for a cloth or a solid."""

from pathlib import Path

import numpy as np

from glports.cpu_reference.arrays import welded
from glports.cpu_reference.gltf.load import load
from glports.cpu_reference.joins.body import joints_at_rest, posed
from glports.cpu_reference.scene import require


def read_mesh(path: str | Path, scene: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the triangles of all its meshes, as they stand with no clip, with seams welded."""
    rig = load(Path(path), scene=scene, textures="unused").rig
    require(len(rig["triangles"]), f"{path} has no area: it has no triangles")
    positions, triangles = welded(posed(rig, joints_at_rest(rig)), rig["triangles"])
    require(len(triangles), f"{path} has no area: the corners of each of its triangles lie together")
    return positions, triangles
