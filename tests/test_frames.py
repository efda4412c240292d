"""Frames for compositing: `--record f%04d.png` and `--transparent`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import PORTS, ROOT, light_scene, running, scene_of, stepped
from PIL import Image

from glports.cpu_reference.camera import Camera

MOTES = "run particles --scene motes --headless --size 64x48"


def over(rgba, backdrop):
    alpha = rgba[..., 3:] / 255
    return alpha * rgba[..., :3] + (1 - alpha) * backdrop


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("port", PORTS)
def test_a_transparent_picture_composites_to_the_usual_one(port, plain, needs, gl_context):
    from glports.ports.support.target import screenshot
    from glports.tools.run.matte import transparent

    needs(port)
    scene = scene_of(port, light_scene(port))
    camera = Camera(scene.view, (160, 100))
    with running(port, scene) as made:
        stepped(made, 8)
        usual, rgba = screenshot(made, camera, plain), transparent(made, camera, plain)
        on_green = screenshot(made, Camera(scene.view, camera.size, backdrop=(0.0, 0.4, 0.0, 1.0)), plain)
    clear = rgba[..., 3] == 0
    assert clear.sum() > 200 and rgba[..., 3].max() > 60
    assert np.abs(over(rgba, np.median(usual[clear], axis=0)) - usual).max() < 2.6
    if not port.startswith(("particles", "smoke", "sparks")):  # which add light
        assert np.abs(over(rgba, (0, 102, 0)) - on_green).max() < 3.6


def test_smoke_keeps_its_own_colour_and_alpha(glports, needs):
    needs("smoke", "uploaded")
    Path("mine.py").write_text(
        "import numpy as np\n"
        "from glports.cpu_reference.particles.effects import *\n"
        "from glports.cpu_reference.particles.scenes import effect\n"
        "@effect(blend='alpha', sprite=np.full((1, 1, 4), 255, np.uint8))\n"
        "def soot(p, t, count):\n"
        "    one = Emitter(0, [Colours(*[(0, 0.2, 1, 0.4)] * 4), Size(0.4, 0.4)], [Burst(1)])\n"
        "    return Effect([one], [ColourByAge()])\n"
    )
    glports("run smoke --effect mine.py --headless --steps 1 --size 40x40 --transparent --screenshot a.png")
    rgba = np.array(Image.open("a.png"))
    assert rgba[20, 20] == pytest.approx((0, 51, 255, 102), abs=2) and not rgba[0].any()


@pytest.mark.gl
def test_a_sequence_has_a_file_for_each_step(glports):
    glports(MOTES, "--steps 3 --transparent --record out/100%_f%04d.png --screenshot last.png")
    names = sorted(path.name for path in Path("out").iterdir())
    assert names == [f"100%_f000{n}.png" for n in (1, 2, 3)]
    first, _, last = (np.array(Image.open(f"out/{name}")) for name in names)
    assert (
        last.shape == (48, 64, 4)
        and (last == np.array(Image.open("last.png"))).all()
        and (first != last).any()
    )
    assert (
        "f0003.png and any after it are left" in glports(MOTES, "--steps 2 --record out/100%_f%04d.png").err
    )
    assert Image.open("out/100%_f0001.png").mode == "RGB"


@pytest.mark.gl
def test_a_webp_has_an_alpha(glports):
    glports(MOTES, "--steps 3 --transparent --record a.webp")
    assert Image.open("a.webp").convert("RGBA").getextrema()[3][0] == 0


@pytest.mark.gl
def test_a_frame_that_cannot_be_written_costs_no_other_output(glports):
    Path("f2.png").mkdir()
    assert "cannot write f2.png" in glports(MOTES, "--steps 3 --record f%d.png --save a.npz", code=2).err
    assert Path("f1.png").is_file() and np.load("a.npz")["tick"] == 3


@pytest.mark.gl
def test_a_copy_that_keeps_its_background_is_told_so(glports):
    copy = Path(shutil.copy(ROOT / "ports/instancing.py", "mine.py"))
    copy.write_text(copy.read_text().replace("(camera.backdrop or BACKGROUND)", "BACKGROUND"))
    ran = glports("run mine.py --headless --steps 1 --size 64x48 --transparent --screenshot a.png")
    assert "(camera.backdrop or BACKGROUND)" in ran.err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--record f.png", "takes one %d"),
        ("--record f%d_%d.png", "takes one %d"),
        ("--record f%02d.png --screenshot f07.png", "one would be lost"),
        ("--transparent", "there is neither"),
        ("--transparent --screenshot a.jpg", "a .jpg cannot hold"),
        ("--transparent --record a.gif", "a .gif cannot hold"),
        ("--transparent --record a.mp4", "a .mp4 cannot hold"),
    ],
)
@pytest.mark.gl
def test_bad_flags_are_refused(flags, words, glports):
    assert words in glports(MOTES, flags, code=2).err and not list(Path().iterdir())
