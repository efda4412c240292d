"""The physics of the three spring ports, apart from their shaders, and their stability."""

import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import running, scene_of, twin_run

from glports.cpu_reference.cloth import scenes as cloth
from glports.cpu_reference.mass_spring import scenes as sheets
from glports.cpu_reference.mass_spring_volume import scenes as volume
from glports.cpu_reference.scene import Scene, View, ticks, whole_step
from glports.cpu_reference.springs.script import NO_SCRIPT
from glports.tools.check.cases import CPU

SPRINGS = ["mass_spring", "cloth", "mass_spring_volume"]
K, MASS, NOTHING = 20.0, 2.0, (0.0, 0.0, 0.0)


def chain(port, heights, dt, damping=0.0, gravity=0.0, pinned=True):
    """Masses one above the other, on springs of length 1. The last is the top one."""
    count, common = len(heights), {"stiffness": K, "damping": damping, "gravity": (0.0, -gravity, 0.0)}
    position = np.outer(heights, (0, 1, 0)).astype(np.float32)
    if port == "mass_spring":
        links = sheets.grid_links(1, count)
        links[-1] = -1 if pinned else links[-1]
        return sheets.sheet(sheets.Params(dt, rest_length=1.0, **common), 1, links, position, 0.0, MASS)
    if port == "cloth":
        params = cloth.Params(dt, bend=0.0, dampers=NOTHING, floor=-99.0, **common)
        scene = cloth.cloth_of(params, (1, count), 1.0, position, [count - 1] * pinned, View())
        scene.state["mass"] *= MASS
        return scene
    state = {"position": position, "velocity": 0 * position, "mass": np.full(count, MASS, np.float32)}
    state |= {"pinned": (np.arange(count) == count - 1) & pinned, "tick": ticks()}
    params = volume.Params(dt, damper=0.0, rest_length=1.0, floor=-99.0, **common)
    return Scene(params, state, {"shape": np.array([1, count, 1]), "script": NO_SCRIPT})


def velocity(state):
    return (
        state["velocity"]
        if "velocity" in state
        else (state["position"] - state["previous"]) / state["last_dt"]
    )


@pytest.mark.parametrize("port", SPRINGS)
def test_an_oscillators_period(port):
    dt = 0.005
    height = (
        np.array([state["position"][0, 1] for state in twin_run(port, chain(port, [-1.2, 0], dt), 520)]) + 1
    )
    rising = np.flatnonzero((height[:-1] < 0) & (height[1:] >= 0))
    first, second = rising - height[rising] / (height[rising + 1] - height[rising])
    assert (second - first) * dt == pytest.approx(2 * np.pi * (MASS / K) ** 0.5, rel=1e-3)


@pytest.mark.parametrize("port", SPRINGS)
def test_a_hanging_chain_stretches_by_the_weight_below_each_spring(port):
    last = twin_run(port, chain(port, [-3, -2, -1, 0], 0.05, damping=5.5, gravity=1.5), 300)[-1]
    np.testing.assert_allclose(
        np.diff(last["position"][:, 1]) - 1, MASS * 1.5 * np.arange(1, 4) / K, rtol=1e-3
    )


def loose(port, **values):
    """A crumpled body of unequal masses, touching nothing."""
    name = {"mass_spring": "tattered", "cloth": "rag", "mass_spring_volume": "lump"}[port]
    clear = {"ellipsoid": False, "sail": 0} if port == "cloth" else {}
    scene = scene_of(port, name, 36, gravity="0,0,0", dt=0.01, **clear, **values)
    if port == "mass_spring":
        return replace(scene, fixed={**scene.fixed, "links": sheets.grid_links(6, 6)})
    scene.state["pinned"][:] = False
    return replace(scene, params=scene.params._replace(floor=-99.0))


@pytest.mark.parametrize("port", SPRINGS)
def test_momentum_is_kept_without_outside_forces(port):
    states = twin_run(port, loose(port, damping=0), 30)
    np.testing.assert_allclose(
        *(state["mass"] @ velocity(state) for state in (states[0], states[-1])), atol=5e-3
    )


