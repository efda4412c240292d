"""glTF as its specification has it, and as files really break."""

import contextlib
import io
import json
import sys
import tracemalloc
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from gltf_files import SQUARE, File
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf.load import load

UPPER = SQUARE[:, 1:2]
LEANING = SQUARE + UPPER * (1, 0, 0)
HALFWAY = "--clip Lean --time 0.5"


@pytest.fixture
def file():
    return File()


@pytest.fixture
def pose(glports, file):
    def run(flags=HALFWAY, path=None, key="positions"):
        if not path:
            (path := Path("a.glb")).write_bytes(file.glb())
        run.said = glports("pose --cpu --out a.npz", path, flags).err
        return np.load("a.npz")[key]

    return run


def test_every_way_of_storing_the_bytes(file, pose):
    Path("dé ja").mkdir()
    Path("dé ja/立方 %.bin").write_bytes(file.data)
    for name, contents in {
        "embedded.gltf": file.text().encode(),
        "bom.GLTF": file.text().replace(", ", ",\r\n").encode("utf-8-sig"),
        "dé ja/escaped.gltf": file.text(quote("立方 %.bin")).encode(),
        "plain.gltf": file.text("dé ja/立方 %25.bin").encode(),
        "padded.glb": file.glb() + b"\n",
    }.items():
        Path(name).write_bytes(contents)
        assert_allclose(pose(path=Path(name)), LEANING, err_msg=name)


def test_strided_quantised_normalised_and_sparse_accessors(file, pose):
    wrong = SQUARE.copy()
    wrong[3] = 0
    indices = {"bufferView": file.view(bytes([3])), "componentType": 5121}
    sparse = {
        "count": 1,
        "indices": indices,
        "values": {"bufferView": file.view(np.int16([32767, 32767, 0]).tobytes())},
    }
    file.attributes["POSITION"] = file.accessor(wrong * 32767, "int16", gap=3, normalized=True, sparse=sparse)
    file.attributes["WEIGHTS_0"] = file.accessor(
        [(255, 0, 0, 0)] * 2 + [(0, 90, 0, 0)] * 2, "uint8", normalized=True
    )
    assert_allclose(pose(), LEANING)


@pytest.mark.parametrize(
    ("interpolation", "values", "moved"),
    [
        ("STEP", [0, 2], 0),
        ("LINEAR", [0, 2], 0.5),
        ("CUBICSPLINE", [9, 0, 4, 0, 2, 9], 2 * 5 / 32 + 2 * 4 * 9 / 64),
    ],
)
def test_interpolations(interpolation, values, moved, file, pose):
    file.sampler |= {"input": file.accessor([1, 3]), "output": file.accessor(np.outer(values, (1, 0, 0)))}
    file.sampler["interpolation"] = interpolation
    assert pose("--clip 0 --time 1.5")[2, 0] == pytest.approx(moved)
    assert (pose("--clip 0 --time -5")[2, 0], pose("--clip 0 --time 99")[2, 0]) == (0, 2)


def test_a_transform_on_the_skinned_node_changes_nothing_and_one_on_a_joint_does(file, pose):
    file.nodes[0]["translation"] = [7, 7, 7]
    file.nodes[1]["matrix"] = [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 5, 1]
    assert_allclose(pose(), 2 * LEANING + (0, 0, 5))


def test_any_number_of_influences_and_a_deep_hierarchy(file, pose):
    depth = 20_000
    file.nodes[1:] = [{"children": [n + 2], "translation": [0, 0, 1]} for n in range(depth - 1)] + [{}]
    file.json["skins"][0]["joints"] = list(range(1, depth + 1))
    for n in range(3):
        file.attributes[f"JOINTS_{n}"] = file.accessor([np.arange(4 * n, 4 * n + 4) * 1000] * 4, "uint16")
        file.attributes[f"WEIGHTS_{n}"] = file.accessor(np.ones((4, 4)))
    assert_allclose(pose(""), SQUARE + (0, 0, 5501), rtol=1e-6)


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 2, 3]), (6, [0, 1, 3, 2]), (4, [0, 1, 2, 2, 1, 3])])
def test_strips_and_fans_face_one_way(mode, order, file, pose):
    file.primitive |= {"mode": mode, "indices": file.accessor(order, "uint8")}
    assert_allclose(pose(key="normals"), [(0, 0, 1)] * 4)


