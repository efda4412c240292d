"""Sizes at which drivers, indices and buffers give out. Time is left to `glports bench`."""

import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import case_of, running, scene_of
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles_gpu.inputs import WIDTHS
from glports.tools.check.lockstep import Result, lockstep
from glports.tools.check.portcheck import check_port, drawn_by
from glports.tools.sanitizer.snapshot.readback import size_of


@pytest.mark.parametrize(
    ("variant", "scene", "count"), [("all_pairs", "even", 70_000), ("grid", "huddle", 66_000)]
)
@pytest.mark.slow
def test_past_the_loop_cap_no_neighbour_is_lost(variant, scene, count, needs, gl_context):
    needs("boids_grid")
    case = case_of("boids_grid", variant, scene, count, share=63_000)
    with running("boids_grid", case.scene, variant) as port:
        list(lockstep(port, result := Result(case.scene.state), case.expect, 1))
    assert result and result.sampled
    assert scene != "huddle" or (result.after["neighbours"] == count - 1).all()


def test_a_big_check_says_that_it_sampled(glports, needs):
    needs("boids_grid")
    out = glports("check boids_grid --variant grid --scene even --count 200000 --steps 1").out
    assert "sampled: a step judges 128 of the elements" in out


def test_a_million_particles_alive_in_a_full_pool(needs, gl_context):
    needs("particles_gpu")
    case, count = case_of("particles_gpu", name="fountain", count=1_000_000, steps=2), 999_000
    random = np.random.default_rng(0)
    state = case.scene.state | {
        name: random.random((count, width), np.float32) for name, width in WIDTHS.items()
    }
    state |= {"id": np.arange(count, dtype=np.uint32), "born": np.array(count, np.uint32)}
    state["time"][500:, 0] += 1
    with running("particles_gpu", case.at(state)) as port:
        list(lockstep(port, result := Result(state), case.expect, 2))
    assert result and len(result.after["id"]) > 999_900
    assert result.after["born"] < count + 2 * 1_000_000 * 0.25 / 60  # births were dropped


@pytest.mark.parametrize("port", ["boids", "boids_grid", "particles_gpu"])
def test_a_count_past_the_buffers_is_refused_with_the_largest_that_fits(port, glports, needs):
    needs(port)
    error = glports("run", port, "--headless --count 4000000000", code=2).err
    assert 100_000 < int(re.search(r"the most is ([\d,]+)", error)[1].replace(",", "")) < 4e9


@pytest.mark.parametrize("port", ["mass_spring", "cloth"])
def test_a_sheet_of_1024_squared_steps_right(port, gl_context):
    case = case_of(port, count=1024**2)
    with running(port, case.scene) as sheet:
        list(lockstep(sheet, result := Result(case.scene.state), case.expect, 1))
    assert result


@pytest.mark.parametrize(("port", "name"), [("mass_spring", "sample"), ("cloth", "flag")])
def test_masses_past_sixteen_bits_are_drawn(port, name, gl_context):
    scene = scene_of(port, name, 90_000)
    camera = Camera(scene.view, (200, 150))
    with running(port, scene) as sheet:
        depth = drawn_by(sheet, camera)[:, -1].reshape(150, 200)[::-1]
    columns = int(scene.fixed["columns"] if "columns" in scene.fixed else scene.fixed["shape"][0])
    x, y = camera.pixels_of(scene.state["position"][[80_000 // columns * columns + columns // 2]])[0].astype(
        int
    )
    assert depth[y, x] < 1


@pytest.mark.parametrize("port", ["boids_grid", "particles_gpu", "cloth", "mass_spring_volume"])
def test_buffers_grow_in_step_with_the_count(port, needs, gl_context):
    needs(port)
    sizes = []
    for count in (10_000, 100_000):
        with running(port, scene_of(port, count=count)) as made:
            made.step()
            sizes.append(sum(size_of(name) for name in range(1, 200) if GL.glIsBuffer(name)))
    assert 5 < sizes[1] / sizes[0] < 11


def test_the_gpu_particles_survive_their_ids_wrapping_round(needs, gl_context):
    needs("particles_gpu")
    case = case_of("particles_gpu", name="edges", steps=8)
    assert check_port(
        replace(case, scene=case.at(case.scene.state | {"born": np.array(2**32 - 9, np.uint32)}))
    ).result
