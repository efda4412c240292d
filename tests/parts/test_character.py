"""Clips, fades and joints against closed forms and three.js, and the picture against the port's twin."""

from dataclasses import replace

import numpy as np
import pytest
from gltf_files import CARD, Props, lit
from pyglm import glm

from glports import CannotRun, Character, Light
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.load import Model
from glports.cpu_reference.gltf.rig import CLIP, clip_arrays
from glports.cpu_reference.scene import ticks
from glports.cpu_reference.skinning_compute import props
from glports.cpu_reference.skinning_compute.picture import picture as twin_picture
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, SCENES
from glports.tools.api import check_step
from glports.tools.check.faults import raster_of
from parts import host
from parts.scene import VIEW, assert_alike, character, for_the_twin, model_file, picture

VERTICES = 40  # the file has no normals, so the cube's corners are split. Its first eight come first


@pytest.fixture
def figure(stepping):
    with Character(model_file().save()) as made:
        yield made


def place_of(figure, member=0):
    """Of the body, by its joint. Its eight vertices must agree."""
    place = figure.joint("body", member)[:3, 3]
    np.testing.assert_allclose(
        figure.read()["position"].reshape(-1, VERTICES, 3)[member, :8].mean(0), place, atol=1e-6
    )
    return pytest.approx(place.tolist(), abs=1e-6)


def test_it_is_at_rest_until_a_clip_is_played(figure):
    assert (figure.clips, figure.joints) == (["Slide", "Running_A"], ["body", "hand.r", "pane"])
    figure.step(0.7)
    assert place_of(figure) == [0, 0, 0]
    figure.play("Slide")
    figure.step(0.5)
    assert place_of(figure) == [0, 0.25, 0]
    figure.play(None)
    assert place_of(figure) == [0, 0, 0]


def test_clips_may_come_from_another_file(stepping):
    moves = Props()
    moves.nodes += [{"name": "hand.r"}, {"name": "body"}]
    moves.clip("Back", (1, "translation", {0: (0, 0, 0), 1: (0, 0, -1)}))
    with pytest.raises(CannotRun, match="a Character's animations="):
        Character(moves.save("moves.glb"))
    with Character(model_file().save(), animations="moves.glb") as figure:
        assert figure.clips == ["Back"]
        figure.play("Back")
        figure.step(0.5)
        assert place_of(figure) == [0, 0, -0.5]


def test_a_clip_loops_or_holds_its_end(figure):
    for loop, wanted in ((True, 0.3), (False, 0.6)):
        figure.play("Running_A", loop=loop)
        figure.step(1.0)
        figure.step(0.5)
        assert place_of(figure) == [wanted, 0, 0]
        assert figure.has_ended is not loop
    figure.play("Running_A", loop=False)
    assert place_of(figure) == [0.6, 0, 0]
    figure.play("Running_A", loop=False, restart=True)
    assert place_of(figure) == [0, 0, 0] and not figure.has_ended


def test_a_bad_clip_is_named(stepping):
    (file := model_file()).clip("Broken", (0, "translation", {0: (0, 0, 0), 1: (np.nan, 0, 0)}))
    with pytest.raises(CannotRun, match=r"NaN.*in the clip 'Broken'"):
        Character(file.save())


def test_playing_in_every_frame_does_not_start_it_again(figure):
    for _ in range(30):
        figure.play("Slide", fade=0.2)
        figure.step(1 / 60)
    assert place_of(figure) == [0, 0.25, 0]


def test_a_fade_takes_its_seconds_and_one_that_is_interrupted_does_not_jump(figure):
    figure.play("Slide")
    figure.step(1.0)
    figure.play("Running_A", fade=0.8)
    figure.step(0.2)
    assert place_of(figure) == [0.25 * 0.12, 0.75 * 0.6, 0]
    figure.play(None, fade=0.4)
    assert place_of(figure) == [0.25 * 0.12, 0.75 * 0.6, 0]
    figure.step(0.2)
    assert place_of(figure) == [0.5 * 0.5 * 0.24, 0.5 * 0.5 * 0.7, 0]
    assert check_step(figure)
    figure.step(0.2)
    assert place_of(figure) == [0, 0, 0]


def test_a_joint_is_in_the_models_space_and_multiplies_with_pyglm(figure):
    figure.play("Slide")
    figure.step(1.0)
    placed = glm.scale(glm.vec3(2)) @ figure.joint("hand.r")
    np.testing.assert_allclose(np.array(placed)[:, 3], (2.2, 1, 0, 1), atol=1e-6)


