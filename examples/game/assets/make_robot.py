"""Write robot.glb: a robot of bevelled boxes that carries a torch, with the clips "Idle" and "Run".

Run it as `python make_robot.py [FILE.glb]`.

It stands on y = 0 and faces +z, so its right hand is towards -x. Each box follows one joint.
"""

import json
import struct
import sys
from math import cos, pi, radians, sin
from pathlib import Path

import numpy as np
from pyglm import glm

Triple = tuple[float, float, float]
Pose = dict[tuple[str, str], Triple]  # by joint and path. Rotations are degrees about x, y and z

CREAM, TEAL, RED, BRASS = (1.0, 0.86, 0.66), (0.04, 0.5, 0.52), (0.95, 0.1, 0.05), (0.95, 0.52, 0.1)
STEEL, GLASS = (0.13, 0.13, 0.2), (0.01, 0.015, 0.04)
EYE, FLAME = (0.25, 1.0, 1.0), (1.0, 0.8, 0.3)  # these two shine by themselves
KEYS = 24  # in a clip

# Each joint's parent, and its place in the model at rest.
JOINTS: dict[str, tuple[str | None, Triple]] = {
    "hips": (None, (0, 0.5, 0)),
    "chest": ("hips", (0, 0.56, 0)),
    "head": ("chest", (0, 0.98, 0)),
    "eyes": ("head", (0, 1.22, 0.25)),
    "aerial": ("head", (0, 1.44, 0)),
    "scarf": ("chest", (0, 0.96, -0.18)),
    "scarf_end": ("scarf", (0, 0.96, -0.42)),
}
# A box's joint, colour, centre, half sides and bevel.
BOXES: list[tuple[str, Triple, Triple, Triple, float]] = [
    ("hips", STEEL, (0, 0.52, 0), (0.17, 0.07, 0.12), 0.04),
    ("chest", TEAL, (0, 0.75, 0), (0.23, 0.2, 0.17), 0.07),
    ("chest", CREAM, (0, 0.73, 0.16), (0.13, 0.11, 0.03), 0.025),
    ("chest", FLAME, (0, 0.75, 0.19), (0.045, 0.045, 0.02), 0.018),
    ("chest", BRASS, (0, 0.72, -0.2), (0.14, 0.13, 0.06), 0.04),
    ("chest", RED, (0, 0.96, 0), (0.21, 0.05, 0.19), 0.04),
    ("scarf", RED, (0, 0.96, -0.3), (0.07, 0.02, 0.14), 0.012),
    ("scarf_end", RED, (0, 0.96, -0.54), (0.09, 0.02, 0.14), 0.012),
    ("head", CREAM, (0, 1.22, 0), (0.32, 0.23, 0.25), 0.09),
    ("head", GLASS, (0, 1.21, 0.21), (0.25, 0.145, 0.055), 0.045),
    ("aerial", STEEL, (0, 1.52, 0), (0.014, 0.09, 0.014), 0.005),
    ("aerial", RED, (0, 1.63, 0), (0.05, 0.05, 0.05), 0.028),
]
for side, x in ("L", 1), ("R", -1):
    JOINTS |= {
        f"arm.{side}": ("chest", (0.29 * x, 0.86, 0)),
        f"forearm.{side}": (f"arm.{side}", (0.29 * x, 0.67, 0)),
        f"hand.{side}": (f"forearm.{side}", (0.29 * x, 0.48, 0)),
        f"thigh.{side}": ("hips", (0.12 * x, 0.5, 0)),
        f"shin.{side}": (f"thigh.{side}", (0.12 * x, 0.29, 0)),
    }
    BOXES += [
        ("eyes", EYE, (0.11 * x, 1.22, 0.26), (0.045, 0.07, 0.018), 0.017),
        ("head", BRASS, (0.33 * x, 1.21, 0), (0.045, 0.09, 0.09), 0.04),
        (f"arm.{side}", CREAM, (0.29 * x, 0.86, 0), (0.075, 0.075, 0.075), 0.04),
        (f"arm.{side}", STEEL, (0.29 * x, 0.75, 0), (0.035, 0.1, 0.035), 0.015),
        (f"forearm.{side}", TEAL, (0.29 * x, 0.6, 0), (0.055, 0.085, 0.055), 0.025),
        (f"hand.{side}", CREAM, (0.29 * x, 0.47, 0), (0.065, 0.065, 0.065), 0.035),
        (f"thigh.{side}", STEEL, (0.12 * x, 0.39, 0), (0.045, 0.12, 0.045), 0.02),
        (f"shin.{side}", CREAM, (0.12 * x, 0.2, 0), (0.07, 0.11, 0.07), 0.03),
        (f"shin.{side}", RED, (0.12 * x, 0.06, 0.04), (0.09, 0.06, 0.14), 0.035),
    ]
