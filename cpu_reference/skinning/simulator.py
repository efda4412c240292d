"""Linear blend skinning in float32, for `--cpu`. twin.py judges it, as it does the vertex shader.

A matrix is sixteen floats, so blending one influence is one multiply-add of whole vectors. Sixteen
vertices' blends are then transposed, and the rest is done for all sixteen at once.
"""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import inlined, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, cross, dot, load, load3, store3, vector, where, xyz
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning.inputs import joints_at
from glports.cpu_reference.skinning.scenes import Params


class Mesh(NamedTuple):
    """Positions and normals, with a row for each component."""

    position: np.ndarray  # by component
    normal: np.ndarray


class Influences(NamedTuple):
    """Each sixteen vertices have as many slots as the neediest of them. The rest are filled with weight 0,
    so the loop over them has one length, and is never mispredicted."""

    start: np.ndarray  # of each sixteen's slots, and the end of the last
    joint: np.ndarray  # (slots, 16)
    weight: np.ndarray


def mesh_of(position: np.ndarray, normal: np.ndarray) -> Mesh:
    return Mesh(lanes.by_component(position), lanes.by_component(normal))


def in_slots(rig: Rig) -> Influences:
    first, end = rig["influence_range"].astype(np.int64).T
    counts = np.pad(end - first, (0, -len(first) % WIDTH))
    start = np.concatenate([[0], counts.reshape(-1, WIDTH).max(axis=1).cumsum()])
    vertex = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(vertex)) - (counts.cumsum() - counts)[vertex]
    # Memory is the limit, so a joint's number takes no more bytes than it must.
    narrow = np.uint16 if len(rig["joint_node"]) <= 1 << 16 else np.uint32
    slots = Influences(start, np.zeros((start[-1], WIDTH), narrow), np.zeros((start[-1], WIDTH), np.float32))
    at = (start[vertex // WIDTH] + rank, vertex % WIDTH)
    source = first[vertex] + rank
    slots.joint[at] = rig["influence_joint"][source]
    slots.weight[at] = rig["influence_weight"][source]
    return slots


@inlined
def blend(
    square: np.ndarray, table: np.ndarray, joint: np.ndarray, weight: np.ndarray, first: int, end: int
) -> None:
    """Afterwards row k of `square` holds the k-th float of the sixteen vertices' blends."""
    for lane in range(0, WIDTH, 4):  # four at a time, so that no sum waits for the one before it
        a = b = c = d = lanes.spread(0)
        for slot in range(np.uint64(first), np.uint64(end)):
            a += weight[slot, lane] * load(table, WIDTH * np.int64(joint[slot, lane]))
            b += weight[slot, lane + 1] * load(table, WIDTH * np.int64(joint[slot, lane + 1]))
            c += weight[slot, lane + 2] * load(table, WIDTH * np.int64(joint[slot, lane + 2]))
            d += weight[slot, lane + 3] * load(table, WIDTH * np.int64(joint[slot, lane + 3]))
        for k, each in enumerate((a, b, c, d)):
            lanes.store(square, WIDTH * (lane + k), each)
    lanes.transpose(square)


@inlined
def three_rows(square: np.ndarray, first: int, apart: int) -> Any:
    return vector(
        load(square, WIDTH * first),
        load(square, WIDTH * (first + apart)),
        load(square, WIDTH * (first + 2 * apart)),
    )


@inlined
def transformed(square: np.ndarray, rest: Mesh, i: int) -> tuple[Any, Any]:
    """By the matrices that `blend` left, which are stored row by row."""
    x = three_rows(square, 0, 4)
    y = three_rows(square, 1, 4)
    z = three_rows(square, 2, 4)
    px, py, pz = xyz(load3(rest.position, i))
    nx, ny, nz = xyz(load3(rest.normal, i))
    normal = cross(y, z) * nx + cross(z, x) * ny + cross(x, y) * nz
    normal = lanes.with_length(normal, where(dot(x, cross(y, z)) < 0, -1, 1))
    return x * px + y * py + z * pz + three_rows(square, 3, 4), normal


@lean_kernel
def linear(first: int, end: int, rest: Mesh, slots: Influences, joints: np.ndarray, out: Mesh) -> None:
    square = lanes.on_stack()
    for block in range(first, end):
        blend(square, joints, slots.joint, slots.weight, slots.start[block], slots.start[block + 1])
        position, normal = transformed(square, rest, block * WIDTH)
        store3(out.position, block * WIDTH, position)
        store3(out.normal, block * WIDTH, normal)


class Simulator:
    """Skins one mesh by the linear blend."""

    def __init__(self, scene: Scene[Params]) -> None:
        self.params = scene.params
        self.rig = scene.fixed
        self.tick = scene.tick
        self.rest = mesh_of(self.rig["rest_position"], self.rig["rest_normal"])
        self.slots = in_slots(self.rig)
        self.skinned = mesh_of(scene.state["position"], scene.state["normal"])
        self.uv = scene.state["uv"]
        self.joints = lanes.zeros(len(self.rig["joint_node"]), 4, 4)

    def step(self) -> None:
        self.joints[:] = joints_at(self.rig, self.params, self.tick)
        in_parallel(linear, len(self.slots.start) - 1, 60, self.rest, self.slots, self.joints, self.skinned)
        self.tick += 1

    def read(self) -> State:
        position, normal = (lanes.by_element(rows, len(self.uv)) for rows in self.skinned)
        return {"position": position, "normal": normal, "uv": self.uv.copy(), "tick": ticks(self.tick)}