def test_morph_targets_come_before_skinning_and_can_be_animated(file, pose):
    file.primitive["targets"] = [{"POSITION": file.accessor([row] * 4)} for row in ((0, 0, 1), (0, 4, 0))]
    file.json["meshes"][0]["weights"], file.nodes[1]["scale"] = [1, 0], [1, 1, 3]
    assert_allclose(pose(""), SQUARE + (0, 0, 3))
    file.sampler["output"], file.channel["target"] = (
        file.accessor([0, 0, 1, 0.5]),
        {"node": 0, "path": "weights"},
    )
    assert_allclose(pose(), SQUARE + (0, 1, 1.5))


def test_other_scenes_rigid_meshes_and_no_skin(file, pose):
    file.nodes.append({"mesh": 0, "translation": [0, 0, 4]})
    file.json["scenes"].append({"name": "Props", "nodes": [3]})
    assert len(pose(key="rigid_positions")) == 0 and "Props" in pose.said
    assert_allclose(pose("--scene Props", key="rigid_positions"), SQUARE + (0, 0, 4))


@pytest.fixture
def drawn(file, glports, needs):
    def draw(port="skinning_deferred"):
        needs(port)
        Path("a.glb").write_bytes(file.glb())
        glports("check", port, "--model a.glb --steps 1")
        glports("run", port, "--model a.glb --headless --steps 1 --size 120x90 --attachments g.npz")
        found = np.load("g.npz")
        return {name: found[name][found["depth"][..., 0] < 1] for name in found}

    return draw


def test_factor_texture_and_vertex_colours_multiply(file, drawn):
    base = {"baseColorFactor": [0.5, 1, 1, 1], "baseColorTexture": {"index": 0}}
    file.material([[(255, 102, 255)]], pbrMetallicRoughness=base)
    file.attributes["COLOR_0"] = file.accessor([(1, 1, 0.2)] * 4)
    assert_allclose(drawn()["albedo"].mean(axis=0), np.array((188, 102, 124)) / 255, atol=1 / 255)  # as sRGB


def test_alpha_masks_sides_and_mirrors(file, drawn):
    base = {"baseColorTexture": {"index": 0}}
    file.material([[(9, 9, 9, 0), (9, 9, 9, 255)]], pbrMetallicRoughness=base)
    whole = len(drawn()["depth"])
    file.json["materials"][0]["alphaMode"] = "MASK"
    assert len(drawn()["depth"]) / whole == pytest.approx(0.5, abs=0.1)
    file.nodes[1]["scale"] = [-1, 1, 1]
    assert len(drawn()["depth"]) > 0
    file.nodes[1]["scale"] = [-1, 1, -1]  # no mirror: turned to face away
    assert len(drawn()["depth"]) == 0
    file.json["materials"][0]["doubleSided"] = True
    assert (drawn()["normal"][:, 2] > 0).all()


def test_gbuffer_normals_keep_their_sign(file, drawn):
    """The eye is up and to the right, so to it a face towards +z points left and down."""
    normals = drawn()["normal"]
    assert len(normals) and (np.sign(normals) == (-1, -1, 1)).all()


def test_what_is_ignored_or_approximated_is_said_once(file, glports, needs):
    needs("skinning")
    old = "KHR_materials_pbrSpecularGlossiness"
    file.material(extensions={old: {"diffuseFactor": [1, 0, 0, 1]}}, alphaMode="MASK")
    file.json |= {"extensionsRequired": [old], "extensionsUsed": [old, "ACME_sparkle"]}
    Path("a.glb").write_bytes(file.glb())
    said = glports("check --model a.glb --steps 1").err
    assert [
        said.count(words)
        for words in (f"{old} is approximated", "ACME_sparkle is ignored", "skinning_compute shows")
    ] == [1] * 3
    glports("run skinning --model a.glb --headless --size 60x40 --screenshot a.png")
    assert np.array(Image.open("a.png"))[..., 0].max() > 50
    assert glports("list --model a.glb --json").json == ["Lean"]


def accessor(file, name):
    return file.json["accessors"][file.attributes[name]]


