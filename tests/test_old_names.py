"""What people's copies of ports import keeps working."""

from contextlib import closing
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from helpers import PORTS, running, scene_of, stepped

from glports.cpu_reference.old_names import OLD_NAMES
from glports.ports.support.shaders import ShaderSet
from glports.tools.check.cases import CPU

LINES = Path(__file__).with_name("released_names.txt").read_text().splitlines()[1:]
RELEASED = {module: names.split() for module, _, names in (line.partition(":") for line in LINES)}


@pytest.mark.parametrize("module", RELEASED)
def test_every_released_name_imports(module):
    for name in RELEASED[module]:
        exec(f"from glports.{module} import {name}", {})
    exec(f"from glports.{module} import *", found := {})
    assert module not in OLD_NAMES or set(RELEASED[module]) <= found.keys()
    with pytest.raises(ImportError):
        exec(f"from glports.{module} import no_such_name", {})


def test_old_names_keep_their_values():
    from glports.ports import boids_grid, cloth, particles, skinning_deferred
    from glports.ports.parts import hands, neighbour_search
    from glports.ports.shared.controls import MassControls

    assert hands.Hands is MassControls and cloth.KEYS == hands.KEYS
    assert (cloth.GL_VERSION, cloth.VARIANT_GL_VERSIONS) == ((3, 3), {"compute": (4, 3)})
    assert particles.DIFFERENCES == {
        "empty": {"drawn": False},
        "double": {"lags": True},
        "persistent": {"packed": True},
    }
    assert (boids_grid.UNREPEATABLE, boids_grid.BORROWS) == (
        ("grid",),
        ("boids/boid.frag", "boids/model.glsl"),
    )
    assert len(skinning_deferred.BORROWS) == 7
    assert [neighbour_search.groups_for(count) for count in (0, 256, 257)] == [0, 1, 2]


@pytest.mark.parametrize("port", sorted(set(PORTS) - {"cape", "herd", "sparks"}))  # those that had VARIANTS
def test_a_program_can_still_build_a_port_from_its_variants(port, needs, gl_context):
    needs(port)
    module = import_module(f"glports.ports.{port}")
    with closing(module.VARIANTS[module.DEFAULT_VARIANT](scene_of(port, count=4), ShaderSet())) as made:
        made.step()
        assert made.read()["tick"] == 1
        assert not port.startswith("skinning_") or made.dress is made.materials


def test_kernels_that_were_replaced_can_still_be_called():
    from glports.cpu_reference.boids_grid import simulator as grid
    from glports.cpu_reference.particles import effects, updaters
    from glports.cpu_reference.skinning_compute import simulator as skinning

    flock = grid.Simulator(scene_of("boids_grid", "even", 64), use_grid=False)
    flock.step()
    wanted = flock.current.position.copy()
    flock.current.position.fill(0)
    grid.all_pairs(0, 4, flock.other, flock.current, flock.world, flock.params, None)
    assert np.array_equal(flock.current.position[:, :64], wanted[:, :64])

    rest, out = (skinning.mesh_of(*np.full((2, 2, 3), value)) for value in (1, 0))
    morphs = np.array([[0, 1], [1, 2]], "u4"), np.zeros(2, "u4"), np.full((2, 2, 3), 4, "f4")
    skinning.morph(rest, np.array([1]), morphs, np.array([0.5], "f4"), out)
    assert out.normal[:, :2].tolist() == [[0, 3]] * 3

    with running("particles", scene_of("particles"), CPU) as system:
        stepped(system, 2)
        living = system.living
    living.position.fill(0)
    updaters.each_vector(updaters.clear_acceleration, living)
    updaters.each_vector(updaters.attract, living, np.array([[2, 0, 0, 6]], "f4"))
    assert living.acceleration[0].tolist() == [3, 0, 0, 0]
    updaters.euler(effects.Euler((0.0, 0.0, 0.0)), living, np.float32(1))
    assert living.position[0, 0] > 2
    assert updaters.age_and_kill(living, np.float32(99), False) == 0
