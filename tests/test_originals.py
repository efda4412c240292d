"""The original programs' own results, replayed through each port and its simulator.

Every NAME_*.npz in the folder given by --golden is replayed. tests/golden/README.md says where ours are from.
"""

from dataclasses import replace

import numpy as np
import pytest
from helpers import on_gl, running, stepped
from numpy.testing import assert_allclose, assert_array_equal

from glports.cpu_reference.boids import scenes as boids
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cloth import scenes as cloth
from glports.cpu_reference.instancing import scenes as instancing
from glports.cpu_reference.mass_spring import scenes as mass_spring
from glports.cpu_reference.particles import effects, simulator
from glports.cpu_reference.particles import scenes as particles
from glports.cpu_reference.records import pack
from glports.cpu_reference.scene import Scene, View, ticks
from glports.tools.check.cases import CPU


def pytest_generate_tests(metafunc):
    (mark,) = metafunc.definition.iter_markers("golden")
    files = sorted(metafunc.config.getoption("golden").glob(f"{mark.args[0]}_*.npz"))
    metafunc.parametrize("golden", files, ids=[file.stem for file in files], indirect=True)


@pytest.fixture
def golden(request):
    with np.load(request.param) as file:
        return {name: file[name] if file[name].ndim else file[name].item() for name in file}


@pytest.fixture
def start(request, variant):
    """`with start(port, scene) as stepper`, on the GPU or the CPU as `variant` says."""

    def begin(port, scene):
        if variant != CPU:
            request.getfixturevalue("needs")(port, variant)
            request.getfixturevalue("gl_context")
        return running(port, scene, variant)

    return begin


def near(actual, expected, tolerance):
    assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def numbers(values):
    return tuple(np.ravel(values).tolist())


@pytest.mark.golden("instancing")
@pytest.mark.parametrize("variant", [CPU, on_gl("loop"), on_gl("instanced")])
def test_instancing(golden, start):
    def records(state):
        return pack(instancing.DROP, state).view(np.float32).reshape(-1, 9)

    params = instancing.Params(golden["dt"], width=float(golden["width"]), height=float(golden["height"]))
    drops = instancing.new_drops(golden["add_position"], golden["add_mass"])
    with start("instancing", Scene(params, drops | {"tick": ticks()})) as port:
        assert_array_equal(records(port.read()), golden["drops_0"])
        assert_allclose(records(stepped(port, 1)), golden["drops_1"], rtol=1e-5)
        assert_allclose(records(stepped(port, golden["n_steps"] - 1)), golden["drops_n"], rtol=1e-5)


@pytest.mark.golden("instancing")
def test_instancing_corners(golden, gl_context):
    """The stock vertex shader's gl_Position, captured from the port's own draw call."""
    from OpenGL import GL

    from glports.ports.support.readback import read_buffer

    params = instancing.Params(width=float(golden["width"]), height=float(golden["height"]))
    last = golden["drops_n"]
    drops = instancing.new_drops(last[:, :2], size=last[:, 8]) | {"tick": ticks()}
    with running("instancing", Scene(params, drops)) as port:
        camera = Camera(View(), (int(golden["width"]), int(golden["height"])))
        near(port.projection(camera), golden["projection"], 1e-7)
        GL.glTransformFeedbackVaryings(port.renderer.program, 1, ["gl_Position"], GL.GL_INTERLEAVED_ATTRIBS)
        GL.glLinkProgram(port.renderer.program)
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer := GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_TRANSFORM_FEEDBACK_BUFFER, len(last) * 6 * 16, None, GL.GL_STREAM_READ)
        port.draw(camera)
        GL.glBeginTransformFeedback(GL.GL_TRIANGLES)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, len(last))
        GL.glEndTransformFeedback()
        triangles = read_buffer(buffer, np.dtype(("f4", (6, 4))), len(last))
    assert_allclose(triangles[:, :3], golden["clip_n"][:, :3], rtol=1e-5, atol=1e-5)
    second = triangles[:, 3:].sum(axis=1)  # a driver may start it at any corner
    assert_allclose(second, golden["clip_n"][:, 1:].sum(axis=1), rtol=1e-5, atol=3e-5)


