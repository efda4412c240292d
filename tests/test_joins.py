"""What herd, cape and sparks must do, by closed forms and by looking. Nothing here goes through a twin."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from crossings import crossing_edges, edges_of, overlapping, pierces, strains
from effect_files import SNOW
from gltf_files import File
from helpers import on_gl, running, scene_of, slow, stepped

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cape import scenes as cape
from glports.cpu_reference.cape.inputs import colliders_at, moment_at
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.animation import world_matrices
from glports.cpu_reference.gltf.load import load
from glports.cpu_reference.gltf.rig import Channel, Part, Texture
from glports.cpu_reference.herd import scenes as herd
from glports.cpu_reference.joins import body
from glports.cpu_reference.particles.scenes import EFFECTS
from glports.cpu_reference.scene import View, whole_step
from glports.cpu_reference.skinning import creature
from glports.cpu_reference.sparks import scenes as sparks
from glports.cpu_reference.sparks.effects import CHOICES
from glports.tools.check.cases import CPU

JOINS = ["herd", "cape", "sparks"]
RED, BLUE = (1.0, 0.0, 0.0, 1.0), (0.0, 0.0, 1.0, 1.0)


@pytest.fixture
def gpu(needs, gl_context):
    needs("herd")


@pytest.fixture(params=[on_gl("gpu"), CPU])
def where(request):
    """The variant for `running`: the port's own, and then the simulator."""
    return CPU if request.param == CPU else request.getfixturevalue("gpu")


def part_of(position, triangles, joint=0, uv=None, **look):
    position = np.array(position, float)
    count = len(position)
    normal = np.tile((0.0, 0.0, 1.0), (count, 1))
    uv = np.zeros((count, 2)) if uv is None else np.array(uv, float)
    return Part(
        position, normal, uv, np.array(triangles), np.full((count, 1), joint), np.ones((count, 1)), **look
    )


def lump(middle, radii, joint=0, **look):
    points, _, triangles = creature.ball(7)
    return replace(part_of(middle + points * radii, triangles, joint, **look), normal=points / radii)


def rig_of(parts, channels=(), parents=(-1,)):
    nodes = rigs.nodes_at_rest(parents)
    binds = np.linalg.inv(world_matrices(nodes, nodes["node_trs"]))
    return rigs.assemble(nodes, parts, channels, rigs.every_node(nodes, binds))


def moving(node, to, seconds):
    return Channel(node, "translation", np.array([0.0, seconds]), np.array([(0, 0, 0), to], float))


def figure(*channels):
    """Hips with two legs, and a chest with a head and two arms. It is 1 tall."""
    parts = [
        lump((0, 0.48, 0), (0.1, 0.1, 0.08), 0),
        lump((0, 0.68, 0), (0.12, 0.14, 0.08), 1),
        lump((0, 0.91, 0), (0.08, 0.09, 0.08), 2),
        *(lump((0.19 * side, 0.62, 0), (0.04, 0.17, 0.04), 3 + n) for n, side in enumerate((-1, 1))),
        *(lump((0.06 * side, 0.2, 0), (0.05, 0.2, 0.05), 5 + n) for n, side in enumerate((-1, 1))),
    ]
    return rig_of(parts, channels, (-1, 0, 1, 1, 1, 0, 0))


# The herd


def dart(*channels):
    """A red ball in front of a blue one."""
    return rig_of([lump((0, 0, 0.3), 0.2, colour=RED), lump((0, 0, -0.3), 0.2, colour=BLUE)], channels)


def alone(rig, velocity, stride=0.0, **values):
    scene = herd.herd_of(rig, herd.Params(**values), 1, 0)
    own = {"position": [(0, 0, 0)], "velocity": [velocity], "stride": [stride]}
    return replace(scene, state=scene.state | {name: np.array(v, np.float32) for name, v in own.items()})


def red_and_blue(scene, camera):
    """The pixel at the middle of each colour."""
    from glports.ports.support.target import screenshot

    with running("herd", scene) as port:
        red, green, blue = screenshot(port, camera).astype(int).transpose(2, 0, 1)[:3]
    return [
        np.argwhere(mask).mean(axis=0)[::-1] + 0.5 for mask in (red > 3 * green + 60, blue > 3 * green + 60)
    ]


