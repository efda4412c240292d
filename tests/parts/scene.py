"""One small part of each kind, all in front of one camera, and the pictures that they give."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from gltf_files import CARD, CUBE, Props, lit
from OpenGL import GL
from pyglm import glm

from glports import Character, Cloth, Flock, Particles, Sphere, effects
from glports.cpu_reference.cloth_xpbd.scenes import sheet
from glports.ports.support.target import target
from glports.tools.check.portcheck import drawn_by

SIZE = (96, 64)
VIEW = glm.lookAt(glm.vec3(1, 1.5, 5), glm.vec3(0), glm.vec3(0, 1, 0))
PROJECTION = glm.perspective(0.8, 1.5, 0.5, 30)
SKY = (0.2, 0.0, 0.4, 1.0)


def model_file():
    """A cube that slides, with a textured and glowing card on it, and a pane of glass."""
    file = Props()
    texture = file.texture(np.random.default_rng(0).integers(60, 255, (3, 5, 4)) | (0, 0, 0, 255))
    file.mesh(CUBE, lit((0.9, 0.6, 0.3)), {"name": "body", "children": [1]})
    glowing = lit((1, 1, 1), texture, emissiveTexture=texture, emissiveFactor=[0.2, 0.3, 0.1])
    file.mesh(CARD, glowing, {"name": "hand.r", "translation": [1.1, 0, 0]}, TEXCOORD_0=CARD[0][:, :2] + 0.5)
    file.mesh(
        CARD, lit((0.2, 0.9, 0.9, 0.7), alphaMode="BLEND"), {"name": "pane", "translation": [-1.3, 0, 1]}
    )
    file.clip("Slide", (0, "translation", {0: (0, 0, 0), 2: (0, 1, 0)}))
    file.clip("Running_A", (0, "translation", {0: (0, 0, 0), 1: (0.6, 0, 0)}))
    return file


def character(**options):
    made = Character(model_file().save(), **options)
    made.play("Slide")
    return made


def flock(count=300, **options):
    random = np.random.default_rng(1)
    return Flock(random.uniform(-1.2, 1.2, (count, 3)), random.normal(size=(count, 3)), **options)


def spray(rate=900):
    generators = [
        effects.BoxPosition((0, 0, 0), (1, 1, 1)),
        effects.SphereVelocity(0, 1),
        effects.Life(0.3, 2),
    ]
    return effects.Effect([effects.Emitter(rate, generators)], [effects.Ageing(), effects.Euler((0, -1, 0))])


def particles(blend="alpha", **options):
    return Particles(spray(), 2_000, blend, **options)


def glowing_particles(**options):
    return particles("add", **options)


def cloth(**options):
    """It hangs by two corners, and slants from behind the origin to in front of it."""
    across, along, triangles = sheet(25)
    positions = np.column_stack([across, along, -along])
    return Cloth(positions, triangles, [20, 24], [Sphere((0, -0.5, 0), 0.4)], **{"substeps": 3} | options)


MAKERS = {
    "cloth": cloth,
    "character": character,
    "flock": flock,
    "particles": particles,
    "glowing": glowing_particles,
}


def pixels(what=GL.GL_RGBA, channels=4):
    found = np.empty((SIZE[1], SIZE[0], channels), np.float32)
    GL.glReadPixels(0, 0, *SIZE, what, GL.GL_FLOAT, found)
    return found


def depths():
    return pixels(GL.GL_DEPTH_COMPONENT, 1)[..., 0]


@contextmanager
def cleared(depth=1.0):
    with target(SIZE):
        GL.glClearBufferfv(GL.GL_COLOR, 0, SKY)
        GL.glClearBufferfv(GL.GL_DEPTH, 0, [depth])
        yield


def picture(part, view=VIEW, projection=PROJECTION, depth=1.0, **options):
    with cleared(depth):
        part.draw(view, projection, **options)
        return pixels()


def for_the_twin(part, camera, background):
    """A picture on a port's background, as the check reads it back."""

    def draw(camera):
        GL.glClearColor(*background)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        part.draw(camera.view, camera.projection)

    drawn = drawn_by(SimpleNamespace(draw=draw), camera)
    assert (drawn[:, :4] != np.float32(background)).any(axis=1).sum() > 100
    return drawn


def covered(image):
    return np.abs(image - SKY)[..., :3].max(axis=2) > 0.01


def assert_alike(first, second):
    """Two ways to one picture round differently, and so may disagree on a few pixels along an edge."""
    assert covered(first).sum() > 60
    assert (np.abs(first - second).max(axis=2) > 0.03).sum() <= 0.03 * covered(first).sum()


def assert_same_state(first, second):
    assert first.keys() == second.keys() and len(first["position"])
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)