@pytest.mark.golden("boids")
@pytest.mark.parametrize("variant", [CPU, on_gl("batched")])
def test_boids(golden, start):
    weights = (golden[f"w_{rule}"] for rule in ("separation", "alignment", "goal", "cohesion"))
    params = boids.Params(golden["dt"], *weights, golden["separation_dist_sq"], goal_swing=(0.0, 0.0, 0.0))
    with start("boids", boids.flock_of(params, golden["pos_0"], golden["vel_0"], View())) as port:
        states = []
        for goal in golden["goals"]:
            port.params = params._replace(goal=numbers(goal))
            states.append(stepped(port, 1))
    for state, suffix, tolerance in ((states[0], "1", 2e-5), (states[-1], "n", 1e-3)):
        near(state["position"], golden[f"pos_{suffix}"], tolerance)
        near(state["velocity"], golden[f"vel_{suffix}"], tolerance)


def springs(golden, prefix, columns):
    params = mass_spring.Params(
        dt=golden["t"],
        stiffness=golden["k"],
        damping=golden["c"],
        rest_length=golden["rest_length"],
        gravity=numbers(golden["gravity"]),
    )
    position, velocity, links = (golden[prefix + name] for name in ("pos_0", "vel_0", "connections"))
    return mass_spring.sheet(params, columns, links, position[:, :3], velocity, position[:, 3])


@pytest.mark.golden("mass_spring")
@pytest.mark.parametrize("variant", [CPU, on_gl("feedback")])
def test_mass_spring(golden, start):
    with start("mass_spring", springs(golden, "", golden["nx"])) as port:
        for steps, suffix, tolerance in ((1, "1", 1e-5), (golden["n_steps"] - 1, "n", 2e-4)):
            state = stepped(port, steps)
            near(np.column_stack([state["position"], state["mass"]]), golden[f"pos_{suffix}"], tolerance)
            near(state["velocity"], golden[f"vel_{suffix}"], tolerance)
    with start("mass_spring", springs(golden, "edge_", 1)) as port:
        state = stepped(port, 1)
        near(state["position"], golden["edge_pos_1"][:, :3], 1e-5)
        near(state["velocity"], golden["edge_vel_1"], 1e-4)


FIELDS = {"pos": "position", "vel": "velocity", "acc": "acceleration", "col": "colour", "time": "time"}


def updaters_of(golden):
    return {
        "euler": effects.Euler(numbers(golden["gravity"]), scales_twice=True),
        "drift": effects.Euler(),
        "floor": effects.Floor(golden["floor_y"], golden["bounce"], traps=True),
        "attractor": effects.Attractors([numbers(point) for point in golden["attractors"]]),
        "basic_color": effects.ColourByAge(),
        "pos_color": effects.ColourByPosition(numbers(golden["min_pos"]), numbers(golden["max_pos"])),
        "vel_color": effects.ColourByVelocity(numbers(golden["min_vel"]), numbers(golden["max_vel"])),
        "time": effects.Ageing(skips_moved=True),
    }


CHAINS = {
    "tunnel": ("time", "basic_color", "drift"),
    "attractors": ("time", "vel_color", "attractor", "drift"),
    "fountain": ("time", "basic_color", "euler", "floor"),
}


def system_of(golden, monkeypatch, chain=(), emitters=()):
    effect = effects.Effect(emitters, [updaters_of(golden)[name] for name in chain])
    monkeypatch.setitem(particles.EFFECTS, "golden", lambda *_: effect)
    names = FIELDS | {"start_col": "start_colour", "end_col": "end_colour"}
    state = particles.empty_state(0) | {ours: golden[f"{theirs}_0"] for theirs, ours in names.items()}
    state["id"] = np.arange(count := len(state["position"]), dtype=np.uint32)
    return Scene(particles.Params(golden["dt"]), state, {"capacity": np.array(count + 1)}, name="golden")


def near_all(state, golden, pattern, tolerance):
    shared = [name for name in FIELDS if pattern.format(name) in golden]
    assert shared
    for name in shared:
        near(state[FIELDS[name]], golden[pattern.format(name)], tolerance)


@pytest.mark.golden("particles")
@pytest.mark.parametrize(
    "name", ["euler", "floor", "attractor", "basic_color", "pos_color", "vel_color", "time"]
)
def test_particle_updater_alone(golden, name, monkeypatch):
    system = simulator.Simulator(system_of(golden, monkeypatch))
    system.apply([updaters_of(golden)[name]])
    near_all(system.read(), golden, f"only_{name}_{{}}", 1e-5)