BREAKS = {
    "accessors[0]: it ends at byte": lambda f: accessor(f, "POSITION").update(byteOffset=4),
    "bufferViews[0]: it ends at byte": lambda f: f.json["bufferViews"][0].update(byteOffset=10**6),
    "cycle": lambda f: f.nodes[2].update(children=[1]),
    "names joint 7": lambda f: f.attributes.update(JOINTS_0=f.accessor([(7, 0, 0, 0)] * 4, "uint8")),
    "names vertex 9": lambda f: f.primitive.update(indices=f.accessor([0, 1, 9], "uint8")),
    "accessors[6]: it holds NaN": lambda f: f.attributes.update(POSITION=f.accessor(SQUARE * np.nan)),
    "nodes[1]: scale must be 3 finite": lambda f: f.nodes[1].update(scale=[1, float("nan"), 1]),
    "accessors[0]: it takes what the file unpacks to past the limit of 2 GiB": lambda f: accessor(
        f, "POSITION"
    ).update(count=2**31),
    "not a relative path": lambda f: f.json.update(
        buffers=[{"byteLength": 9, "uri": "https://example.org/a.bin"}]
    ),
    "there is no file gone.bin": lambda f: f.json.update(buffers=[{"byteLength": 9, "uri": "gone.bin"}]),
    "requires ACME_sparkle": lambda f: f.json.update(extensionsRequired=["ACME_sparkle"]),
    "skins[0]: refers to nodes[9]": lambda f: f.json["skins"][0].update(joints=[1, 9]),
    "only 2.x is read": lambda f: f.json["asset"].update(version="1.0"),
}


@pytest.mark.parametrize("named", BREAKS)
def test_a_broken_file_is_refused_with_the_place(named, file, glports):
    BREAKS[named](file)
    Path("a.glb").write_bytes(file.glb())
    assert named in glports("pose a.glb --cpu --out a.npz", code=2).err
    assert not Path("a.npz").exists()


def test_an_fbx_an_unknown_clip_and_a_missing_decoder(file, glports, monkeypatch, extra):
    extra("DracoPy")
    Path("a.fbx").write_bytes(b"Kaydara FBX Binary  ")
    assert "Blender" in glports("pose a.fbx --cpu --out a.npz", code=2).err
    Path("a.glb").write_bytes(file.glb())
    assert "choose from: Lean (0)" in glports("pose a.glb --cpu --clip Run --out a.npz", code=2).err
    file.primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {}}}
    Path("a.glb").write_bytes(file.glb())
    assert "Draco data is damaged" in glports("pose a.glb --cpu --out a.npz", code=2).err
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    assert "glports[compressed]" in glports("pose a.glb --cpu --out a.npz", code=2).err


def test_whole_numbers_may_be_written_as_floats(file, pose):
    file.json["scene"] = 0
    Path("a.gltf").write_text(json.dumps(json.loads(file.text(), parse_int=float)))
    assert '"scene": 0.0' in Path("a.gltf").read_text()
    assert_allclose(pose(path=Path("a.gltf")), LEANING)


@pytest.mark.parametrize("folder", ["C:\\Users\\me\\", "file:///D:/art/", "/home/me/", "\\\\server\\share\\"])
def test_an_absolute_path_is_looked_for_beside_the_model(folder, file, pose, glports):
    Path("a.gltf").write_text(file.text(folder + "my data.bin"))
    assert (
        "put a copy of my data.bin beside the model" in glports("pose a.gltf --cpu --out a.npz", code=2).err
    )
    Path("my data.bin").write_bytes(file.data)
    assert_allclose(pose(path=Path("a.gltf")), LEANING)
    assert "the my data.bin beside the model is used" in pose.said


@pytest.mark.gl
def test_a_missing_texture_stops_only_what_would_draw_it(file, pose, glports):
    file.material([[(1, 2, 3)]], pbrMetallicRoughness={"baseColorTexture": {"index": 0}})
    file.json["images"] = [{"uri": "gone.png"}]
    assert_allclose(pose(), LEANING)
    assert glports("list --model a.glb --json").json == ["Lean"]
    assert "left out: images[0]: there is no file gone.png" in glports("pose a.glb --cpu --out a.obj").err
    assert "there is no file gone.png" in glports("run skinning --cpu --model a.glb", code=2).err


@pytest.mark.gl
def test_a_tilde_is_the_home_folder(file, glports, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    file.nodes[2]["name"] = "Top"
    file.save()
    assert glports("list --model=~/a.glb --animations=~/a.glb --json").json == ["Lean"]
    glports("pose ~/a.glb --animations=~/a.glb --cpu --out a.npz")
    glports("run skinning --model=~/a.glb --cpu --steps 1")


def zeros(file, count, kind="VEC3"):
    file.json["accessors"].append({"componentType": 5126, "type": kind, "count": count})
    return len(file.json["accessors"]) - 1


def many_targets(file):
    million = zeros(file, 10**6)
    file.primitive |= {"attributes": {"POSITION": million}, "targets": [{"POSITION": million}] * 2000}


def many_accessors(file):
    file.json["meshes"][0]["primitives"] = [
        {"attributes": {"POSITION": zeros(file, 10**6)}} for _ in range(99)
    ]


def many_images(file):
    Image.new("1", (13_000, 13_000)).save(png := io.BytesIO(), "PNG")
    file.json["images"] = [{"bufferView": file.view(png.getvalue())}] * 12
    file.json["textures"] = [{"source": n} for n in range(12)]
    file.json["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": n}}} for n in range(12)]
    file.json["meshes"][0]["primitives"] = [file.primitive | {"material": n} for n in range(12)]


