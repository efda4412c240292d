"""The check judges the plain picture. These hold the smooth one to the same twin, pixel by pixel."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pytest
from helpers import PORTS, case_of, running, scene_of, stepped
from OpenGL import GL
from PIL import Image

from glports.cpu_reference.camera import Camera
from glports.ports.support.driver import integer
from glports.ports.support.target import SAMPLES, screenshot, target
from glports.tools.catalog import find
from glports.tools.check.portcheck import raster_of

pytestmark = pytest.mark.gl

SIZE = WIDTH, HEIGHT = (96, 64)


@dataclass(frozen=True)
class Shifted(Camera):
    """Shows at each pixel's centre what lies at `sample` within that pixel."""

    sample: tuple[float, float]

    @cached_property
    def projection(self):
        shift = np.eye(4, dtype=np.float32)
        shift[:2, 3] = 2 * (0.5 - np.array(self.sample)) / self.size
        return shift @ Camera(self.place, self.size).projection


@pytest.fixture
def samples(gl_context):
    """Where the driver puts them in a pixel."""
    if gl_context.version < (4, 0):
        pytest.skip("needs OpenGL 4.0, to shade every sample")
    with target(SIZE, samples=SAMPLES):
        places = np.zeros((integer(GL.GL_SAMPLES), 2), np.float32)
        for index, place in enumerate(places):
            GL.glGetMultisamplefv(GL.GL_SAMPLE_POSITION, index, place)
    return places.tolist()


def bounds_of(case, state, camera, raster):
    """The least and the greatest of each byte, bottom row first."""
    canvas = case.picture(state, state, camera, raster)
    both = np.stack([canvas.least, canvas.greatest])[..., :3].clip(0, 1)
    return 255 * both.reshape(2, *camera.size[::-1], 3)


def drawn(case, plain=False):
    with running(case.entry.name, case.scene) as port:
        return stepped(port, 3), screenshot(port, Camera(case.scene.view, SIZE), plain)[::-1]


def test_a_pixel_of_flat_colours_is_the_mean_of_what_the_twin_has_at_its_samples(samples):
    """The usual places of four samples are the centres of pixels in a picture four times the size."""
    case = case_of("instancing", name="gusts", count=60)
    state, smooth = drawn(case)
    large = Camera(case.scene.view, (4 * WIDTH, 4 * HEIGHT))
    raster = raster_of(large.size)
    bounds = bounds_of(case, state, large, raster._replace(snap=4 * raster.snap))
    least, greatest = np.mean([bounds[:, int(4 * y) :: 4, int(4 * x) :: 4] for x, y in samples], axis=0)
    assert ((smooth >= least - 1) & (smooth <= greatest + 1)).all()
    _, plain = drawn(case, plain=True)
    assert ((plain < least - 1) | (plain > greatest + 1)).any()


@pytest.mark.parametrize(
    ("port", "scene", "count"),
    [
        ("particles", "motes", 2),
        ("particles_quads", "motes", 2),
        ("boids", "few", None),
        ("mass_spring", "sample", 25),
        ("cloth", "flag", 40),
    ],
)
def test_a_multisampled_pixel_lies_within_what_the_twin_has_in_that_pixel(
    port, scene, count, samples, needs, gl_context
):
    needs(port)
    case = case_of(port, name=scene, count=count)
    state, smooth = drawn(case)
    # Mesa 22's llvmpipe shades some samples up to half a pixel out of place. Mesa 26's needs no allowance.
    reach = 0.5 if "llvmpipe" in gl_context.renderer and "Mesa 22" in gl_context.release else 0.0
    places = [*samples, *product(np.arange(-reach, 1.1 + reach, 0.5), repeat=2)]
    cameras = [Shifted(case.scene.view, SIZE, place) for place in places]
    bounds = np.array([bounds_of(case, state, camera, raster_of(SIZE)) for camera in cameras])
    rounding = 2  # half a step each: the background, two blended sprites, and the mean

    def is_within(picture):
        return (
            (picture >= bounds.min(axis=(0, 1)) - rounding) & (picture <= bounds.max(axis=(0, 1)) + rounding)
        ).all()

    assert is_within(smooth)
    assert not is_within(np.roll(smooth, 2, axis=1))


def test_a_supersampled_pixel_is_the_mean_of_four_and_lines_keep_their_width(gl_context, needs):
    needs("skinning_deferred")
    scene = scene_of("skinning_deferred", "anatomy", 1, wireframe=True)
    with running("skinning_deferred", scene) as port:
        stepped(port, 1)
        smooth = screenshot(port, Camera(scene.view, SIZE))
        assert port.params == scene.params
        port.params = port.params._replace(line_width=2 * port.params.line_width)
        large = screenshot(port, Camera(scene.view, (2 * WIDTH, 2 * HEIGHT)), plain=True)
    assert np.abs(large.reshape(HEIGHT, 2, WIDTH, 2, 3).mean(axis=(1, 3)) - smooth).max() <= 1


@pytest.mark.parametrize("port", PORTS)
def test_every_port_is_smoothed_and_is_no_brighter_for_it(port, gl_context, needs):
    needs(port)
    counts_members = find(port).takes_crowds and port not in ("cape", "sparks")
    scene = scene_of(port, count=2 if counts_members else 900)
    with running(port, scene) as made:
        stepped(made, 5)
        camera = Camera(scene.view, (160, 100))
        smooth, plain = (screenshot(made, camera, plain).astype(float) for plain in (False, True))
    assert np.square(np.diff(smooth, axis=1)).sum() < np.square(np.diff(plain, axis=1)).sum()
    assert smooth.mean() == pytest.approx(plain.mean(), rel=0.05)


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("run instancing --headless --screenshot a.png", "a.png"),
        ("run instancing --headless --record a.gif", "a.gif"),
        ("check instancing --variant instanced --screenshot a.png", "a.png"),
        ("check instancing --variant instanced --pictures .", "instancing.png"),
    ],
)
def test_plain_turns_it_off_in_every_kind_of_picture(command, file, glports):
    colours = []
    for flag in ("", "--plain"):
        glports(command, "--scene article --steps 1 --size 160x100", flag)
        with Image.open(file) as image:
            colours.append(len(image.getcolors(1 << 24)))
    assert colours[0] > colours[1]


def test_attachments_have_the_size_that_was_asked_for(glports, needs):
    needs("skinning_deferred")
    glports("run skinning_deferred --headless --scene anatomy --steps 1 --size 48x32 --attachments a.npz")
    assert np.load("a.npz")["position"].shape[:2] == (32, 48)
