"""How a model looks, against colours that are worked out by hand. Each file is also put through the check."""

from pathlib import Path

import numpy as np
import pytest
from gltf_files import CARD, CUBE, SQUARE, File, Props, lit, unlit
from numpy.testing import assert_allclose
from PIL import Image

from glports.cpu_reference.gltf.load import load
from glports.cpu_reference.gltf.mipmaps import levels_of
from glports.cpu_reference.gltf.rig import LINEAR, NEAREST, TRILINEAR, Texture
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, Params, scene_of

VIEWERS = ["skinning_compute", "skinning_deferred"]
both = pytest.mark.parametrize("port", VIEWERS)
all_three = pytest.mark.parametrize("port", ["skinning", *VIEWERS])
RED, GREEN, BLUE = np.identity(3).tolist()
UV = SQUARE[:, :2]
HALF = 188  # of full light, as sRGB


@pytest.fixture
def file():
    return Props()


@pytest.fixture
def shown(glports, needs, file):
    def show(port, flags="--plain --camera 0,0", size="81x61", checked=True):
        needs(port)
        flags = f"{port} --model {file.save()} --steps 1 {flags}"
        if checked:
            glports("check", flags)
        show.said = glports("run", flags, f"--headless --size {size} --screenshot a.png").err
        return np.array(Image.open("a.png")).astype(int)

    return show


def no_lamps(port):
    return " --set lamp_power=0" if port == "skinning_deferred" else ""