def many_primitives(file):
    file.json["meshes"][0]["primitives"] *= 1000
    file.nodes += [{"mesh": 0}] * 1000
    del file.json["scenes"]


def many_instances(file):
    instances = {"attributes": {"TRANSLATION": zeros(file, 5 * 10**6)}}
    file.nodes[0] = {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": instances}}


def many_keys(file):
    file.sampler |= {"input": zeros(file, 10**6, "SCALAR"), "output": zeros(file, 10**6)}
    file.json["animations"][0]["channels"] *= 99


@pytest.mark.parametrize(
    "inflate", [many_targets, many_accessors, many_images, many_primitives, many_instances, many_keys]
)
def test_a_small_file_that_unpacks_to_too_much_is_refused_before_any_of_it_is(inflate, file, tmp_path):
    inflate(file)
    path = file.save(tmp_path / "a.glb")
    with pytest.raises(CannotRun, match="unpacks to past the limit of 2 GiB"):
        load(path, first_clip_by_default=True)
    loads_or_is_refused(path)


def test_empty_morph_targets_cost_nothing(file, tmp_path):
    file.json["meshes"][0]["primitives"] = [
        {"attributes": {"POSITION": zeros(file, 9000)}, "targets": [{}] * 2000}
    ]
    path = file.save(tmp_path / "a.glb")
    assert len(load(path).rig["target_weight"]) == 2000
    loads_or_is_refused(path)


def rich_file():
    file = File()
    file.material(
        [[(1, 2, 3)]], pbrMetallicRoughness={"baseColorTexture": {"index": 0}, "baseColorFactor": [1] * 4}
    )
    file.json["materials"][0] |= {"emissiveFactor": [1, 0, 0], "emissiveTexture": {"index": 0}}
    file.json["samplers"][0] |= {"magFilter": 9728, "minFilter": 9984}
    file.primitive["targets"] = [{"POSITION": file.accessor(SQUARE), "COLOR_0": 0}]
    instances = {"attributes": {"TRANSLATION": 0, "SCALE": 0}}
    file.nodes.append({"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": instances}})
    file.json["scenes"][0]["nodes"].append(3)
    file.json["skins"][0]["inverseBindMatrices"] = file.accessor([np.identity(4).ravel()] * 2)
    file.nodes[1]["rotation"] = [0, 0, 0, 1]
    return file


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


def loads_or_is_refused(path):
    tracemalloc.start()
    with contextlib.suppress(CannotRun):
        load(path, first_clip_by_default=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20


seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)
JUNK = [
    None,
    -1,
    0,
    1,
    3,
    2**24,
    2**40,
    1e308,
    0.5,
    True,
    "",
    "VEC4",
    [],
    [[]],
    [0],
    {},
    {"0": 0},
    float("inf"),
]


@seeded
@given(st.data())
def test_any_value_anywhere(tmp_path_factory, data):
    document = json.loads(rich_file().text())
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = (found := list(places(document)))[data.draw(st.integers(0, len(found) - 1))]
        holder[key] = json.loads(json.dumps(data.draw(st.sampled_from(JUNK))))
        if data.draw(st.integers(0, 5)) == 0:
            del holder[key]
    (path := tmp_path_factory.getbasetemp() / "junk.gltf").write_text(json.dumps(document))
    loads_or_is_refused(path)


@seeded
@given(st.data())
def test_any_byte_changed_or_any_end_cut_off(tmp_path_factory, data):
    contents = bytearray(rich_file().glb())
    at, path = data.draw(st.integers(0, len(contents) - 1)), tmp_path_factory.getbasetemp() / "junk.glb"
    path.write_bytes(contents[:at])
    with pytest.raises(CannotRun, match="cut off"):
        load(path)
    contents[at] = data.draw(st.integers(0, 255))
    path.write_bytes(contents)
    loads_or_is_refused(path)