@pytest.mark.parametrize("velocity", [(0, 0, 2), (-1, 0, 0), (0.3, 0, -0.4), (1, 1, -1)])
def test_a_member_faces_along_its_velocity(velocity, gpu):
    camera = Camera(View(eye=(1.0, 7.0, 2.0), lens=14.0), (160, 160))
    red, blue = red_and_blue(alone(dart(), velocity, flying=True), camera)
    half = 0.3 * np.array(velocity) / np.linalg.norm(velocity)
    nose, tail = camera.pixels_of(np.array([half, -half]))
    np.testing.assert_allclose(red - blue, nose - tail, atol=3)


def test_a_member_is_drawn_at_its_stride_and_without_the_clips_own_travel(gpu):
    camera = Camera(View(eye=(8.0, 0.0, 0.0), lens=24.0), (160, 160))
    rig = dart(moving(0, (0, 0.8, 5.0), 1.0))
    start, later = (
        red_and_blue(alone(rig, (0, 0, 1), stride, flying=True), camera)[0] for stride in (0, 0.7)
    )
    np.testing.assert_allclose(later - start, (0, -0.7 * 0.8 * camera.pixels_per_unit / 8), atol=1)


def test_feet_do_not_slide_at_any_speed(where):
    """The foot goes back 0.4 in the clip, so a stride must take the member just that far."""
    rig = rig_of([lump((0, 0.6, 0), (0.3, 0.4, 0.5)), lump((0, 0.05, 0.2), 0.05, 1)], parents=(-1, 0))
    times = np.array([0.0, 0.25, 0.375, 0.5])
    step = Channel(1, "translation", times, np.array([(0, 0, 0), (0, 0, -0.2), (0, 0.1, -0.1), (0, 0, 0)]))
    rig |= {name: values.astype(rig[name].dtype) for name, values in rigs.clip_arrays([step]).items()}
    for speed in (0.9, 1.3):
        with running("herd", alone(rig, (speed, 0, 0), walls=0.0, fear=0.0), where) as port:
            state = stepped(port, 10)
        assert state["position"][0, 0] / state["stride"][0] == pytest.approx(0.4, rel=0.02)


def test_a_herd_on_the_ground_stays_on_it_and_in_its_field(where):
    scene = herd.herd_of(dart(), herd.Params(dt=0.05, predator=(0.5, 1.0, 0.0)), 60, 0)
    with running("herd", scene, where) as port:
        position = stepped(port, 200)["position"]
    assert not position[:, 1].any()
    assert np.abs(position).max() < 3 * scene.fixed["box"][0]


# The cape


def after_steps(scene, steps, where):
    with running("cape", scene, where) as port:
        for _ in range(steps):
            whole_step(port)
            yield port.read()


def joints_in(scene, state):
    return body.joints_at(scene.fixed, moment_at(scene.fixed, float(state["time"]))[1])


def rows_that_meet_the_body(scene, state):
    """For each edge of the cape that passes through a triangle of the body, its upper row."""
    edges = edges_of(scene.fixed["cloth_triangles"])
    segments = state["position"].astype(float)[edges]
    skin = body.posed(scene.fixed, joints_in(scene, state))[scene.fixed["triangles"]]
    i, j = overlapping(segments, skin)
    return edges[i[pierces(segments[i], skin[j])], 0] // scene.fixed["shape"][0]


def test_a_cape_on_a_still_body_comes_to_rest_down_its_back(where):
    scene = cape.caped(figure(), cape.Params(wind=(0.0, 0.0, 0.0), damping=4.0, interval=0.05), 64)
    *_, before, last = after_steps(scene, 160, where)
    assert np.abs(last["position"] - before["position"]).max() < 1e-4
    collar, *_, hem = last["position"].reshape(8, 8, 3)
    assert (collar[:, 1] > 0.7).all() and (hem[:, 1] < 0.3).all() and (hem[:, 2] < 0.03).all()
    assert not len(rows_that_meet_the_body(scene, last))


