"""glTF's core material in the loader and on the command line. tests/parts/test_light.py has the shading."""

from pathlib import Path

import numpy as np
import OpenImageIO
import pytest
from gltf_files import CARD, SQUARE, Props, lit
from helpers import case_of, running, scene_of, slow
from numpy.testing import assert_allclose
from PIL import Image
from skies import by_axis, write_hdr

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf import document
from glports.cpu_reference.gltf.load import load
from glports.cpu_reference.gltf.rig import completed
from glports.cpu_reference.gltf.tangents import TangentGroups
from glports.cpu_reference.lighting.light import read_panorama
from glports.cpu_reference.scene import View
from glports.cpu_reference.skinning_compute import twin
from glports.cpu_reference.skinning_compute.inputs import Crowd
from glports.cpu_reference.skinning_compute.simulator import skinned_tangents
from glports.ports.support.target import screenshot
from glports.tools.check.portcheck import check_port

UV = SQUARE[:, :2]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Props()


def test_made_tangents_are_those_that_the_samples_author_baked_against(models):
    rig = load(models.with_name("materials") / "NormalTangentMirrorTest.glb").rig
    made = TangentGroups(*(rig[name] for name in ("rest_position", "rest_normal", "rest_uv", "triangles")))
    ours, theirs = made.at_rest[made.triangles], rig["rest_tangent"][rig["triangles"]]
    assert {-1, 1} == set(theirs[..., 3].ravel()) and (ours[..., 3] == theirs[..., 3]).all()
    assert np.quantile(np.vecdot(ours[..., :3], theirs[..., :3]), 0.01) > 0.9999


def test_a_vertex_on_the_seam_of_a_mirrored_texture_is_split(file):
    position = [(x, y, 0) for y in (0, 1) for x in (-1, 0, 1)]
    uv = [(abs(x), 1 - y) for x, y, _ in position]
    made = lit((1, 1, 1), normalTexture=file.texture([[(128, 128, 255)]]))
    file.mesh((position, [0, 1, 4, 0, 4, 3, 1, 2, 5, 1, 5, 4]), made, NORMAL=[(0, 0, 1)] * 6, TEXCOORD_0=uv)
    rig = load(file.save()).rig
    assert len(rig["rest_position"]) == 8
    assert_allclose(
        rig["rest_tangent"][rig["triangles"]].reshape(-1, 4), [(-1, 0, 0, -1)] * 6 + [(1, 0, 0, 1)] * 6
    )


@pytest.mark.parametrize("name", ["cards", "dual_cards"])
def test_the_simulators_tangents_are_within_the_twins_bounds(name):
    scene = scene_of("skinning_compute", name)
    pose = Crowd(scene).pose(scene.params, 3)
    bounds = twin.tangents_in(scene.fixed, pose)
    assert np.median(bounds["radius"]) < 1e-4
    assert not (np.abs(skinned_tangents(scene.fixed, pose) - bounds["value"]) > bounds["radius"]).any()


@pytest.mark.parametrize("kind", ["normalTexture", "occlusionTexture", "metallicRoughnessTexture"])
def test_the_budget_counts_each_map(kind, file, monkeypatch):
    reference = file.texture(np.zeros((1024, 1024, 3)))
    file.mesh(CARD, made := lit((1, 1, 1)), TEXCOORD_0=UV)
    monkeypatch.setattr(document, "BUDGET", 3 << 20)
    load(file.save())
    (made["pbrMetallicRoughness"] if "metallic" in kind else made)[kind] = reference
    with pytest.raises(CannotRun, match="unpack"):
        load(file.save())


def test_what_cannot_be_used_is_replaced_and_said(file):
    flat, gone = file.texture([[(128, 128, 255)]]), file.texture([[(0, 0, 0)]])
    file.json["images"][1] = {"uri": "gone.png"}
    made = lit((1, 1, 1), normalTexture=flat)
    made["pbrMetallicRoughness"]["metallicRoughnessTexture"] = gone
    file.mesh(CARD, made, NORMAL=[(0, 0, 1)] * 4, TEXCOORD_0=UV, TANGENT=[(0, 1, 0)] * 4)
    model = load(file.save())
    assert_allclose(model.rig["rest_tangent"], [(1, 0, 0, -1)] * 4)
    assert completed(model.rig)["part_metallic"].tolist() == [0]
    assert "gone.png" in (said := " ".join(model.notes)) and "made anew" in said


def test_a_texture_with_no_coordinates_is_said(file):
    file.mesh(CARD, lit((1, 1, 1)))
    assert not load(file.save()).notes
    file.mesh(CARD, lit((1, 1, 1), normalTexture=file.texture([[(128, 128, 255)]])))
    assert "no TEXCOORD_0" in " ".join(load(file.save()).notes)