@pytest.mark.golden("particles")
@pytest.mark.parametrize("variant", [CPU, on_gl("subdata")])
@pytest.mark.parametrize("effect", CHAINS)
def test_particle_effect(golden, effect, start, monkeypatch):
    with start("particles", system_of(golden, monkeypatch, CHAINS[effect])) as port:
        states = [stepped(port, 1) for _ in range(golden["n_steps"])]
    assert [len(state["id"]) for state in states] == golden["alive"].tolist()
    near_all(states[0], golden, f"{effect}_{{}}_1", 1e-5)
    near_all(states[-1], golden, f"{effect}_{{}}_n", 1e-4)


@pytest.mark.golden("particles")
@pytest.mark.parametrize("variant", [CPU, on_gl("subdata")])
def test_particle_emitter(golden, start, monkeypatch):
    first, last, velocity = (
        numbers(golden[f"emit_{name}"]) for name in ("start_col", "end_col", "start_vel")
    )
    generators = (
        effects.BoxPosition(numbers(golden["emit_start_pos"])),
        effects.Colours(first, first, last, last),
        effects.BoxVelocity(velocity[:3], velocity[:3]),
        effects.Life(golden["emit_life"], golden["emit_life"]),
    )
    scene = system_of(
        golden,
        monkeypatch,
        CHAINS["fountain"],
        [effects.Emitter(golden["emit_rate"], generators, drops_fraction=True)],
    )
    scene = replace(
        scene, state=particles.empty_state(0), fixed={"capacity": np.array(golden["emit_capacity"])}
    )
    with start("particles", scene) as port:
        states = [stepped(port, 1) for _ in golden["emit_alive"]]
    assert [len(state["id"]) for state in states] == golden["emit_alive"].tolist()
    near_all(states[-1], golden, "emit_{}_n", 1e-4)


def cloth_from(params, shape, spacing, position, previous):
    scene = cloth.cloth_of(params, shape, spacing, position[:, :3], [0, shape[0] - 1], View())
    scene.state["previous"] = previous[:, :3].copy()
    return scene


@pytest.mark.golden("cloth")
@pytest.mark.parametrize("variant", [CPU, on_gl("feedback"), on_gl("compute")])
def test_cloth(golden, start):
    stretch, shear, bend = golden["ks"].tolist()
    params = cloth.Params(golden["dt"], stiffness=stretch, shear=shear / stretch, bend=bend / stretch)
    params = params._replace(
        dampers=numbers(-golden["kd"]), damping=-golden["damping"], gravity=numbers(golden["gravity"])
    )
    scene = cloth_from(
        params, (golden["nx"], golden["ny"]), golden["spacing"], golden["pos_0"], golden["prev_0"]
    )
    scene.state["mass"] = np.where(scene.state["pinned"], 1, golden["pos_0"][:, 3]).astype(np.float32)
    # Where a step's fall is only a few float32 steps, as in the demo, rounding builds up.
    creeps = np.abs(golden["gravity"]).max() * golden["dt"] ** 2 < 1e-5
    tolerances = (5e-7, 3e-3) if creeps else (1e-6, 1e-4)
    with start("cloth", scene) as port:
        for steps, suffix, tolerance in zip((1, golden["n_steps"] - 1), "1n", tolerances, strict=True):
            state = stepped(port, steps)
            near(state["position"], golden[f"pos_{suffix}"][:, :3], tolerance)
            near(state["previous"], golden[f"prev_{suffix}"][:, :3], tolerance)
    assert_array_equal(np.where(state["pinned"], 0, state["mass"]), golden["pos_n"][:, 3])


@pytest.mark.golden("ellipsoid")
@pytest.mark.parametrize("variant", [CPU, on_gl("feedback"), on_gl("compute")])
def test_ellipsoid(golden, start):
    """The data is of the collision alone, so the masses start at rest with no force on them."""
    still = cloth.Params(1.0, stiffness=0.0, gravity=(0.0, 0.0, 0.0), floor=-1e9, ellipsoid=True)
    scene = cloth_from(still, (len(golden["pos_0"]), 1), 1.0, golden["pos_0"], golden["pos_0"])
    with start(
        "cloth", replace(scene, fixed={**scene.fixed, "ellipsoid": golden["matrix"].astype(float)})
    ) as port:
        state = stepped(port, 1)
    near(state["position"], golden["pos_1"], 1e-5)
    stopped = (golden["prev_1"] != golden["prev_0"]).any(axis=1)
    near(state["previous"], np.where(stopped[:, None], golden["prev_1"], golden["pos_0"]), 1e-5)