def test_the_wind_lifts_the_cape():
    def hem(speed):
        scene = cape.caped(figure(), cape.Params(wind=(0.0, 0.0, -speed), gusts=0.0, interval=0.05), 64)
        return np.mean([state["position"][-8:, 1] for state in after_steps(scene, 60, CPU)][30:])

    assert hem(0.0) + 0.1 < hem(1.5) < hem(4.0) - 0.1


def test_a_cape_stays_finite_outside_and_on_a_body_that_whirls(where):
    whirl = Channel(0, "rotation", np.linspace(0, 0.3, 5), creature.turn((0, 1, 0), np.linspace(0, 5.0, 5)))
    scene = cape.caped(figure(whirl, moving(0, (0, 0.3, 2.0), 0.3)), cape.Params(), 100)
    for state in after_steps(scene, 45, where):
        assert strains(state["position"], scene.fixed["cloth_rest"], scene.fixed["cloth_triangles"]).max() < 1
        assert not len(rows_that_meet_the_body(scene, state))


def test_the_jump_at_the_loop_does_not_disturb_the_cape(where):
    """Seen from the body, a short clip that loops is the same as a long one that does not."""

    def from_the_collar(seconds):
        scene = cape.caped(figure(moving(0, (0, 0, seconds), seconds)), cape.Params(damping=4.0), 36)
        *_, state = after_steps(scene, 40, where)
        return state["position"] - state["position"][0]

    np.testing.assert_allclose(from_the_collar(0.5001), from_the_collar(2.0), atol=0.03)


def test_the_collar_follows_the_skin(where):
    scene = cape.caped(figure(moving(1, (0.6, 0, 0), 1.0)), cape.Params(), 36)
    first, *_, last = (state["position"][:6] for state in after_steps(scene, 11, where))
    np.testing.assert_allclose(last - first, [(0.1, 0, 0)] * 6, atol=2e-3)


def test_a_cape_finds_the_chest_or_hangs_from_the_joint_that_is_named():
    assert cape.caped(figure(), cape.Params(), 36).fixed["anchor"] == 1
    skirt = cape.caped(figure(), cape.Params(joint=0), 36)
    assert skirt.fixed["anchor"] == 0
    assert (abs(skirt.state["position"][:6, 1] - 0.5) < 0.08).all()


def test_the_colliders_hold_the_body():
    scene = cape.caped(figure(), cape.Params(thickness=0.0), 4)
    joints = joints_in(scene, scene.state)
    centre, axes, half_size, radius = (
        colliders_at(scene.fixed, scene.params, joints)[f"collider_{name}"][:-1]
        for name in ("centre", "axes", "half_size", "radius")
    )
    own = np.einsum("nci,cij->ncj", body.posed(scene.fixed, joints)[:, None] - centre, axes)
    gaps = (np.linalg.norm(np.maximum(abs(own) - half_size, 0), axis=2) - radius).min(axis=1)
    assert -0.003 < gaps.max() < 0.003


# The Knight's fastest: by a sword's tip, by the whole body at one moment, and by the whole body on average.
FASTEST = ["1H_Melee_Attack_Slice_Diagonal", "Dualwield_Melee_Attack_Stab", "2H_Melee_Attack_Spinning"]
OTHERS = [
    "Throw",
    "2H_Melee_Attack_Slice",
    "2H_Melee_Attack_Spin",
    "Dodge_Backward",
    "Running_A",
    "Running_B",
]


@pytest.mark.parametrize(
    ("model", "clip"),
    [("Fox", "Run"), ("Knight", FASTEST[2]), *(slow("Knight", clip) for clip in (*FASTEST[:2], *OTHERS))],
)
def test_the_cape_stays_out_of_itself_and_the_body(model, clip, models):
    """The Knight's helmet and shields pass through his own neck, and so through the collar."""
    scene = cape.caped(load(models / f"{model}.glb", clip).rig, cape.Params(), cape.USUAL_COUNT)
    for state in islice(after_steps(scene, 160, CPU), 7, None, 8):
        assert not len(crossing_edges(state["position"], scene.fixed["cloth_triangles"]))
        assert rows_that_meet_the_body(scene, state).max(initial=0) < 3