@pytest.mark.parametrize("port", SPRINGS)
def test_energy_falls_under_damping(port):
    def energy(state):
        stretch = np.diff(state["position"][:, 1]) - 1
        return (MASS * (velocity(state) ** 2).sum() + K * (stretch**2).sum()) / 2

    scene = chain(port, [-3.4, -1.8, -1.2, 0], 0.01, damping=1.5, pinned=False)
    energies = [energy(state) for state in twin_run(port, scene, 400)[1::40]]
    assert (np.diff(energies) < 0).all() and energies[-1] < energies[0] / 5


@pytest.mark.parametrize("count", [30, 1500])
@pytest.mark.parametrize("factor", [1, 4, 30, 1000])
@pytest.mark.parametrize(
    ("port", "name"), [*((port, None) for port in SPRINGS), ("cloth", "flag"), ("cloth", "original")]
)
def test_more_size_or_stiffness_never_explodes(port, name, factor, count):
    usual = scene_of(port, name, count)
    scene = scene_of(port, name, count, stiffness=factor * usual.params.stiffness)
    with running(port, scene, CPU) as simulator:
        for _ in range(max(100 // factor, 4)):
            whole_step(simulator)
        assert np.abs(simulator.read()["position"]).max() < 3 * np.abs(scene.state["position"]).max() + 5


@pytest.mark.parametrize("port", SPRINGS)
def test_an_unstable_step_is_refused_and_the_one_named_is_stable(port, glports):
    stiff = "--count 400 --set stiffness=20000"
    error = glports("run", port, "--cpu --set dt=0.1", stiff, code=2).err
    stable = re.search(r"dt=(\S+) is stable", error)[1]
    glports("run", port, f"--cpu --set dt={stable} --steps 2000 --save a.npz", stiff)
    assert np.abs(np.load("a.npz")["position"]).max() < 30


@pytest.mark.parametrize("port", SPRINGS)
def test_the_limit_is_not_far_below_where_it_really_explodes(port):
    scene = scene_of(port, count=400)
    limit = {"mass_spring": sheets, "cloth": cloth, "mass_spring_volume": volume}[port].limit_of(
        scene.params, 1.0
    )
    with running(port, replace(scene, params=scene.params._replace(dt=4 * limit)), CPU) as simulator:
        for _ in range(400):
            simulator.step()
        assert not np.abs(simulator.read()["position"]).max() < 30


def test_the_articles_own_step_is_past_the_limit(glports):
    glports("run mass_spring --cpu --steps 1 --set dt=0.07")
    glports("run mass_spring --cpu --steps 1 --set dt=0.1", code=2)


def test_the_jelly_bounces_and_keeps_its_shape():
    scene = scene_of("mass_spring_volume", count=512)
    with running("mass_spring_volume", scene, CPU) as simulator:
        heights = []
        for _ in range(900):
            whole_step(simulator)
            heights.append((position := simulator.read()["position"])[:, 1].mean())
    assert max(heights[np.argmin(heights[:70]) :]) > min(heights) + 0.3
    start = scene.state["position"]
    np.testing.assert_allclose(
        *(np.linalg.norm(each - each[0], axis=1) for each in (position, start)), atol=0.05
    )


@pytest.mark.parametrize("port", ["cloth", "mass_spring_volume"])
def test_an_edit_starts_from_what_the_gpu_has_now(port, gl_context):
    with running(port, scene_of(port, count=64)) as springs:
        for _ in range(20):
            springs.step()
        before = springs.read()
        springs.controls.pin(9)
        for _ in range(5):
            springs.step()
        assert (springs.read()["position"][9] == before["position"][9]).all()
        springs.controls.pin(9, False)
        springs.step()
        after = springs.read()
    assert (after["position"][9] != before["position"][9]).any() and (after["mass"] == before["mass"]).all()
