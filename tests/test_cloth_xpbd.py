"""What the XPBD cloth must do, by closed forms and by an exact test of crossings. No twin takes part."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from crossings import crossing_edges, strains
from gltf_files import CUBE, File, Props, lit
from helpers import on_gl, running, scene_of, slow

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cloth_xpbd import scenes
from glports.cpu_reference.cloth_xpbd.params import Params
from glports.cpu_reference.colliders.shapes import STILL, Box, Motion, Plane
from glports.cpu_reference.parameters import describe
from glports.cpu_reference.scene import whole_step
from glports.tools.catalog import find
from glports.tools.check.cases import CPU

NO_AIR = Params(sail=0.0, damping=0.0)


@pytest.fixture(params=[on_gl(None), CPU])
def where(request):
    if request.param != CPU:
        request.getfixturevalue("needs")("cloth_xpbd")
        request.getfixturevalue("gl_context")
    return request.param


def states(scene, steps, every=1, where=CPU):
    with running("cloth_xpbd", scene, where) as cloth:
        for step in range(1, steps + 1):
            whole_step(cloth)
            if step % every == 0:
                yield cloth.read()


def last(scene, steps, where=CPU):
    (state,) = states(scene, steps, steps, where)
    return state


def crossings(scene, state):
    return len(crossing_edges(state["position"], scene.fixed["cloth_triangles"]))


def stretch(scene, state):
    return strains(state["position"], scene.fixed["cloth_rest"], scene.fixed["cloth_triangles"]).max()


def flat(params, colliders, height=0.0, count=16, pins=()):
    across, along, triangles = scenes.sheet(count)
    return scenes.scene_of(
        params, (np.column_stack([across, 0 * along + height, along]) / 4, triangles), colliders, pins
    )


def assert_it_holds(name, count, where, every):
    scene = scene_of("cloth_xpbd", name, count)
    taken = list(states(scene, 600, every, where))
    assert [crossings(scene, state) for state in taken] == [0] * len(taken)
    if name != "flag":  # which never rests
        state = taken[-1]
        assert stretch(scene, state) < 0.1
        # A fold may still be creeping, but nothing goes to and fro.
        path = [
            state["position"],
            *(each["position"] for each in states(replace(scene, state=state), 10, 1, where)),
        ]
        moves = np.diff(path, axis=0)
        spans = np.linalg.norm(moves, axis=2)
        turns_back = (np.vecdot(moves[1:], moves[:-1]) < 0) & (spans[1:] + spans[:-1] > 2e-4)
        assert turns_back.sum(axis=0).max() < 3
        assert np.median(np.linalg.norm(state["velocity"], axis=1)) < 1e-3


@pytest.mark.parametrize("name", ["drape", "heap", "irregular", "flag"])
def test_it_holds_for_ten_seconds(name):
    assert_it_holds(name, find("cloth_xpbd").recipes[name].count, CPU, 30)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["drape", "heap", "irregular", "flag"])
def test_it_holds_on_the_gpu(name, needs, gl_context):
    needs("cloth_xpbd")
    assert_it_holds(name, 625, None, 5)


def test_without_self_collision_it_does_not():
    scene = scene_of("cloth_xpbd", "heap", 400, self_collision=False)
    assert crossings(scene, last(scene, 90)) > 100


def extremes():
    """Each parameter at each end of its range, and then all of them at once."""
    ends = {
        name: [np.full(np.shape(value), end).tolist() for end in (about.least, about.greatest)]
        for (name, about), value in zip(describe(Params()).items(), Params(), strict=True)
        if not isinstance(value, bool)
    }
    singly = [{name: end} for name, both in ends.items() for end in both]
    together = [{name: both[n] for name, both in ends.items()} for n in (0, 1)]
    return [*singly, *together, *(each | {"substeps": 1} for each in together)]


@pytest.mark.parametrize("name", ["flag", slow("drape"), slow("crumpled")])
def test_no_parameter_makes_it_explode(name):
    for values in extremes():
        scene = scene_of("cloth_xpbd", name, 54, **values)
        position = last(scene, 20)["position"]
        assert np.ptp(position, axis=0).max() < 4 * np.ptp(scene.fixed["cloth_rest"], axis=0).max(), values


@pytest.mark.parametrize("height", [0.0, 4000.0])
def test_it_falls_by_gravity_even_far_from_the_origin(height, where):
    scene = flat(NO_AIR._replace(substeps=50), {}, height)
    np.testing.assert_allclose(last(scene, 12, where)["velocity"], [(0, -9.8 * 0.2, 0)] * 16, atol=1e-3)


def test_a_flat_sheet_falls_at_the_speed_at_which_the_air_bears_it():
    speed = -last(flat(Params(substeps=40, sail=2.0, damping=0.9), {}), 150)["velocity"][:, 1]
    np.testing.assert_allclose(2.0 * speed**2 + 0.9 * speed, 9.8, rtol=0.02)


@pytest.mark.parametrize("friction", [0.0, 0.3, 0.7])
def test_it_slides_down_a_slope_by_coulombs_law(friction, where):
    scene = flat(NO_AIR._replace(gravity=(4.0, -8.0, 0.0), friction=friction), {scenes.GROUND: STILL}, 0.3)
    first, second = (state["velocity"][:, 0].mean() for state in states(scene, 60, 30, where))
    np.testing.assert_allclose(second - first, 0.5 * max(4.0 - friction * 8.0, 0), atol=0.01)


def test_friction_carries_it_along_with_a_collider():
    scene = flat(
        Params(friction=1.0, damping=0.0), {Plane((0, 0, 0), (0, 1, 0)): Motion((0.5, 0, 0), 1.0)}, 0.24
    )
    first, second = (state["position"][:, 0].mean() for state in states(scene, 60, 30))
    np.testing.assert_allclose(second - first, 0.5 * (np.sin(1) - np.sin(0.5)), atol=0.002)


@pytest.mark.parametrize("clearance", [0.1, 0.3, 0.5, 2.0])
def test_it_cannot_fall_through_a_thin_plate(clearance):
    scene = flat(
        NO_AIR._replace(gravity=(0.0, -100.0, 0.0), clearance=clearance),
        {Box((0, 0, 0), (2, 0, 2)): STILL},
        2.0,
        100,
    )
    assert min(state["position"][:, 1].min() for state in states(scene, 40)) > 0


def test_a_lower_compliance_bends_less():
    def tip(compliance):
        scene = flat(Params(bend_compliance=compliance, damping=5.0), {}, count=36, pins=range(12))
        return last(scene, 120)["position"][-6:, 1].mean()

    assert tip(1.0) + 0.03 < tip(1e-4) + 0.015 < tip(0.0)


@pytest.mark.parametrize(("port", "name"), [("cloth_xpbd", "curtain"), ("cape", "octopus")])
def test_the_mouse_drags_a_mass_and_can_pin_it(port, name, needs, gl_context):
    from glports.ports.support.protocol import Pointer

    needs(port)
    scene = scene_of(port, name, 36, substeps=12)
    camera = Camera(scene.view, (800, 600))
    with running(port, scene) as cloth:
        mass = int((~scene.state["pinned"]).nonzero()[0][14])
        x, y = camera.pixels_of(scene.state["position"])[mass]
        assert cloth.controls.on_pointer(Pointer("left", x, y, True), camera)
        mass = cloth.controls.picked
        for _ in range(8):
            cloth.controls.on_pointer(Pointer("left", x + 30, y - 20, False), camera)
            whole_step(cloth)
        np.testing.assert_allclose(
            camera.pixels_of(cloth.read()["position"])[mass], (x + 30, y - 20), atol=0.5
        )
        cloth.controls.on_release()
        assert not cloth.read()["pinned"][mass]
        cloth.controls.on_key("p")
        held = cloth.read()["position"][mass]
        whole_step(cloth)
        assert np.array_equal(cloth.read()["position"][mass], held)


def test_a_mesh_is_welded_run_and_checked(glports):
    (file := Props()).mesh((CUBE[0][CUBE[1]].reshape(-1, 3), np.arange(36)), lit((1, 1, 1)))
    file.save("cube.glb")
    glports("run cloth_xpbd --cpu --mesh cube.glb --steps 90 --save a.npz")
    position = np.load("a.npz")["position"]
    assert position.shape == (8, 3) and position[:, 1].min() > 0
    assert "all 1 agree" in glports("check --cpu --mesh cube.glb").out
    assert "cloth_xpbd does" in glports("run cloth --cpu --mesh cube.glb --steps 1", code=2).err
    assert "--count" in glports("run cloth_xpbd --cpu --mesh cube.glb --count 9 --steps 1", code=2).err


@pytest.mark.parametrize("corners", [[(1, 2, 3)] * 4, [(n, 2 * n, 0) for n in range(4)]])
def test_a_mesh_with_no_area_is_refused(corners, glports):
    file = File()
    file.attributes["POSITION"] = file.accessor(corners)
    file.attributes["WEIGHTS_0"] = file.accessor([(1, 0, 0, 0)] * 4)
    Path("flat.gltf").write_text(file.text())
    assert "no area" in glports("run cloth_xpbd --cpu --steps 1 --mesh flat.gltf", code=2).err


@pytest.mark.parametrize(
    ("name", "value"),
    [("fixed/cloth_triangles", 999), ("mass", 0), ("substep", -1), ("fixed/collider_kind", 3),
     ("fixed/collider_cells", 999), ("fixed/collider_first_sample", -1), ("fixed/collider_cell_size", 0)],
)  # fmt: skip
def test_a_damaged_state_is_refused(name, value, glports):
    glports("run cloth_xpbd --cpu --scene crumpled --steps 0 --save a.npz")
    arrays = dict(np.load("a.npz"))
    np.savez("b.npz", **arrays | {name: np.full_like(arrays[name], value)})
    assert "b.npz: " in glports("run cloth_xpbd --cpu --load b.npz --steps 1", code=2).err


def test_a_copy_that_leaves_out_a_pass_fails(glports, needs):
    needs("cloth_xpbd")
    source = find("cloth_xpbd").path.read_text("utf-8")
    Path("mine.py").write_text(source.replace("in self.colours:", "in self.colours[1:]:"), "utf-8")
    assert "passes, where the twin has" in glports("check mine.py --scene tangle --steps 1", code=1).out