# The sparks


def first_sparks(rig, where, count=20_000, **values):
    """Born with no velocity of their own, and in so short a step that they have not moved."""
    params = sparks.Params(dt=1e-3, emission=1e3, gravity=0.0, push=0.0, tint=1.0)._replace(**values)
    with running("sparks", sparks.sparkling(rig, "sparks.embers", params, count, 3), where) as port:
        return stepped(port, 1)


def test_births_are_proportional_to_area(where):
    """Two flags of 1 and 3 parts in 4, and between them a triangle with no area."""
    small = part_of([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2), (0, 0, 1)], colour=RED)
    large = part_of([(1, 0, 0), (4, 0, 0), (1, 1, 0)], [(0, 1, 2)], colour=BLUE)
    state = first_sparks(rig_of([small, large]), where)
    x, y, _ = 4 * (state["position"] - 1e-3 * state["velocity"]).T + [[2], [0], [0]]
    assert len(x) == 20_000
    assert np.mean(x < 1) == pytest.approx(1 / 4, abs=0.012)  # four standard deviations
    # Within a triangle, each corner that is half as long and half as high holds a quarter.
    x, y = (x[x > 1] - 1) / 3, y[x > 1]
    assert [np.mean(x > 0.5), np.mean(y > 0.5), np.mean(x + y < 0.5)] == pytest.approx([0.25] * 3, abs=0.014)


def test_a_spark_takes_the_colour_under_it(where):
    halves = Texture(np.array([[(255, 0, 0, 255), (0, 0, 255, 255)]], np.uint8))
    corners = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)])
    flag = part_of(corners, [(0, 1, 2), (2, 1, 3)], uv=corners[:, :2], texture=halves)
    state = first_sparks(rig_of([flag]), where, 500)
    x = state["position"][:, 0]
    for side, colour in ((x < -0.1, RED), (x > 0.1, BLUE)):
        assert side.any() and np.abs(state["start_colour"][side, :3] - colour[:3]).max() < 1e-6


@pytest.mark.parametrize("seconds", [1.0, 0.0007])  # the second has just started again
def test_a_spark_takes_the_surfaces_velocity_and_not_the_jump_at_the_loop(seconds, where):
    rig = rig_of(
        [part_of([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])], [moving(0, (3 * seconds, 0, 0), seconds)]
    )
    without, with_it = (
        first_sparks(rig, where, 50, inherit=share, push=share)["velocity"] for share in (0, 0.5)
    )
    along, up, off = (with_it - without).T
    assert np.allclose(up, 0, atol=1e-3) and np.allclose(off, 0.5, atol=1e-3)
    assert np.allclose(along, 1.5, atol=1e-3) if seconds == 1 else ((along > 0) & (along <= 1.5)).all()


@pytest.mark.parametrize("effect", CHOICES[1:])
def test_each_of_the_articles_effects_can_drive_the_sparks(effect, glports, needs):
    needs("sparks")
    assert effect in EFFECTS
    glports("check sparks --scene cards --steps 2 --set", f"effect={effect}")


# Any model


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
@pytest.mark.parametrize("port", JOINS)
def test_a_models_scale_changes_nothing(port, scale):
    def run(rig):
        recipe = {"herd": herd, "cape": cape, "sparks": sparks}[port].model_recipe(rig)
        with running(port, recipe.build(recipe.params, 36, 0), CPU) as simulator:
            return stepped(simulator, 5)["position"]

    rig = figure(moving(1, (0.2, 0, 0.1), 0.5))
    scaled = {name: rig[name] * np.float32(scale) for name in ("rest_position", "key_value")}
    np.testing.assert_allclose(run(rig | scaled), run(rig), atol=1e-5)


