"""Morphs and both blends in float32, for `--cpu`. The linear blend is that of cpu_reference/skinning/."""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.compiling import lanes
from glports.cpu_reference.compiling.jit import helper, lean_kernel
from glports.cpu_reference.compiling.lanes import WIDTH, cross, dot, load, load3, store3
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.gltf.srgb import decoded
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning.framing import entries_of
from glports.cpu_reference.skinning.simulator import (
    Influences,
    Mesh,
    blend,
    in_slots,
    linear,
    mesh_of,
    three_rows,
    transformed,
)
from glports.cpu_reference.skinning_compute.inputs import Crowd, Pose


class Morphs(NamedTuple):
    """Each vertex's offsets, with the target that each belongs to."""

    blocks: np.ndarray  # of sixteen vertices, in which anything moves
    range: np.ndarray  # of each vertex's offsets
    target: np.ndarray
    delta: np.ndarray  # six floats each, for the position and the normal; with room for a load to run into


def morphs_of(ranges: np.ndarray, targets: np.ndarray, deltas: np.ndarray) -> Morphs:
    blocks = np.unique(np.flatnonzero(np.diff(ranges)) // WIDTH)
    return Morphs(blocks, np.pad(ranges, ((0, WIDTH), (0, 0))), targets, np.pad(deltas.ravel(), (0, WIDTH)))


@lean_kernel
def morph_blocks(first: int, end: int, rest: Mesh, morphs: Morphs, weights: np.ndarray, out: Mesh) -> None:
    """An offset is one multiply-add, in the first six lanes. Sixteen vertices' sums are then transposed."""
    square = lanes.on_stack()
    for block in morphs.blocks[first:end]:
        i = block * WIDTH
        for lane in range(WIDTH):
            offset = lanes.spread(0)
            for k in range(np.uint64(morphs.range[i + lane, 0]), np.uint64(morphs.range[i + lane, 1])):
                offset += weights[morphs.target[k]] * load(morphs.delta, 6 * np.int64(k))
            lanes.store(square, WIDTH * lane, offset)
        lanes.transpose(square)
        store3(out.position, i, load3(rest.position, i) + three_rows(square, 0, 1))
        store3(out.normal, i, load3(rest.normal, i) + three_rows(square, 3, 1))


@helper
def turned(r: Any, rw: Any, v: Any) -> Any:
    return v + 2 * cross(r, cross(r, v) + rw * v)


@lean_kernel
def dual(
    first: int, end: int, rest: Mesh, slots: Influences, tables: np.ndarray, scratch: np.ndarray, out: Mesh
) -> None:
    """`tables` holds sixteen floats a joint twice over: the stretches, and the dual quaternions."""
    square = lanes.on_stack()
    stretches = tables[0]
    quaternions = tables[1]
    for block in range(first, end):
        start = slots.start[block]
        stop = slots.start[block + 1]
        joint = slots.joint[start:stop]
        weight = slots.weight[start:stop]
        signed = scratch[start:stop]
        blend(square, stretches, joint, weight, 0, len(joint))
        position, normal = transformed(square, rest, block * WIDTH)

        for slot in range(len(joint)):
            for lane in range(WIDTH):
                agreement = np.float32(0)
                for k in range(4):
                    agreement += quaternions[joint[slot, lane], k] * quaternions[joint[0, lane], k]
                signed[slot, lane] = -weight[slot, lane] if agreement < 0 else weight[slot, lane]
        blend(square, quaternions, joint, signed, 0, len(joint))
        r = three_rows(square, 0, 1)
        rw = load(square, 3 * WIDTH)
        d = three_rows(square, 4, 1)
        dw = load(square, 7 * WIDTH)
        shrink = 1 / lanes.sqrt(dot(r, r) + rw * rw)
        r, rw, d, dw = r * shrink, rw * shrink, d * shrink, dw * shrink
        store3(out.position, block * WIDTH, turned(r, rw, position) + 2 * (rw * d - dw * r + cross(r, d)))
        store3(out.normal, block * WIDTH, turned(r, rw, normal))


def painted(rig: Rig, weights: np.ndarray) -> np.ndarray:
    """Each member's vertices' uv and linear colour, as six floats, once the morph targets have acted."""
    paint = np.tile(np.hstack([rig["rest_uv"], decoded(rig["rest_colour"])]), (len(weights), 1, 1))
    morphs, vertices = entries_of(rig["paint_range"])
    offsets = weights[:, rig["paint_target"][morphs], None] * rig["paint_delta"][morphs]
    np.add.at(paint.swapaxes(0, 1), vertices, offsets.swapaxes(0, 1))
    paint[..., 2:] = paint[..., 2:].clip(0, 1)
    return paint.astype(np.float32)


def skinned_tangents(rig: Rig, pose: Pose) -> np.ndarray:
    """Each member's tangents, as tangents.comp gives them. Every vertex has an influence."""
    influences, vertices = entries_of(rig["influence_range"])
    firsts = np.flatnonzero(np.diff(vertices, prepend=-1))
    joint, weight = rig["influence_joint"][influences], rig["influence_weight"][influences]
    morphs, morphed = entries_of(rig["tangent_range"])
    result = np.tile(rig["rest_tangent"], (len(pose.weights), 1, 1))
    for tangents, joints, weights in zip(result, pose.records, pose.weights, strict=True):
        along = tangents[:, :3]
        np.add.at(along, morphed, weights[rig["tangent_target"][morphs], None] * rig["tangent_delta"][morphs])
        stretch = np.add.reduceat(weight[:, None, None] * joints["stretch"][joint, :, :3], firsts)
        real = joints["real"][joint]
        signed = np.where(np.vecdot(real, real[firsts][vertices]) < 0, -weight, weight)
        turn = np.add.reduceat(signed[:, None] * real, firsts)
        axis, scalar = np.split(turn / np.linalg.norm(turn, axis=1, keepdims=True), [3], axis=1)

        stretched = np.vecdot(stretch, along[:, None])
        lengths = np.linalg.norm(stretched, axis=1, keepdims=True)
        stretched /= np.where(lengths > 0, lengths, 1)
        along[:] = stretched + 2 * np.cross(axis, np.cross(axis, stretched) + scalar * stretched)
        tangents[np.linalg.det(stretch) < 0, 3] *= -1
    return result.reshape(-1, 4)


class Simulator:
    """Morphs and skins each member of a crowd in turn."""

    def __init__(self, scene: Scene[Any]) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.crowd = Crowd(scene)
        rig = scene.fixed
        self.rest, self.morphed = (mesh_of(rig["rest_position"], rig["rest_normal"]) for _ in "ab")
        self.morphs = morphs_of(rig["morph_range"], rig["morph_target"], rig["morph_delta"])
        self.slots = in_slots(rig)
        members = (np.split(scene.state[name], self.crowd.members) for name in Mesh._fields)
        self.skinned = [mesh_of(*each) for each in zip(*members, strict=True)]
        self.tables = np.zeros((2, len(rig["joint_node"]), WIDTH), np.float32)
        self.signed = np.empty_like(self.slots.weight)

    def step(self) -> None:
        self.take_pose(self.crowd.pose(self.params, self.tick))
        self.tick += 1

    def take_pose(self, pose: Pose) -> None:
        blocks = len(self.slots.start) - 1
        moving = len(self.morphs.blocks)
        for member, out in enumerate(self.skinned):
            if moving:
                cost = 30 + len(self.morphs.target) / moving
                in_parallel(
                    morph_blocks, moving, cost, self.rest, self.morphs, pose.weights[member], self.morphed
                )
            if len(pose.dual):
                floats = pose.dual[member].view(np.float32).reshape(-1, 20)
                self.tables[0, :, :12] = floats[:, :12]
                self.tables[1, :, :8] = floats[:, 12:]
                in_parallel(dual, blocks, 250, self.morphed, self.slots, self.tables, self.signed, out)
            else:
                in_parallel(linear, blocks, 60, self.morphed, self.slots, pose.matrices[member], out)

    def read(self) -> State:
        fields = {
            name: np.concatenate(
                [lanes.by_element(getattr(mesh, name), self.crowd.vertices) for mesh in self.skinned]
            )
            for name in Mesh._fields
        }
        return fields | {"tick": ticks(self.tick)}