# The torch lies along +z at rest, so it stands upright when the forearm is level. Its joint is the flame.
JOINTS["torch"] = ("hand.R", (-0.29, 0.47, 0.82))
BOXES += [
    ("hand.R", STEEL, (-0.29, 0.47, 0.26), (0.022, 0.022, 0.44), 0.01),
    ("hand.R", BRASS, (-0.29, 0.47, 0.71), (0.07, 0.07, 0.045), 0.035),
    ("torch", FLAME, (-0.29, 0.47, 0.82), (0.06, 0.06, 0.085), 0.045),
]


def idle(phase: float) -> Pose:
    """It breathes twice, looks to either side, and blinks."""
    breath, look = sin(2 * phase), np.tanh(2.5 * sin(phase))
    return {
        ("hips", "translation"): (0, 0.5, 0),
        ("chest", "translation"): (0, 0.06 + 0.012 * breath, 0),
        ("chest", "rotation"): (2 * breath, 6 * look, 0),
        ("head", "rotation"): (-4 - 3 * cos(2 * phase), 24 * look, 5 * look),
        ("eyes", "scale"): (1, 0.1 if cos(phase - pi) > 0.99 else 1, 1),
        ("aerial", "rotation"): (0, 0, 12 * sin(3 * phase)),
        ("scarf", "rotation"): (-42 + 5 * breath, 20, 0),
        ("scarf_end", "rotation"): (-30 + 9 * sin(2 * phase - 1), 0, 0),
        ("arm.L", "rotation"): (3 * breath, 0, 12 + 2 * breath),
        ("forearm.L", "rotation"): (-18, 0, 0),
        ("arm.R", "rotation"): (-30 + 3 * breath, -35, 0),
        ("forearm.R", "rotation"): (-55, 0, 0),
    }


def run(phase: float) -> Pose:
    """Two strides. The aerial and the scarf lag behind the bounce."""
    swing = sin(phase)
    pose: Pose = {
        ("hips", "translation"): (0, 0.465 - 0.04 * cos(2 * phase), 0),
        ("hips", "rotation"): (8, -8 * swing, 0),
        ("chest", "rotation"): (7, 16 * swing, 0),
        ("head", "rotation"): (-14 + 3 * sin(2 * phase), -8 * swing, 3 * swing),
        ("aerial", "rotation"): (-22 + 16 * sin(2 * phase - 1), 0, 0),
        ("scarf", "rotation"): (-4 + 14 * sin(2 * phase), 10 * swing, 0),
        ("scarf_end", "rotation"): (28 * sin(2 * phase - 1.5), 0, 0),
        ("arm.L", "rotation"): (10 + 55 * swing, 0, 14),
        ("forearm.L", "rotation"): (-70, 0, 0),
        ("arm.R", "rotation"): (-88 - 8 * swing, -48, 0),
        ("forearm.R", "rotation"): (-18, 0, 0),
    }
    for side, stride in ("L", phase), ("R", phase + pi):
        pose[f"thigh.{side}", "rotation"] = (-18 - 52 * sin(stride), 0, 0)
        pose[f"shin.{side}", "rotation"] = (
            48 + 42 * cos(stride + 0.6),
            0,
            0,
        )  # bent most as it comes forward
    return pose