@pytest.mark.parametrize("dual_quaternion", [False, True])
def test_a_crowd_stands_apart_and_out_of_step(stepping, dual_quaternion):
    with character(count=3, dual_quaternion=dual_quaternion) as crowd:
        crowd.step(0.1)
        places = np.array([place_of(crowd, member).expected for member in range(3)])
        assert len(set(places[:, 1].round(3))) == len({(x, z) for x, _, z in places}) == 3
        assert check_step(crowd)


def test_hidden_nodes_are_left_out(stepping):
    with character(hide=["pane"]) as figure:
        assert len(figure.read()["position"]) == VERTICES - 4


def test_bad_input_names_the_nearest_and_changes_nothing(figure):
    figure.play("Slide")
    before = host.objects()
    for use, words in (
        (lambda: figure.play("running_a"), "unknown clip 'running_a'.*nearest is 'Running_A'"),
        (lambda: figure.play("Running_A", fade=-1), "fade must be 0 or more"),
        (lambda: figure.play("Running_A", fade=np.nan), "fade holds NaN"),
        (lambda: figure.joint("hand_r"), r"unknown joint 'hand_r'.*nearest is 'hand\.r'"),
        (lambda: figure.joint("body", 1), "member must be a whole number from 0 to 0"),
        (lambda: Character("missing.glb"), r"missing\.glb"),
        (lambda: Character(None), "path must name"),
        (lambda: Character("a.glb", 0), "count must be"),
        (lambda: Character("a.glb", 2.5), "count must be"),
        (lambda: Character("a.glb", hide=["pain"]), "unknown node 'pain'"),
    ):
        with pytest.raises(CannotRun, match=words):
            use()
    figure.step(0.5)
    assert place_of(figure) == [0, 0.25, 0] and host.objects() == before


def test_the_light_is_in_the_world(figure):
    """The sky is even, because it does not turn with the rest."""
    lit_from = [picture(figure, light=Light(way, sky=0.3)) for way in ((0, 0, 9), (0, 0, -1))]
    assert lit_from[0].sum() > lit_from[1].sum() + 50
    turn = glm.rotate(2.0, glm.vec3(0, 1, 0))
    with_it = picture(
        figure, VIEW * glm.inverse(turn), model=turn, light=Light(turn * glm.vec3(0, 0, 1), sky=0.3)
    )
    assert_alike(lit_from[0], with_it)


def test_an_uneven_scale_is_lit_as_the_stretched_shape_is(stepping):
    stretch, pictures = np.array([3.0, 0.8, 0.4]), []
    slope = CARD[0] + CARD[0][:, :1] * (0, 0, 1)
    for shape, model in ((slope, np.diag([*stretch, 1])), (slope * stretch, None)):
        (file := Props()).mesh((shape, CARD[1]), lit((1, 1, 1)))
        with Character(file.save()) as card:
            pictures.append(picture(card, model=model))
    assert_alike(*pictures)


@pytest.mark.parametrize("name", ["swatches", "cards"])
def test_the_twin_agrees_with_its_picture(name, stepping):
    """These have every kind of material, morphs of uv and colour, and joints that mirror."""
    rig = props.swatches(0) if name == "swatches" else SCENES[name].build(SCENES[name].params, 1, 0).fixed
    model = Model({**rig, **clip_arrays([])}, ["own"], None, [], (), [{key: rig[key] for key in CLIP}])
    with Character(model, 2) as crowd:
        crowd.play("own")
        crowd.step(0.25)
        scene = replace(crowd._scene, fixed={**crowd._scene.fixed, **model.every_clip[0]})
        scene = replace(scene, state=crowd.read() | {"tick": ticks(16)})  # a port's 16th step is at 0.25 s
        camera = Camera(scene.view, (160, 100))
        drawn = for_the_twin(crowd, camera, BACKGROUND)
    assert twin_picture(scene, camera, raster_of(camera.size)).mismatch(drawn) is None


@pytest.mark.parametrize("name", ["Fox", "Knight"])
def test_poses_match_three_js(name, models, stepping):
    """The samples fall between our steps, so each is reached by starting its clip that much earlier."""
    expected = np.load(models / "expected" / f"{name}.npz")
    with Character(models / f"{name}.glb") as figure:
        assert figure.clips == expected["clip_names"].tolist()
        is_rigid = figure._scene.fixed["rigid"]
        for sample, (clip, time) in enumerate(zip(expected["clip"], expected["time"], strict=True)):
            figure.play(figure.clips[clip] if clip >= 0 else None, loop=False)
            layers = figure._player.layers
            layers[-1] = layers[-1]._replace(started=figure._tick / 60 + 1 / 60 - float(time))
            figure.step(1 / 60)
            found = figure.read()["position"]
            for key, rows in (("positions", ~is_rigid), ("rigid_positions", is_rigid)):
                wanted = expected[key][sample]
                np.testing.assert_allclose(found[rows], wanted, rtol=0, atol=1e-5 * expected["diagonal"])
