"""--save and --load."""

from pathlib import Path

import numpy as np
import pytest
from helpers import PORTS, on_gl

from glports.cpu_reference.files import statefile
from glports.cpu_reference.files.output import whole_file
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import CPU, cases_of, check_simulator

RELEASED = sorted(Path(__file__).with_name("states").glob("*/*.npz"))


def arrays(path):
    with np.load(path) as file:
        return dict(file)


@pytest.mark.parametrize("where", [on_gl("--headless"), "--cpu"])
@pytest.mark.parametrize("port", PORTS)
def test_a_resumed_run_ends_where_an_unbroken_one_does(port, where, glports, request):
    if where != "--cpu":
        request.getfixturevalue("needs")(port)
    if (port, where) == ("boids_grid", "--headless"):
        where += " --variant all_pairs"  # the grid's atomics reorder its sums from run to run
    count = 2 if find(port).takes_crowds else 200
    glports("run", port, where, f"--count {count} --seed 5 --steps 9 --save whole.npz")
    glports("run", port, where, f"--count {count} --seed 5 --steps 4 --save half.npz")
    glports("run", port, where, "--load half.npz --steps 5 --save resumed.npz")
    resumed, whole = arrays("resumed.npz"), arrays("whole.npz")
    if (port, where) == ("boids_grid", "--cpu"):  # a cell's boids are summed in the order of the last sort
        for name in ("position", "velocity"):
            np.testing.assert_allclose(resumed.pop(name), whole.pop(name), atol=1e-4)
    np.testing.assert_equal(resumed, whole)
    assert not np.array_equal(arrays("half.npz")["position"], arrays("whole.npz")["position"])


def test_parameters_are_kept_and_can_be_changed(glports):
    glports("run mass_spring --cpu --count 9 --steps 1 --set stiffness=3 --save a.npz")
    glports("run mass_spring --cpu --load a.npz --steps 1 --set gravity=0,-1,0 --save a.npz")
    parameters = statefile.load(Path("a.npz")).parameters
    assert (parameters["stiffness"], parameters["gravity"]) == (3, [0, -1, 0])


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_state_from_every_released_format_opens_whole(path):
    """The files in tests/states/ are never remade: they stand for what users have stored."""
    (case,) = cases_of(find(path.stem), [CPU], Choice(load=path), steps=1)
    assert np.array_equal(case.scene.state["position"], arrays(path)["position"])
    assert check_simulator(case).result


def test_a_cape_of_springs_keeps_its_motion_its_pins_and_its_body(glports):
    (path,) = (path for path in RELEASED if path.parts[-2:] == ("1", "cape.npz"))
    glports("run cape --cpu --steps 0 --save new.npz --load", path)
    old, new = arrays(path), arrays("new.npz")
    for name in ("pinned", "time", "tick", "view", "fixed/pin_weights", "fixed/rest_position"):
        np.testing.assert_array_equal(new[name], old[name], name)
    np.testing.assert_allclose(new["position"] - old["last_dt"] * new["velocity"], old["previous"], atol=1e-6)
    ends = (
        new["fixed/bone_frame"][..., 3] + new["fixed/bone_frame"][..., 2] * new["fixed/bone_half_size"][:, 2:]
    )
    np.testing.assert_allclose(ends, old["fixed/capsule_ends"][:, 1], atol=1e-9)


def test_every_port_has_a_released_state():
    assert {path.stem for path in RELEASED} == set(PORTS)


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    (path := tmp_path / "state.npz").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("state.npz", b"old")]


@pytest.mark.parametrize("port", ["skinning_compute", "skinning_deferred"])
def test_a_released_state_can_be_given_a_ground_and_a_shadow(port, glports, needs):
    needs(port)
    (path,) = (path for path in RELEASED if path.stem == port and path.parent.name == "1")
    glports("check", port, "--load", path, "--steps 1 --set ground=on --set shadow=on")
