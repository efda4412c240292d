"""What is skinned: a creature, two rigs made to be hard, or a glTF file."""

import numpy as np

from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.rig import Channel, Part, Rig, Texture
from glports.cpu_reference.scene import Recipe, Scene, View, require_schema, ticks
from glports.cpu_reference.skinning import creature
from glports.cpu_reference.skinning.framing import outline, sphere_around, view_of
from glports.cpu_reference.skinning.inputs import with_morphs_frozen
from glports.cpu_reference.skinning.params import Params

MOST = 4_000_000
BACKGROUND = (0.09, 0.27, 0.36, 1.0)


def scene_of(rig: Rig, params: Params, view: View | None = None) -> Scene[Params]:
    """Until the first step, the mesh is in its bind pose."""
    state = {name: rig[f"rest_{name}"] for name in ("position", "normal", "uv")}
    return Scene(params, state | {"tick": ticks()}, rig, view or framing(rig))


def framing(rig: Rig) -> View:
    """From the front right, far enough back for the whole clip."""
    return view_of(*sphere_around(outline(rig)))


def octopus(params: Params, count: int, seed: int) -> Scene[Params]:
    """A swimming octopus: 98 joints, up to five to a vertex, and two rigid eyes."""
    view = View(eye=(1.7, 1.4, 8.3), target=(0.0, -0.25, 0.0), lens=38.0, near=1.0, far=100.0)
    return scene_of(creature.octopus(count, seed), params, view)


def chain(params: Params, count: int, seed: int) -> Scene[Params]:
    """A ribbon that coils along a chain of 300 joints."""
    length = 300
    nodes = rigs.nodes_at_rest(range(-1, length - 1))
    nodes["node_trs"][1:, 0, 0] = 1.0
    times = np.array([0.0, 2.0, 4.0])
    coil = creature.turn((0.28, 0.0, 0.96), np.array([0.035, 0.075, 0.035]))
    channels = [Channel(node, "rotation", times, coil) for node in range(length)]

    u, v, triangles = creature.grid(max(count // 2, 2), 2)
    along = u * (length - 1)
    lower = np.minimum(along.astype(int), length - 2)
    ribbon = Part(
        np.column_stack([along, 0 * u, 12 * v]),
        np.tile((0.0, -1.0, 0.0), (len(u), 1)),
        np.column_stack([v, 6 * u]),
        triangles,
        np.column_stack([lower, lower + 1]),
        np.column_stack([lower + 1 - along, along - lower]),
        texture=creature.textures(seed)[1],
    )
    binds = np.linalg.inv(world_matrices(nodes, nodes["node_trs"]))
    return scene_of(rigs.assemble(nodes, [ribbon], channels, rigs.every_node(nodes, binds)), params)


def shards(params: Params, count: int, seed: int) -> Scene[Params]:
    """Loose triangles with one to nine influences, on joints that stretch, mirror, shrink and vanish."""
    random = np.random.default_rng(seed)
    total = 11
    nodes = rigs.nodes_at_rest([-1, -1, -1, -1, 0, 0, 4, 5, 1, 6, 0])
    nodes["node_trs"][:, 0, :3] = random.uniform(-0.6, 0.6, (total, 3))
    nodes["node_trs"][:, 2, :3] = random.uniform(0.7, 1.3, (total, 3))
    nodes["node_trs"][1:4, 2, :3] = (-0.9, 1.2, 0.8), (0.0, 0.0, 0.0), (0.02, 0.03, 0.01)
    times = np.array([0.0, 0.4, 1.0])
    keys = random.normal((0, 0, 0, 1.5), 0.5, (total, len(times), 4))
    keys /= np.linalg.norm(keys, axis=2, keepdims=True)
    channels = [Channel(node, "rotation", times, keys[node]) for node in range(total)]

    # A triangle's three vertices share their joints, or it would be drawn out into a sliver.
    shard = np.arange(count) // 3
    joints = np.array([np.roll(np.arange(total), -n)[:9] for n in range(shard[-1] + 1)])[shard]
    weights = random.uniform(0.1, 1, (count, 9)) * (np.arange(9) <= np.maximum(shard - 4, 0)[:, None] % 9)
    position = random.uniform(-1, 1, (shard[-1] + 1, 3))[shard] + random.uniform(-0.9, 0.9, (count, 3))
    normal = random.normal((0.5, 0.3, 0.5), 0.6, (count, 3))
    uv = random.uniform(-0.4, 1.4, (count, 2))
    triangles = np.arange(count // 3 * 3).reshape(-1, 3)
    v, u = np.mgrid[0:1:48j, 0:1:64j]
    ramps = (255 * np.dstack([0.3 + 0.7 * u, 1 - 0.8 * v, 0.3 + 0.6 * u * v, 0.9 - 0.4 * u])).astype(np.uint8)
    part = Part(
        position,
        normal,
        uv,
        triangles,
        joints,
        weights,
        (0.9, 0.7, 0.8, 1.0),
        Texture(ramps, (rigs.MIRROR, rigs.CLAMP)),
    )

    binds = np.tile(np.identity(4), (total, 1, 1))
    binds[:, :3] += random.uniform(-0.15, 0.15, (total, 3, 4))
    return scene_of(rigs.assemble(nodes, [part], channels, rigs.every_node(nodes, binds)), params)


SCENES = {
    "octopus": Recipe(octopus, Params(), 12_000, check_count=2_000, check_steps=5, show_steps=40),
    "chain": Recipe(chain, Params(dt=0.05), 1_200, check_steps=5, show_steps=20),
    "shards": Recipe(
        shards,
        Params(dt=0.11, time=0.03, loop=True, light=(0.35, 0.5, 0.75)),
        65,
        check_steps=12,
        show_steps=5,
    ),
}


def model_recipe(rig: Rig) -> Recipe[Params]:
    frozen = with_morphs_frozen(rig)
    return Recipe(
        lambda params, count, seed: scene_of(frozen, params), Params(), len(rig["rigid"]), show_steps=20
    )


def left_out(rig: Rig) -> list[str]:
    """What a file has that the article's pipeline does not show."""
    rig = rigs.completed(rig)
    channels = np.vstack([rig["channels"], rig.get("blend_channels", rig["channels"])])
    needs = {
        "animated morph targets": (channels[:, 1] == rigs.PATHS.index("weights")).any(),
        "morph targets of texture coordinates or colours": len(rig["paint_target"]),
        "vertex colours": (rig["rest_colour"] != 1).any(),
        "alpha masks": rig["part_cutoff"].any(),
        "alpha blending": rig["part_blended"].any(),
        "emission": rig["part_emission"].any(),
        "metals": rig["part_metallic"].any(),
        "normal maps": rigs.has_normal_maps(rig),
        "occlusion maps": (rig["part_occlusion_texture"] >= 0).any(),
        "unlit materials": rig["part_unlit"].any(),
    }
    missing = ", ".join(name for name, needed in needs.items() if needed)
    return [f"the port skinning ignores its {missing}; skinning_compute shows them"] if missing else []


def validate(scene: Scene[Params]) -> None:
    rigs.validate(scene.fixed)
    count = len(scene.fixed["rest_position"])
    schema = {
        "position": ("f4", count, 3),
        "normal": ("f4", count, 3),
        "uv": ("f4", count, 2),
        "tick": ("i8",),
    }
    require_schema(scene.state, schema)
