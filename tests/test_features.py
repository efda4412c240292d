"""What single ports offer beyond their step and their picture."""

from pathlib import Path

import numpy as np
import pytest
from helpers import case_of, running, scene_of, stepped
from PIL import Image

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles import scenes as particles
from glports.tools.check.portcheck import check_port, drawn_by


def test_one_large_sprite_shows_its_texture_and_is_no_square(gl_context):
    scene = scene_of("particles", "motes", 1)
    with running("particles", scene) as port:
        stepped(port, 1)
        red, *_, alpha, _ = drawn_by(port, Camera(scene.view, (320, 200))).T
    assert np.count_nonzero(alpha) > 2500
    assert red[alpha > 0].min() == pytest.approx(0.15) and red.max() > 0.7


@pytest.mark.parametrize("port", ["particles", "particles_gpu"])
def test_a_readers_own_effect_runs_and_is_checked(port, monkeypatch, needs, gl_context):
    needs(port)
    ring = (
        effects.RoundPosition((0.0, 0.1, 0.0), 0.2, 0.1),
        effects.SphereVelocity(0.1, 0.3),
        effects.Life(0.1, 0.2),
    )
    mine = effects.Effect([effects.Emitter(600, ring)], [effects.Euler((0, -30, 0)), effects.Ageing()])
    monkeypatch.setitem(particles.EFFECTS, "tunnel", lambda *_: mine)
    result = check_port(case_of(port, name="tunnel", steps=15)).result
    assert result and 50 < len(result.after["id"]) < 150


@pytest.mark.parametrize(("mode", "suffix"), [("RGB", "jpg"), ("P", "png"), ("LA", "png"), ("I;16", "png")])
@pytest.mark.gl
def test_a_users_atlas(mode, suffix, glports):
    grey = np.full((30, 50), 100 * (256 if mode == "I;16" else 1), np.uint16 if mode == "I;16" else np.uint8)
    Image.fromarray(grey).convert(mode).save(f"tiles.{suffix}")
    flags = f"particles_quads --scene motes --atlas tiles.{suffix} --set columns=5 --set rows=1"
    glports("check", flags, "--save a.npz")
    saved = np.load("a.npz")
    assert (saved["fixed/atlas"] == (100, 100, 100, 255)).all() and 1 < len(set(saved["tile"])) <= 5


def test_generated_text_draws_the_same_picture_and_reports_what_is_unbound(glports, edited, needs):
    needs("skinning")
    for variant in ("feedback", "generated"):
        glports(
            f"run skinning --headless --count 600 --size 96x54 --variant {variant} --screenshot {variant}.png"
        )
    assert np.abs(np.array(Image.open("feedback.png"), int) - Image.open("generated.png")).max() <= 1
    extra = edited(
        "skinning/generated.frag",
        "void main() {",
        "uniform bool fog;\nvoid main() { if (fog) discard;",
    )
    assert (
        "declares what nothing binds: fog"
        in glports("run skinning --headless --variant generated", extra, code=2).err
    )
    unused = edited("skinning/generated.frag", "texture(tex, v_uv)", "vec4(1.0)")
    glports("run skinning --headless --variant generated --count 600 --steps 1", unused)


def test_a_crowds_members_are_each_at_their_own_time(glports):
    glports("run skinning_compute --cpu --scene twist --count 4 --steps 1 --save a.npz")
    saved = np.load("a.npz")
    members = saved["position"].reshape(4, -1, 3) - saved["fixed/member_place"][:, None]
    assert all(np.abs(members[0] - other).max() > 0.05 for other in members[1:])


def test_a_tessellation_that_does_not_tile_its_triangle_fails(glports, edited, needs):
    needs("skinning_deferred")
    flipped = edited("skinning_deferred/smooth.tese", "ccw", "cw")
    assert "smoothing: element" in glports("check skinning_deferred --scene anatomy", flipped, code=1).out
    assert Path("glports-failures/skinning_deferred-gbuffer-anatomy.npz").is_file()