@pytest.mark.parametrize("axis", body.TURNS)
def test_a_model_may_face_along_any_axis(axis):
    ahead = np.identity(3)["xyz".index(axis[1])] * int(axis[0] + "1")
    rig = body.fitted(rig_of([lump(5 * ahead, 0.1), lump((0, 0, 0), 0.1)]), list(body.TURNS).index(axis))
    nose, tail = np.split(body.posed(rig, body.joints_at(rig, 0.0)), 2)
    np.testing.assert_allclose((nose - tail).mean(axis=0), (0, 0, 5 / 5.2), atol=0.01)
    assert np.linalg.det(body.TURNS[axis]) == 1


def square(**changes):
    file = File()
    for name, values in changes.items():
        file.attributes[name] = file.accessor(values)
    Path("model.gltf").write_text(file.text())


@pytest.mark.parametrize("port", JOINS)
def test_a_users_model_is_checked(port, glports, needs):
    needs(port)
    square()
    glports("check", port, "--model model.gltf --clip Lean --count 9 --steps 2")


@pytest.mark.parametrize("port", JOINS)
def test_a_model_with_no_surface_is_refused(port, glports):
    square(POSITION=[(1, 2, 3)] * 4, WEIGHTS_0=[(1, 0, 0, 0)] * 4)
    assert "no size" in glports("run", port, "--cpu --steps 1 --model model.gltf", code=2).err
    square(POSITION=[(n, 0, 0) for n in range(4)])
    assert "no surface" in glports("run", port, "--cpu --steps 1 --model model.gltf", code=2).err


def test_a_joint_that_cannot_hold_a_cape_is_refused(glports):
    square()
    command = "run cape --cpu --steps 1 --model model.gltf --set"
    assert "moves no part" in glports(command, "joint=0", code=2).err
    assert "no joint 3" in glports(command, "joint=3", code=2).err


def test_what_shapes_a_scene_cannot_be_changed_once_it_is_made(glports):
    glports("run herd --cpu --scene cards --steps 1 --save a.npz")
    assert "settled" in glports("run herd --cpu --load a.npz --steps 1 --set flying=on", code=2).err


@pytest.mark.parametrize(
    ("port", "name", "value"),
    [("cape", "pin_corners", 10**6), ("cape", "bone_joint", -1), ("sparks", "area_so_far", 0.5),
     ("sparks", "effect", 255), ("herd", "phase_time", -1)],
)  # fmt: skip
def test_a_damaged_state_is_refused(port, name, value, glports):
    glports("run", port, "--cpu --scene cards --steps 1 --save a.npz")
    arrays = dict(np.load("a.npz"))
    arrays[f"fixed/{name}"][...] = value
    np.savez("a.npz", **arrays)
    assert "a.npz" in glports("run", port, "--cpu --load a.npz --steps 1", code=2).err


@pytest.mark.parametrize("port", JOINS)
def test_a_step_and_a_draw_read_nothing_back(port, gpu, monkeypatch):
    from OpenGL import GL

    scene = scene_of(port, "cards")
    with running(port, scene) as made:
        for call in ("glGetBufferSubData", "glGetNamedBufferSubData", "glMapBufferRange", "glFinish"):
            monkeypatch.setattr(GL, call, lambda *_, call=call: pytest.fail(call))
        whole_step(made)
        made.draw(Camera(scene.view, (8, 8)))


def test_a_joint_is_found_by_its_name(glports):
    (file := File()).nodes[2]["name"] = "Top"
    Path("model.gltf").write_text(file.text())
    command = "run cape --cpu --steps 1 --count 9 --model model.gltf --joint"
    glports(command, "Top --save a.npz")
    assert np.load("a.npz")["fixed/anchor"] == 1
    assert "choose from" in glports(command, "Neck", code=2).err
    assert "cape does" in glports("run herd --cpu --steps 1 --model model.gltf --joint Top", code=2).err


def test_a_users_effect_drives_the_sparks_of_a_model(glports):
    square()
    Path("snow.py").write_text(SNOW)
    glports("run sparks --cpu --steps 2 --model model.gltf --effect snow.py --save a.npz")
    assert np.load("a.npz")["fixed/effect"].tobytes() == b"snow"
    assert "--effect" in glports("run sparks --cpu --steps 1 --load a.npz", code=2).err
    glports("check sparks --cpu --steps 1 --load a.npz --effect snow.py")
