"""Real glTF files, against the poses that three.js gives them. These need --models DIR."""

import numpy as np
import pytest
from helpers import on_gl, slow
from PIL import Image

# As shares of a model's diagonal. They came with the poses. SimpleSkin's rotation keys are not quite of
# unit length, and three.js leaves them so; the others are quantised.
TOLERANCES = {"SimpleSkin": 2e-4, "Fox_quantized": 5e-5, "Fox_meshopt": 5e-5, "Fox_draco": 5e-5}
FOXES = "8influences cubicspline draco interleaved meshnodexform meshopt morph quantized quatflip sparse step"
USUAL = [
    *(f"Animation_Skin_{number}" for number in ("01", "05", "09")),
    *(f"Fox_{kind}" for kind in FOXES.split()),
    *("Fox", "Knight", "RiggedFigure", "RiggedSimple", "RobotExpressive", "SimpleSkin"),
]


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        folder = metafunc.config.getoption("models")
        names = sorted(file.stem for file in folder.glob("expected/*.npz")) if folder else []
        names = names or USUAL  # so that each shows as skipped, or fails, and none just vanishes
        metafunc.parametrize("name", names)


def file_of(models, name):
    return next(models.glob(f"{name}.gl*"))


@pytest.mark.parametrize("where", [on_gl(""), "--cpu"])
def test_pose_matches_three_js(name, where, models, glports, request):
    if not where:
        request.getfixturevalue("needs")("skinning", "buffer_textures")
    expected = np.load(models / "expected" / f"{name}.npz")
    tolerance = TOLERANCES.get(name, 1e-5) * expected["diagonal"]
    for sample, (clip, time) in enumerate(zip(expected["clip"], expected["time"], strict=True)):
        moment = f"--clip {clip} --time {time.item()!r}" if clip >= 0 else ""
        glports("pose", file_of(models, name), moment, where, "--out pose.npz")
        with np.load("pose.npz") as pose:
            for key in ("positions", "rigid_positions"):
                np.testing.assert_allclose(pose[key], expected[key][sample], rtol=0, atol=tolerance)


@pytest.mark.parametrize("model", ["Fox", *map(slow, ["RobotExpressive", "Knight", "Fox_8influences"])])
def test_check_passes_on_a_model(model, models, glports, needs):
    needs("skinning")
    results = glports("check --json --steps 2 --model", file_of(models, model)).json["results"]
    assert all(each["from_gpu"] > 0 for each in results)


def test_the_fox_is_textured_and_runs(models, glports, needs):
    needs("skinning")
    pictures = []
    for steps in (1, 15):
        flags = f"--clip Run --headless --size 320x200 --steps {steps} --screenshot fox.png"
        glports("run skinning --model", models / "Fox.glb", flags)
        pictures.append(np.array(Image.open("fox.png")).astype(int))
    red, green, blue = pictures[0].reshape(-1, 3).T
    assert np.count_nonzero((red > 120) & (red > 1.3 * green) & (green > 1.5 * blue)) > 500  # orange fur
    assert np.count_nonzero((blue > 150) & (red >= blue)) > 20  # white fur
    assert np.count_nonzero(np.abs(pictures[0] - pictures[1]).max(axis=2) > 60) > 500


def test_no_model_touches_the_border_of_a_tall_picture(name, models, glports, needs):
    needs("skinning_compute")
    flags = "--headless --plain --size 90x160 --steps 20 --screenshot a.png"
    glports("run skinning_compute --model", file_of(models, name), flags)
    picture = np.array(Image.open("a.png"))
    drawn = (picture != picture[0, 0]).any(axis=2)
    assert drawn.sum() == drawn[1:-1, 1:-1].sum() > 100