def middle(picture):
    return picture[picture.shape[0] // 2, picture.shape[1] // 2]


def where(picture, colour):
    """The pixels in which that primary stands far above the other two."""
    return 2 * picture @ colour > 3 * (picture @ np.subtract(1, colour)) + 60


@both
def test_vertex_colours_and_texels_are_mixed_as_linear_light(port, file, shown):
    file.mesh(CARD, unlit(), COLOR_0=[RED, BLUE] * 2)
    assert_allclose(middle(shown(port)), (HALF, 0, HALF), atol=2)
    file.__init__()
    file.mesh(CARD, unlit(texture=file.texture([[(255, 0, 0), (0, 0, 255)]])), TEXCOORD_0=UV)
    assert_allclose(middle(shown(port)), (HALF, 0, HALF), atol=2)


@both
def test_emission_is_its_factor_times_its_strength_times_its_texture(port, file, shown):
    strength = {"KHR_materials_emissive_strength": {"emissiveStrength": 2}}
    glow = {"emissiveFactor": [0.25, 0.025, 1], "emissiveTexture": file.texture([[(255, 255, 0)]])}
    file.mesh(CARD, lit((0, 0, 0), extensions=strength, **glow))
    in_the_dark = "--camera 0,0 --sun 0 --sky 0" + no_lamps(port)
    assert_allclose(middle(shown(port, in_the_dark)), (HALF, 63, 0), atol=2)


@all_three
def test_nearest_is_sharp_and_what_is_finer_than_a_pixel_is_its_mean(port, file, shown):
    squares = file.texture(255 * np.array([[RED, GREEN], [GREEN, RED]]), magFilter=NEAREST, minFilter=NEAREST)
    file.mesh(CARD, unlit(texture=squares), TEXCOORD_0=UV)
    red, green, _ = shown(port, size="80x60")[15:45, 25:55].T
    assert (red * green == 0).all() and red.any() and green.any()

    file.__init__()
    stripes = np.tile(255 * np.array([RED, GREEN]), (256, 128, 1))
    file.mesh(CARD, unlit(texture=file.texture(stripes)), TEXCOORD_0=UV)
    red, green, _ = shown(port)[15:45, 25:55].T
    assert red.min() > 140 and np.abs(red - green).max() <= 1


@pytest.mark.parametrize("minify", [NEAREST, LINEAR, 9984, 9985, 9986, TRILINEAR])
def test_every_filter_is_judged_on_a_slope_and_the_wrong_level_fails(minify, file, glports, edited, needs):
    needs("skinning_compute")
    noise = np.random.default_rng(0).integers(0, 256, (40, 27, 3))
    file.mesh(
        CARD, unlit(texture=file.texture(noise, magFilter=NEAREST, minFilter=minify)), TEXCOORD_0=7 * UV
    )
    flags = f"check skinning_compute --model {file.save()} --steps 1 --plain --camera 65,20,1.5"
    glports(flags)
    finest = edited("skinning_compute/material.glsl", "texture(tex, uv)", "textureLod(tex, uv, 0.0)")
    if minify == TRILINEAR:
        assert "pixel" in glports(flags, finest, code=1).out


def test_a_mipmap_is_the_mean_light_of_the_level_above():
    pixels = np.array([[(255, 0, 255, 255), (0, 0, 255, 0)] * 3], np.uint8)
    levels = levels_of(Texture(pixels, filters=(LINEAR, TRILINEAR)))
    assert [level.tolist() for level in levels[1:]] == [[[[HALF, 0, 255, 128]] * n] for n in (3, 1)]
    assert len(levels_of(Texture(pixels))) == 1


@both
def test_blended_parts_go_over_solid_ones_from_far_to_near(port, file, shown):
    file.mesh(CARD, unlit((*RED, 0.5), alphaMode="BLEND"), {"translation": [0, 0, 0.2]})
    file.mesh(CARD, unlit((*BLUE, 0.5), alphaMode="BLEND"), {"translation": [0, 0, 0.1]})
    file.mesh(CARD, unlit((*GREEN, 0.1)))  # the alpha of a solid material means nothing
    file.mesh(CARD, unlit((1, 1, 1, 0.5), alphaMode="BLEND"), {"translation": [0, 0, -0.1]})
    assert_allclose(middle(shown(port)), (128, 64, 64), atol=1)


def test_a_blended_material_that_is_all_solid_is_drawn_as_solid(file, tmp_path):
    file.mesh(CARD, unlit(alphaMode="BLEND"))
    file.mesh(CARD, unlit(texture=file.texture([[(9, 9, 9, 254)]]), alphaMode="BLEND"))
    assert load(file.save(tmp_path / "a.glb")).rig["part_blended"].tolist() == [False, True]


@both
@pytest.mark.parametrize("at_rest", [1, -1])
def test_a_node_that_its_clip_mirrors_still_shows_its_front(port, at_rest, file, shown):
    file.mesh(CARD, unlit(RED), {"scale": [at_rest, 1, 1], "children": [1]})
    file.mesh((CARD[0], CARD[1][::-1]), unlit(GREEN))
    file.clip("Flip", (0, "scale", {0: (1, 1, 1), 0.5: (-1, 1, 1), 1: (-1, 1, 1)}), interpolation="STEP")
    picture = shown(port, "--plain --camera 0,0 --count 2 --set time=0.1")  # one member of each kind
    assert where(picture, RED)[:, :40].any() and where(picture, RED)[:, 41:].any()
    assert not where(picture, GREEN).any()


@both
def test_morph_targets_move_texture_coordinates_and_colours(port, file, shown):
    halves = file.texture([[(255, 0, 0), (0, 255, 255)]], magFilter=NEAREST)
    primitive = file.mesh(CARD, unlit(texture=halves), TEXCOORD_0=UV / 4, COLOR_0=[(1, 1, 1)] * 4)
    changes = {"TEXCOORD_0": [(0.5, 0)] * 4, "COLOR_0": [(0, 0, -0.5)] * 4}
    primitive["targets"] = [{name: file.accessor(values) for name, values in changes.items()}]
    file.clip("Change", (0, "weights", {0: 0, 0.5: 1, 1: 1}), interpolation="STEP")
    assert_allclose(middle(shown(port, checked=False)), (255, 0, 0), atol=1)
    assert_allclose(middle(shown(port, "--plain --camera 0,0 --set time=0.75")), (0, 255, HALF), atol=1)


@all_three
def test_a_mesh_with_no_normals_has_flat_faces(port, file, shown):
    file.mesh(CUBE, lit(RED))
    picture = shown(port, "--plain --camera 35,22" + no_lamps(port))
    # A face's gloss changes slowly with the line of sight. Smooth normals would leave no gaps in the shades.
    shades = np.sort(picture[where(picture, RED)][:, 0]).astype(int)
    faces = np.split(shades, np.flatnonzero(np.diff(shades) > 1) + 1)
    assert len(faces) == 3 and min(map(len, faces)) > 100


def test_flat_faces_follow_a_morph_and_leave_the_files_vertices_in_place(file, glports):
    primitive = file.mesh(CUBE, lit(RED))
    primitive["targets"] = [{"POSITION": file.accessor(CUBE[0][:, 1:2] * (1, 0, 0))}]  # a shear
    file.nodes[0]["weights"] = [1]
    for name in ("a.npz", "a.obj"):
        glports("pose", file.save(), "--cpu --out", name)
    assert_allclose(np.load("a.npz")["rigid_positions"], CUBE[0] + CUBE[0][:, 1:2] * (1, 0, 0))
    normals = np.array(
        [line.split()[1:] for line in Path("a.obj").read_text().splitlines() if line.startswith("vn")], float
    )
    assert {*map(tuple, np.abs(normals).round(3))} == {(0, 1, 0), (0, 0, 1), (0.707, 0.707, 0)}


@all_three
def test_normals_that_are_zero_or_nan_are_repaired(port, file, shown):
    file.mesh(CARD, lit(RED), NORMAL=[(0, 0, 0), (np.nan, 0, 1), (0, np.inf, 0), (0, 0, 1)])
    repaired = shown(port)
    file.__init__()
    file.mesh(CARD, lit(RED), NORMAL=[(0, 0, 1)] * 4)
    assert (shown(port, checked=False) == repaired).all() and middle(repaired)[0] > 200


def test_what_is_repaired_is_said(glports):
    file = File()
    file.attributes["NORMAL"] = file.accessor(np.zeros((4, 3)))
    file.attributes["TEXCOORD_0"] = file.accessor(np.full((4, 2), np.nan))
    file.attributes["JOINTS_0"] = file.accessor([(0, 1, 255, 255)] * 4, "uint8")
    said = glports("pose", file.save("slips.glb"), "--cpu --clip 0 --time 1 --out a.npz").err
    assert all(words in said for words in ("normals that are zero", "TEXCOORD_0", "their weight is 0"))
    assert_allclose(np.load("a.npz")["positions"], SQUARE + SQUARE[:, 1:2] * (2, 0, 0))


@both
def test_every_instance_is_drawn_the_right_way_out(port, file, shown, glports):
    copies = {
        "TRANSLATION": [(-2, 0, 0), (0, 0, 0), (2, 0, 0)],
        "ROTATION": [(0, 0, 0, 1), (0, 0, 0, 1), (0, 0, 1, 0)],
        "SCALE": [(1, 1, 1), (-1, 2, 1), (1, 1, 1)],
    }
    attributes = {name: file.accessor(values) for name, values in copies.items()}
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    file.mesh(CARD, unlit(RED), {"extensions": instancing, "translation": [0, 0, 7]})
    assert np.count_nonzero(np.diff(where(shown(port), RED)[30])) == 6
    glports("pose a.glb --cpu --out a.npz")
    wanted = [CARD[0] + (-2, 0, 7), CARD[0] * (-1, 2, 1) + (0, 0, 7), (2, 0, 7) - CARD[0]]
    assert_allclose(np.load("a.npz")["rigid_positions"], np.vstack(wanted), atol=1e-6)


def test_the_articles_port_says_what_it_leaves_out(file, glports):
    file.mesh(CARD, unlit((*RED, 0.5), alphaMode="BLEND"))
    file.mesh(CARD, lit(RED, emissiveFactor=RED))
    said = glports("run skinning --cpu --steps 1 --model", file.save("glass.glb")).err
    assert "ignores its alpha blending, emission, metals, unlit materials" in said


@both
def test_the_light_is_white_and_there_is_a_shadow_on_a_ground_unless_plain(port, file, shown):
    file.mesh(CUBE, lit((0.5, 0.5, 0.5)))
    staged, unshaded, plain = (
        shown(port, f"--camera 80,40,0.8 {flags}", checked=not flags)
        for flags in ("", "--set shadow=off", "--plain")
    )
    background = np.rint(255 * np.array(BACKGROUND[:3]))
    cube = (plain != background).any(axis=2)
    assert np.ptp(plain[cube], axis=1).max() == 0 and 0.85 * HALF < plain[cube].max() <= HALF + 3
    assert np.mean((unshaded != background).any(axis=2)[~cube]) > 0.5
    assert np.count_nonzero((unshaded - staged).min(axis=2) > 15) > 30 and (staged <= unshaded + 1).all()
    assert np.mean((staged == unshaded).all(axis=2)[cube]) > 0.95  # it does not shade itself


@all_three
@pytest.mark.parametrize("size", ["128x72", "72x128"])
def test_the_whole_clip_is_in_the_picture(port, size, file, shown):
    file.mesh(CUBE, unlit(RED))
    hop = {0: (0, 0, 0), 1.1: (0.3, 0, 0), 1.11: (0.3, 1.2, 0), 1.12: (0.3, 0, 0), 2: (0.6, 0, 0)}
    file.clip("Hop", (0, "translation", hop))
    for time in (0, 1.11):
        cube = where(shown(port, f"--plain --set time={time}", size, checked=False), RED)
        assert cube.sum() == cube[1:-1, 1:-1].sum() and cube.any(axis=0).sum() >= 72 / 3


@pytest.mark.parametrize("members", [2, 7, 30])
def test_a_crowds_members_neither_overlap_nor_leave_the_picture(members, file, shown):
    file.mesh((CUBE[0] * (1, 1, 3), CUBE[1]), unlit(RED))
    file.clip("Roam", (0, "translation", {0: (0, 0, 0), 1: (4, 0, 1)}))
    crowd = where(shown("skinning_compute", f"--plain --count {members}", "72x128", checked=False), RED)
    assert crowd.sum() == crowd[1:-1, 1:-1].sum() > 0
    places = scene_of(load(Path("a.glb"), 0).rig, Params(), members).fixed["member_place"]
    apart = (np.abs(places[:, None] - places) >= (5, np.inf, 4)).any(axis=2)
    assert apart.sum() == members * (members - 1)


def test_a_character_stands_on_its_feet_and_anything_else_on_its_lowest_point(file, tmp_path):
    file.mesh(CUBE, lit(RED), {"translation": [0, 0.5, 0]})
    for name, dip in (("Swing", 0.3), ("Fall", -3)):
        file.clip(name, (0, "translation", {0: (0, 0.5, 0), 1: (0, dip, 0)}))
    path = file.save(tmp_path / "a.glb")
    assert_allclose(
        [scene_of(load(path, clip).rig, Params()).fixed["floor"] for clip in (0, 1)], (0, -3.5), atol=1e-6
    )


def test_the_camera_flag_places_the_eye_in_any_port(glports):
    for name, flags in (("usual", ""), ("placed", "--camera=-90,30,2")):
        glports(f"run mass_spring --cpu --count 9 --steps 1 --save {name}.npz", flags)
    usual, placed = (np.load(f"{name}.npz")["view"] for name in ("usual", "placed"))
    distance = np.linalg.norm(usual[:3] - usual[3:6]) / 2
    assert_allclose(placed[:3] - placed[3:6], distance * np.array([-(0.75**0.5), 0.5, 0]), atol=1e-6)
    for wrong in ("30", "30,x", "0,91", "0,0,0", "1,2,3,4", "nan,0"):
        assert "--camera" in glports("run mass_spring --cpu --camera", wrong, code=2).err