def test_a_sun_that_overflowed_its_half_floats_does_not_flood_the_sky(file):
    panorama = np.full((8, 16, 3), 0.25, np.float32)
    panorama[2, 3], panorama[2, 4], panorama[5, 5] = np.inf, 900, np.nan
    OpenImageIO.ImageBuf(panorama).write("sky.exr", "half")
    read = read_panorama(Path("sky.exr"))[..., 0]
    assert (read[2, 3], read[2, 4], read[5, 5], read[0, 0]) == (900, 900, 0, 0.25)


def test_a_clamped_sky_fails(glports, edited, needs):
    needs("skinning_compute")
    read = "sky_towards(reflect(-V, surface.N), surface.roughness)"
    clamped = edited("lighting/daylight.glsl", read, f"min({read}, 10.0)")
    assert "wrong pixels" in glports("check skinning_compute --scene finishes", clamped, code=1).out


def test_a_mesh_with_no_material_has_gltfs_default_one(file):
    del file.mesh(CARD, {})["material"]
    rig = completed(load(file.save()).rig)
    assert all((rig[f"part_{name}"] == 1).all() for name in ("colour", "metallic", "roughness"))


@pytest.mark.parametrize(
    "old, new", [(" * tangent.w;", ";"), slow("N = normal_scale", "N = 0.5 * normal_scale")]
)
def test_wrong_normal_mapping_fails_on_a_users_model(old, new, models, glports, edited, needs):
    """Its map is filtered and far smaller on the screen than in the file, as most are."""
    needs("skinning_compute")
    model = models.with_name("materials") / "NormalTangentMirrorTest.glb"
    wrong = edited("skinning_compute/material.glsl", old, new)
    assert "wrong pixels" in glports("check skinning_compute --steps 1 --model", model, wrong, code=1).out


@pytest.mark.gl
def test_an_export_does_not_need_the_library_that_reads_skies(file, glports):
    glports("export skinning_compute out --scene twist --sky", write_hdr("sky.hdr", by_axis(8)))
    assert "OpenImageIO" not in Path("out/requirements.txt").read_text()


def shot(glports, flags):
    glports("run", flags, "--headless --steps 1 --size 64x48 --screenshot a.png")
    return np.array(Image.open("a.png"), int)


@pytest.mark.parametrize(
    "port", ["skinning_compute", *map(slow, ["skinning_deferred", "herd", "cape", "sparks"])]
)
def test_a_sky_from_a_file_lights_the_model_is_judged_and_is_saved(port, file, glports, needs):
    needs(port)
    flags = f"{port} --scene cards --sun 1,2,0.5 --sky {write_hdr('sky.hdr', 3 * by_axis(8) ** 2)}"
    glports("check --steps 1", flags)
    own = shot(glports, flags)
    assert np.abs(own - shot(glports, f"{port} --scene cards")).max() > 30
    glports("run", flags, "--headless --steps 0 --save a.npz")
    write_hdr("sky.hdr", 0 * by_axis(8))
    assert np.abs(own - shot(glports, f"{port} --load a.npz")).max() <= 1


@pytest.mark.parametrize(
    "flags, words",
    [
        ("skinning --sky 1", "skinning takes no --sky"),
        ("boids --sun 1", "boids takes no --sun"),
        ("skinning_compute --sky nowhere.hdr", "nowhere.hdr"),
        ("skinning_compute --sky 1,2", "three for red, green and blue"),
        ("skinning_compute --sun=-1", "--sun must be from 0"),
        ("skinning_compute --sun nan", "--sun"),
    ],
)
def test_a_bad_light_is_refused(flags, words, glports):
    assert words in glports("run --cpu --steps 1", flags, code=2).err


@pytest.mark.parametrize(
    "port, name", [("cloth", "drape"), ("cloth_xpbd", "drape"), ("mass_spring_volume", "jelly")]
)
def test_cloth_and_jelly_cast_shadows(port, name, glports, needs):
    needs(port)
    flags = f"{port} --scene {name} --count 216"
    darkened = shot(glports, f"{flags} --set shadow=off") - shot(glports, flags)
    assert darkened.min() >= 0 and (darkened.max(axis=2) > 20).sum() > 30


def test_a_floor_past_the_shadow_maps_far_plane_is_lit(needs, gl_context):
    """The camera has been panned far up, and looks down on the floor."""
    needs("cloth")
    camera, pictures = Camera(View(eye=(0.0, 42.0, 0.1), target=(0.0, 40.0, 0.0), far=99.0), (64, 48)), []
    for shadow in (False, True):
        with running("cloth", scene_of("cloth", "drape", 216, shadow=shadow)) as port:
            pictures.append(screenshot(port, camera))
    assert pictures[0].std() > 5 and (pictures[0] == pictures[1]).all()


def test_a_surface_whose_normals_have_collapsed_is_not_undefined(needs, gl_context):
    needs("cape")
    assert (result := check_port(case_of("cape", count=130, steps=1), size=(48, 30)).result), result
