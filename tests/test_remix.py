"""Clips from another file, blends, cross-fades, hidden nodes, and the meshes that `pose` writes."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gltf_files import CARD, CUBE, SQUARE, File, Props, lit
from helpers import running, stepped
from numpy.testing import assert_allclose
from PIL import Image

from glports.cpu_reference.gltf.animation import FADE_STEPS
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import CPU

PORTS = ["skinning", "skinning_compute", "skinning_deferred"]
UPPER = SQUARE[:, 1:2]


def about_z(degrees):
    return 0, 0, math.sin(math.radians(degrees) / 2), math.cos(math.radians(degrees) / 2)


def turned(points, degrees):
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return points @ np.array([(c, s, 0), (-s, c, 0), (0, 0, 1)])


@pytest.fixture
def pose(glports):
    def run(*flags, key="rigid_positions"):
        run.said = glports("pose --cpu --out a.npz", *flags).err
        return np.load("a.npz")[key]

    return run


@pytest.fixture
def two_clips(glports):
    """A card. Slow takes 2 s to move 4 along x. Fast takes 1 s to move 1 along y, and turns and swells."""
    file = Props()
    file.mesh(CARD, lit((1, 0, 0)))["targets"] = [{"POSITION": file.accessor([(0, 0, 1)] * 4)}]
    file.clip("Slow", (0, "translation", {0: (0, 0, 0), 2: (4, 0, 0)}))
    file.clip(
        "Fast",
        (0, "translation", {0: (0, 0, 0), 1: (0, 1, 0)}),
        (0, "rotation", {0: np.negative(about_z(160))}),  # the same turn, on the far side from the identity
        (0, "scale", {0: (3, 3, 1)}),
        (0, "weights", {0: 2}),
    )
    return file.save()


def blend_of(slow, fast, share):
    """In closed form, at a time in each clip."""
    move = 2 * slow * (1 - share), fast * share, 2 * share
    return turned(CARD[0] * (1 + 2 * share), 160 * share) + move


@pytest.mark.parametrize(
    ("flag", "share"), [("", 0.5), ("--blend 0", 0), ("--blend 0.25", 0.25), ("--blend 1", 1)]
)
def test_a_blend_mixes_each_property_and_turns_at_an_even_rate(flag, share, two_clips, pose):
    got = pose(two_clips, "--clip Slow --blend-clip Fast --time 1.5", flag)
    assert_allclose(got, blend_of(1.5, 1, share), atol=1e-6)


@pytest.mark.parametrize("port", PORTS)
def test_blended_clips_each_loop_at_their_own_end_and_a_saved_state_keeps_both(
    port, two_clips, glports, needs
):
    needs(port)
    flags = "--model a.glb --clip Slow --blend-clip Fast --blend 0.25 --set dt=0.65"
    glports("check", port, flags, "--steps 2 --plain")
    glports("run", port, flags, "--headless --steps 2 --save a.npz")
    glports("run", port, "--load a.npz --headless --steps 1 --save a.npz")
    morphs = (1, 1, port != "skinning")  # the article's port freezes them
    assert_allclose(np.load("a.npz")["position"], blend_of(1.3, 0.3, 0.25) * morphs, atol=1e-6)


@pytest.mark.parametrize("port", PORTS)
def test_a_change_of_clip_fades_from_where_each_member_had_got_to(port, two_clips):
    entry = find(port)
    choices = (Choice(model=two_clips, clip=clip, count=3 if entry.takes_crowds else None) for clip in (0, 1))
    slow, fast = (choice.build(entry, *choice.first_recipe(entry)) for choice in choices)

    def members(scene, steps):
        with running(port, scene, CPU) as simulator:
            position = stepped(simulator, steps)["position"].reshape(-1, 4, 3)
        return position - scene.fixed.get("member_place", np.zeros((1, 3)))[:, None]

    faded = entry.cross_faded(replace(slow, state=slow.state | {"tick": np.array(30)}), fast)
    entry.reference.validate(faded)
    assert_allclose(members(faded, 1), members(slow, 31), atol=1e-5)
    halfway = blend_of((30 + FADE_STEPS // 2) / 60, FADE_STEPS // 2 / 60, 0.5)
    assert_allclose(members(faded, FADE_STEPS // 2 + 1)[0, :, :2], halfway[:, :2], atol=1e-5)
    assert_allclose(members(faded, FADE_STEPS + 1), members(fast, FADE_STEPS + 1))


def test_a_fade_keeps_the_view_only_if_the_new_clip_fits_in_it(glports):
    file = Props()
    file.mesh(CUBE, lit((1, 0, 0)))
    for reach in (5, 1):
        file.clip(str(reach), (0, "translation", {0: (-reach, 0, 0), 1: (reach, 0, 0)}))
    entry = find("skinning_compute")
    choices = (Choice(model=file.save(), clip=clip) for clip in (0, 1))
    wide, narrow = (choice.build(entry, *choice.first_recipe(entry)) for choice in choices)
    assert (
        entry.cross_faded(wide, narrow).view
        == entry.cross_faded(narrow, wide).view
        == wide.view
        != narrow.view
    )


@pytest.fixture
def body(glports):
    """The square of `File`, with named joints and a clip of its own."""
    file = File()
    file.nodes[1]["name"], file.nodes[2]["name"] = "Hips", "Spine"
    return file


def moves(*names):
    """A file with no mesh. Its one clip lifts every node by 1 in 1 s."""
    file = Props()
    file.nodes += [{"name": name} for name in names]
    file.clip("Rise", *((n, "translation", {0: (0, 0, 0), 1: (0, 1, 0)}) for n in range(len(names))))
    return file.save("moves.glb")


@pytest.mark.gl
def test_clips_from_another_file_are_matched_by_name_and_the_rest_are_named(body, pose, glports):
    flags = body.save(), "--animations", moves("Tail", "Spine", "Wing")
    assert_allclose(pose(*flags, "--time 0.5", key="positions"), SQUARE + UPPER * (0, 0.5, 0))
    assert "match none of the model's by name: Tail, Wing" in pose.said
    assert (
        glports("list --json --model", *flags).json
        == ["Rise"]
        == glports("list --json --model moves.glb").json
    )
    glports("check --cpu --steps 2 --clip Rise --model", *flags)
    assert "give it as --animations" in glports("pose moves.glb --cpu --out a.npz", code=2).err


def test_a_borrowed_clip_replaces_only_its_own_part_of_a_nodes_matrix(body, pose):
    body.nodes[2]["matrix"] = [0, -2, 0, 0, -3, 0, 0, 0, 0, 0, 1, 0, 5, 5, 5, 1]
    got = pose(body.save(), "--animations", moves("Spine"), "--time 1", key="positions")
    assert_allclose(got[2:], [(-3, 1, 0), (-3, -1, 0)], atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--model a.glb --animations moves.glb", "none of the nodes that it moves: Tail"),
        ("--model a.glb --animations gone.glb", "there is no file gone.glb"),
        ("--model a.glb --animations still.glb", "still.glb: it has no clips"),
        ("--model a.glb --animations moves.glb --clip Lean", "choose from: Rise (0)"),
        ("--model a.glb --blend-clip Run", "unknown clip 'Run'"),
        ("--model a.glb --blend 0.3", "--blend needs --blend-clip"),
        ("--model a.glb --blend-clip 0 --blend 2", "from 0 to 1"),
        ("--model a.glb --hide Hat", "unknown node 'Hat'"),
        ("--model a.glb --hide 0", "leaves no mesh"),
        ("--hide Hat", "--hide needs --model"),
        ("--animations moves.glb", "--animations needs --model"),
    ],
)
def test_a_remix_that_cannot_be_made_is_refused(flags, named, body, glports):
    body.save()
    moves("Tail")
    Props().save("still.glb")
    assert named in glports("run skinning_compute --cpu", flags, code=2).err


@pytest.mark.gl
def test_a_hidden_node_takes_its_children_with_it_and_list_names_them(pose, glports):
    file = Props()
    for n, name in enumerate(["Body", "Sword", "Jewel\n\x1b", "Shield", "Shield"]):
        file.mesh(CARD, lit((1, 0, 0)), {"name": name, "translation": [0, 0, 10**n]})
    file.nodes[1]["children"] = [2]
    file.nodes.append({"name": "Socket"})
    assert set(pose(file.save(), "--hide Sword --hide 3")[:, 2]) == {1, 10_000}
    assert set(pose("a.glb --hide Shield --hide Socket")[:, 2]) == {1, 10, 110}
    assert "hiding 'Socket' changes nothing" in pose.said
    lines = glports("list --model a.glb").out.splitlines()
    assert [line.split()[1] for line in lines[3:]] == [
        "Body",
        "Sword",
        "Jewel\\n\\x1b",
        "Shield",
        "Shield",
        "Socket",
    ]
    jewel = glports("list --model a.glb --nodes --json").json[2]
    assert jewel == {"number": 2, "name": "Jewel\n\x1b", "depth": 1, "has_mesh": True}


@pytest.fixture
def dressed(glports):
    """A textured card that its clip mirrors, and a cube of green glass."""
    file = Props()
    texture = file.texture([[(255, 0, 0)], [(0, 0, 255)]], wrapT=33071)
    file.mesh(CARD, lit((1, 1, 0.5), texture), TEXCOORD_0=SQUARE[:, :2])
    file.mesh(CUBE, lit((0, 1, 0, 0.25), alphaMode="BLEND", emissiveFactor=[0.5, 0, 0]))
    file.clip("Flip", (0, "scale", {0: (-1, 1, 1)}))
    return file.save(), "--cpu --clip Flip --out"


def test_an_obj_has_faces_texture_coordinates_and_materials(dressed, glports):
    glports("pose", *dressed, Path("out/my pose.obj"))
    lines = [line.split() for line in Path("out/my pose.obj").read_text().splitlines()]
    v, vt, vn = (np.array([line[1:] for line in lines if line[0] == key], float) for key in ("v", "vt", "vn"))
    faces = np.array([[each.split("/") for each in line[1:]] for line in lines if line[0] == "f"], int) - 1
    assert_allclose(v, np.vstack([CARD[0] * (-1, 1, 1), CUBE[0]]))
    assert vt[:4].tolist() == [[0, 1], [1, 1], [0, 0], [1, 0]] and len(faces) == 14
    a, b, c = v[faces[..., 0].T]
    assert_allclose(vn[faces[..., 2]], np.cross(b - a, c - a)[:, None].repeat(3, axis=1), atol=1e-6)

    assert [line[1] for line in lines if "mtl" in line[0]] == ["my_pose.mtl", "part0", "part1"]
    card, glass = Path("out/my_pose.mtl").read_text().split("\n\n")
    assert "Kd 1 1 0.735357\n" in card and "map_Kd my_pose.texture0.png" in card
    assert "Ke 0.735357 0 0\nd 0.25\n" in glass and "map_" not in glass
    assert np.array(Image.open("out/my_pose.texture0.png"))[:, 0, :3].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_a_ply_has_faces_texture_coordinates_and_the_materials_colours(dressed, glports):
    glports("pose", *dressed, "a.ply")
    header, _, data = Path("a.ply").read_bytes().partition(b"end_header\n")
    lines = [line.split() for line in header.decode().splitlines()]
    record = [(name, {"float": "<f4", "uchar": "u1"}[kind]) for _, kind, name in lines[3:-2]]
    vertices = np.frombuffer(data, record, int(lines[2][2]))
    assert vertices[["x", "y", "nz", "s", "t"]][0].tolist() == (0.5, -0.5, 1, 0, 1)
    assert vertices[["red", "green", "blue"]][[0, 3, 4]].tolist() == [(255, 0, 0), (0, 0, 188), (0, 255, 0)]
    faces = np.frombuffer(data[vertices.nbytes :], [("corners", "u1"), ("indices", "<u4", 3)])
    assert len(faces) == int(lines[-2][2]) == 14 and faces["indices"][0].tolist() == [2, 1, 0]


def test_an_npz_has_triangles_that_index_the_skinned_vertices_and_then_the_rigid_ones(pose):
    file = File()
    file.nodes[0] = {"mesh": 0, "translation": [0, 0, 4]}
    file.nodes.append({"mesh": 0, "skin": 0})
    del file.json["scenes"]
    assert pose(file.save(), key="triangles").tolist() == [[4, 5, 6], [6, 5, 7], [0, 1, 2], [2, 1, 3]]
    assert np.load("a.npz")["triangle_materials"].tolist() == [0, 0, 1, 1]