def bevelled(centre: Triple, half: Triple, bevel: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners and the triangles of a box, as four octagons, one above another."""
    x, y, z = half
    corners = []
    for height, inset in (-y, bevel), (bevel - y, 0), (y - bevel, 0), (y, bevel):
        cut = bevel + 0.4 * inset
        quarter = [(max(x - cut, 0.002), z - inset), (x - inset, max(z - cut, 0.002))]
        side = quarter + [(a, -b) for a, b in reversed(quarter)]
        corners += [(a, height, b) for a, b in side + [(-a, -b) for a, b in side]]
    triangles = [face for n in range(1, 7) for face in ((0, n + 1, n), (24, 24 + n, 25 + n))]
    for here in range(24):
        beside = here // 8 * 8 + (here + 1) % 8
        triangles += [(here, beside, beside + 8), (here, beside + 8, here + 8)]
    return np.add(corners, centre), np.array(triangles)


def robot() -> bytes:
    binary, views, accessors = bytearray(), [], []

    def store(values: object, dtype: str, kind: str, target: int | None = None) -> int:
        # Rounded, and with no -0, so that another platform's sine gives the same bytes.
        array = (np.round(np.array(values, float), 5) + 0.0).astype(dtype)
        view = {"buffer": 0, "byteOffset": len(binary), "byteLength": array.nbytes}
        views.append(view | ({"target": target} if target else {}))
        binary.extend(array.tobytes() + bytes(-array.nbytes % 4))
        rows = array.reshape(len(array), -1)
        component = {"u1": 5121, "<u2": 5123, "<f4": 5126}[dtype]
        accessor = {
            "bufferView": len(accessors),
            "componentType": component,
            "count": len(rows),
            "type": kind,
        }
        accessors.append(accessor | {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()})
        return len(accessors) - 1

    names = list(JOINTS)
    nodes: list[dict] = [{"name": name} for name in names]
    for number, (parent, place) in enumerate(JOINTS.values()):
        origin = JOINTS[parent][1] if parent else (0, 0, 0)
        nodes[number]["translation"] = np.subtract(place, origin).round(5).tolist()
        if parent:
            nodes[names.index(parent)].setdefault("children", []).append(number)

    # A primitive for each colour. With no normals, glTF asks for flat faces.
    primitives, materials = [], []
    for colour in dict.fromkeys(box[1] for box in BOXES):
        positions, indices, joints = [], [], []
        for joint, _, *shape in (box for box in BOXES if box[1] == colour):
            corners, triangles = bevelled(*shape)
            indices += (triangles.ravel() + len(positions)).tolist()
            positions += corners.tolist()
            joints += [(names.index(joint), 0, 0, 0)] * len(corners)
        attributes = {
            "POSITION": store(positions, "<f4", "VEC3", 34962),
            "JOINTS_0": store(joints, "u1", "VEC4", 34962),
            "WEIGHTS_0": store([(1, 0, 0, 0)] * len(joints), "<f4", "VEC4", 34962),
        }
        elements = store(indices, "<u2", "SCALAR", 34963)
        primitives.append({"attributes": attributes, "indices": elements, "material": len(materials)})
        # A character takes no lamps, so a faint warm glow stands in for the light of its torch.
        share = 1 if colour in (EYE, FLAME) else (0.22, 0.13, 0.06)
        glow = {"emissiveFactor": np.multiply(colour, share).round(4).tolist()}
        materials.append(
            {"pbrMetallicRoughness": {"baseColorFactor": (*colour, 1), "metallicFactor": 0}} | glow
        )

    animations = []
    for name, pose_at, seconds in ("Idle", idle, 4.0), ("Run", run, 0.5):
        times = store(np.linspace(0, seconds, KEYS + 1), "<f4", "SCALAR")
        poses = [pose_at(2 * pi * key / KEYS) for key in range(KEYS + 1)]
        samplers, channels = [], []
        for joint, path in poses[0]:
            values, kind = [pose[joint, path] for pose in poses], "VEC3"
            if path == "rotation":
                turns = [glm.dquat(glm.dvec3(*map(radians, angles))) for angles in values]
                values, kind = [(turn.x, turn.y, turn.z, turn.w) for turn in turns], "VEC4"
            channels.append({"sampler": len(samplers), "target": {"node": names.index(joint), "path": path}})
            samplers.append({"input": times, "output": store(values, "<f4", kind)})
        animations.append({"name": name, "samplers": samplers, "channels": channels})

    unbind = [glm.translate(-glm.vec3(place)).to_list() for _, place in JOINTS.values()]
    skin = {"joints": list(range(len(names))), "inverseBindMatrices": store(unbind, "<f4", "MAT4")}
    document = {
        "asset": {"version": "2.0", "generator": "make_robot.py"},
        "scene": 0,
        "scenes": [{"nodes": [0, len(nodes)]}],
        "nodes": [*nodes, {"name": "robot", "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": primitives}],
        "materials": materials,
        "skins": [skin],
        "animations": animations,
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("robot.glb")).write_bytes(robot())
