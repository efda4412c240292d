"""Someone's own shader in the cloth, the grid and the GPU's particles: no false alarm, and no false pass."""

import numpy as np
import pytest
from helpers import running, scene_of
from OpenGL import GL

from glports.ports.support.driver import integer
from glports.ports.support.shaders import ShaderSet
from glports.tools.catalog import find

pytestmark = pytest.mark.gl

GROUPS = {
    "cloth/step.comp": "cloth --variant compute --scene flag",
    "boids_grid/boid.glsl": "boids_grid --scene sparse",
    "boids_grid/scan.comp": "boids_grid --variant grid --scene sparse",
    "boids_grid/spread.comp": "boids_grid --variant grid --scene sparse",
    "particles_gpu/emit.comp": "particles_gpu --scene flood",
    "particles_gpu/update.comp": "particles_gpu --scene flood",
}


@pytest.mark.parametrize("size", [7, 512])
@pytest.mark.parametrize("slot", GROUPS)
def test_a_shader_may_choose_its_group_size(slot, size, glports, edited, needs):
    needs("boids_grid")
    glports("check", GROUPS[slot], "--steps 1", edited(slot, "size_x = 256", f"size_x = {size}"))


def test_a_prefix_sum_in_groups_of_one_is_refused(glports, edited, needs):
    needs("boids_grid")
    slot = "boids_grid/scan.comp"
    assert "at least two" in glports("check", GROUPS[slot], edited(slot, "= 256", "= 1"), code=2).err


def test_copies_of_the_shaders_that_assumed_a_group_size_still_pass(glports, edited, needs):
    needs("boids_grid")
    spread = edited("boids_grid/spread.comp", "i / block_size", "gl_WorkGroupID.x")
    glports("check", GROUPS["boids_grid/spread.comp"], spread)
    tally = edited(
        "particles_gpu/tally.comp", "end_birth, group_size;", "end_birth; const uint group_size = 256u;"
    )
    glports("check particles_gpu --scene flood", tally)


STEP = "position + moved * (dt / last_dt) + acceleration * dt * dt"
HOOKE = "(stiffness * (span - rest) + damper * dot(parting, direction)) * direction"
PARTING = "(other - previous_of(mass_at(there))) / last_dt - velocity"
BY_PLACES = "(1.0 + dt / last_dt) * position - dt / last_dt * previous"
DAMPED = "damper * dot(parting, way) / dot(way, way)"
TEXTBOOK = [
    ("verlet", STEP, f"{BY_PLACES} + dt * dt * acceleration"),
    ("verlet", STEP, f"dt * dt * acceleration + {BY_PLACES}"),
    ("verlet", STEP, "position + (velocity + acceleration * dt) * dt"),
    ("verlet", STEP, "mass < 0.0 ? position : position + velocity * dt + force * (dt * dt * (1.0 / mass))"),
    ("verlet", PARTING, "((other - previous_of(mass_at(there))) - moved) * (1.0 / last_dt)"),
    ("spring", HOOKE, f"stiffness * way - stiffness * rest * normalize(way) + {DAMPED} * way"),
    ("spring", HOOKE, f"(stiffness * (1.0 - rest / span) + {DAMPED}) * way"),
    ("spring", HOOKE, "(-stiffness * (span - rest) - damper * dot(-parting, -way) / span) * normalize(-way)"),
]


@pytest.mark.parametrize(("name", "ours", "theirs"), TEXTBOOK)
@pytest.mark.slow
def test_cloth_in_another_order_passes(name, ours, theirs, glports, edited):
    shader = edited(f"cloth/{name}.glsl", ours, theirs)
    for scene in ("flag --count 60", "rag", "speck"):
        glports("check cloth --variant feedback --steps 3 --scene", scene, shader)


def test_cloth_with_even_steps_may_be_twice_the_position_less_the_previous(glports, edited):
    theirs = "acceleration * dt * dt + 2.0 * position - previous"
    glports("check cloth --variant feedback --scene flag", edited("cloth/verlet.glsl", STEP, theirs))


@pytest.mark.parametrize(
    "term",
    ["mass * gravity", "damping * velocity", "sail * dot", "wind - v", "stiffness[k / 4]", "dampers[k / 4]",
     "spacing * vec2", "acceleration * dt", "moved * (dt"],
)  # fmt: skip
def test_cloth_with_a_constant_a_ten_thousandth_off_fails(term, glports, edited):
    shader = edited("cloth/verlet.glsl", term, f"1.0001 * {term}")
    glports("check cloth --variant feedback --scene speck", shader, code=1)


def test_the_cloth_leaves_no_buffer_bound_for_capture(gl_context):
    with running("cloth", scene_of("cloth", "rag"), "feedback") as port:
        port.step()
        bound = np.zeros(1, np.int32)
        for index in range(2):
            GL.glGetIntegeri_v(GL.GL_TRANSFORM_FEEDBACK_BUFFER_BINDING, index, bound)
            assert bound[0] == 0
        assert integer(GL.GL_TRANSFORM_FEEDBACK_BUFFER_BINDING) == 0


@pytest.mark.parametrize("port", ["cloth", "boids_grid", "particles_gpu"])
def test_no_vertex_shader_needs_a_storage_block(port, gl_context):
    """GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS may be 0."""
    stages = [slot for slot in find(port).slots if slot.endswith(".vert")]
    words = {word for slot in stages for line in ShaderSet().source(slot) for word in line.code.split()}
    assert "main()" in words and "buffer" not in words
