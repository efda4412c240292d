"""The skinning ports on drivers that offer less, and with a user's own shaders."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from gltf_files import SQUARE, File
from helpers import running, scene_of
from numpy.testing import assert_allclose
from OpenGL import GL

from glports.ports.support.driver import integer
from glports.tools.catalog import find

AS_A_MAC = {"MESA_GL_VERSION_OVERRIDE": "4.1FC", "MESA_GLSL_VERSION_OVERRIDE": "410"}


def test_the_default_variant_is_one_that_the_driver_can_run(driver):
    defaults = [
        find("skinning").default_variant_on(replace(driver, version=version, vertex_storage_blocks=8))
        for version in ((4, 6), (4, 1), (3, 3), (3, 2))
    ]
    assert defaults == ["feedback", "buffer_textures", "buffer_textures", "feedback"]


def test_on_opengl_4_1_the_check_and_pose_still_run(driver, tmp_path):
    if sys.platform != "linux" or "Mesa" not in driver.release:
        pytest.skip("needs Linux and Mesa, which can be held to an older version")

    def glports(words):
        command = [sys.executable, "-m", "glports.tools", *words.split()]
        return subprocess.run(
            command, env=os.environ | AS_A_MAC, cwd=tmp_path, capture_output=True, text=True
        )

    (result,) = json.loads(glports("check skinning --variant buffer_textures --scene chain --json").stdout)[
        "results"
    ]
    assert result["ok"] and result["from_gpu"] > 0

    file = File()
    file.primitive["targets"] = [{"POSITION": file.accessor([(0, 0, 1)] * 4)}]
    weights = {"sampler": 1, "target": {"node": 0, "path": "weights"}}
    file.json["animations"][0]["samplers"].append(file.sampler | {"output": file.accessor([0, 3])})
    file.json["animations"][0]["channels"].append(weights)
    file.save(tmp_path / "a.glb")
    assert glports("pose a.glb --clip 0 --time 0.5 --out a.npz").returncode == 0
    assert_allclose(
        np.load(tmp_path / "a.npz")["positions"], SQUARE + SQUARE[:, 1:2] * (1, 0, 0) + (0, 0, 1.5)
    )
    assert "add --cpu" in glports("pose a.glb --dual-quaternion --out a.npz").stderr


@pytest.mark.parametrize("port", ["skinning", "skinning_deferred"])
def test_no_buffer_stays_bound_for_capture(port, needs, gl_context):
    needs(port)
    with running(port, scene_of(port, count=2)) as made:
        made.step()
        assert integer(GL.GL_TRANSFORM_FEEDBACK_BUFFER_BINDING) == 0


# Each is sum(w J) p, in another order.
ORDERS = ["{weight} * ({joint} * vec4({point}, 1.0))", "{weight} * {joint} * vec4({point}, 1.0)"]
LOOP = "vec4 sum = vec4(0.0); for (uint k = {span}.x; k < {span}.y; k++) sum += {term};"


@pytest.mark.parametrize("order", ORDERS)
def test_a_shader_may_transform_first_and_blend_afterwards(order, glports, edited, needs):
    """In the octopus's first step some blends round not at all, though the other orders do."""
    needs("skinning_compute")
    term = order.format(weight="influences[k].weight", joint="joints[influences[k].joint]", point="position")
    loop = LOOP.format(span="influence_range", term=term)
    own = edited(
        "skinning/skin.vert",
        "skinned_position = (blend * vec4(position, 1.0))",
        f"{loop} skinned_position = sum",
    )
    for scene in ("--scene shards", "--scene octopus"):
        glports("check skinning --variant feedback --steps 1", scene, own)

    joint = "joints[member * joint_count + influences[k].joint]"
    loop = LOOP.format(
        span="rest.influence_range",
        term=order.format(weight="influences[k].weight", joint=joint, point="rest.position"),
    )
    own = edited(
        "skinning_compute/linear.comp",
        "vec3 position = (blend * vec4(rest.position, 1.0))",
        f"{loop} vec3 position = sum",
    )
    for scene in ("--scene cards", "--scene octopus --plain --set dual_quaternion=off"):
        glports("check skinning_compute --steps 1", scene, own)


@pytest.mark.parametrize("size", [1, 37, 256])
def test_a_compute_shader_may_have_any_group_size(size, glports, edited, needs):
    needs("skinning_compute")
    own = edited("skinning_compute/morph.glsl", "local_size_x = 64", f"local_size_x = {size}")
    glports("check skinning_compute --scene twist --count 2 --steps 1 --plain", own)
