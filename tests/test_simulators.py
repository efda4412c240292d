"""The numba simulators, judged by the twins as the ports are. No OpenGL is needed."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import PORTS, case_of, running, scene_of, stepped

from glports.cpu_reference.boids_grid import simulator as grid_simulator
from glports.cpu_reference.compiling import threads
from glports.cpu_reference.mass_spring import simulator as sheet_simulator
from glports.cpu_reference.mass_spring import wavefront
from glports.cpu_reference.particles import effects, updaters
from glports.cpu_reference.scene import whole_step
from glports.cpu_reference.skinning import creature
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import CPU, cases_of, check_simulator
from glports.tools.check.lockstep import Result, difference, lockstep


@pytest.mark.parametrize(("port", "scene"), [(port, scene) for port in PORTS for scene in find(port).recipes])
def test_simulator_agrees_with_its_twin(port, scene):
    (case,) = cases_of(find(port), [CPU], Choice(scene=scene))
    assert check_simulator(case).result


@pytest.mark.parametrize("port", PORTS)
def test_ragged_ends(port):
    """Around every vector width and block size that a kernel might use."""
    for count in (1, 2, 7, 15, 17, 63, 64, 65, 257, 1031):
        assert check_simulator(case_of(port, CPU, count=count, steps=2)).result, count


@pytest.mark.parametrize(
    ("scene", "count"),
    [(scene, None) for scene in find("boids_grid").recipes]
    + [("even", n) for n in (1, 15, 31, 32, 33, 1031)],
)
def test_the_all_pairs_simulator(scene, count):
    """Only the benchmarks use it."""
    case = case_of("boids_grid", CPU, scene, count)
    simulator = grid_simulator.Simulator(case.scene, use_grid=False)
    result = Result(case.scene.state)
    assert len(list(lockstep(simulator, result, case.expect, 3))) >= 3
    assert result, result.failure


def test_the_sieve_loses_no_neighbour_where_its_bytes_wrap_round():
    scene = scene_of("boids_grid", "even", 600)
    reach = scene.params.view_radius
    corners = np.random.default_rng(0).integers(-3, 4, (300, 3)) * 256 / 12 * 1.001 * reach
    apart = 0.499 * reach * np.identity(3)[np.arange(300) % 3]
    scene = replace(
        scene, state=scene.state | {"position": np.vstack([corners - apart, corners + apart], dtype="f4")}
    )
    sieved, in_cells = (stepped(grid_simulator.Simulator(scene, grid), 1) for grid in (False, True))
    assert sieved["neighbours"].min() >= 1 and np.array_equal(sieved["neighbours"], in_cells["neighbours"])


@pytest.fixture
def with_threads(monkeypatch):
    """That many for any work, however little, and whatever the machine has."""
    monkeypatch.setattr(threads, "LEAST_WORK", 1e-9)
    return lambda count: monkeypatch.setattr("numba.get_num_threads", lambda: count)


@pytest.mark.parametrize("port", PORTS)
def test_threads_change_no_bit_of_the_result(port, with_threads):
    scene = scene_of(port, "burst") if port in ("particles", "particles_gpu") else scene_of(port)
    states = []
    for count in (1, 5):
        with_threads(count)
        states.append(stepped(find(port).reference.simulator(scene), 12))
    assert len(states[0]["position"]) and not difference(*states)


@pytest.mark.parametrize("scene", find("mass_spring").recipes)
@pytest.mark.parametrize(("steps", "count", "cached"), [(2, 1, 800), (8, 3, 800), (7, 2, 24)])
def test_steps_in_one_pass_are_the_same_as_one_by_one(scene, steps, count, cached, with_threads, monkeypatch):
    start = scene_of("mass_spring", scene, 10_000)
    singly = stepped(sheet_simulator.Simulator(start), steps)
    with_threads(count)
    monkeypatch.setattr(wavefront, "CACHED", cached)
    (simulator := sheet_simulator.Simulator(start)).take_steps(steps)
    assert not difference(singly, simulator.read())


def test_a_subclass_with_a_step_of_its_own_still_sees_every_substep():
    class Counting(sheet_simulator.Simulator):
        calls = 0

        def step(self):
            self.calls += 1
            super().step()

    whole_step(simulator := Counting(scene_of("mass_spring", interval=0.56)))
    assert simulator.calls == simulator.tick == 8


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.95, 1])
@pytest.mark.parametrize("ageing", [effects.Ageing(skips_moved=True), effects.Ageing()], ids=repr)
def test_deaths_leave_the_order_of_the_articles_loop(share, ageing, with_threads):
    with_threads(3)
    with running("particles", scene_of("particles", count=300), CPU) as system:
        system.emit(effects.Emitter(1e9, [effects.Life(1.0, 1.0)]))
        dt = np.float32(system.params.dt)
        system.living.time[np.random.default_rng(1).random(system.alive) < share, 0] = 0
        slots = [
            [number, life] for number, life in zip(system.living.id, system.living.time[:, 0], strict=True)
        ]
        system.apply([ageing, ageing])
    for _ in range(2):
        i = 0
        while i < len(slots):
            slots[i][1] -= dt
            if dies := slots[i][1] < 0:
                slots[i] = slots[-1]
                slots.pop()
            i += ageing.skips_moved or not dies
    assert [[*each] for each in zip(system.living.id, system.living.time[:, 0], strict=True)] == slots


def test_an_updater_of_ones_own_runs_in_its_place_among_the_stock_ones():
    class Brake:
        pass

    updaters.update.register(Brake, lambda u, living, dt: living.velocity.fill(0))
    with running("particles", scene_of("particles"), CPU) as system:
        stepped(system, 2)
        before = system.living.position.copy()
        system.apply(
            [effects.ColourByAge(), Brake(), updaters.ClearAcceleration(), effects.Euler((0.0, 0.0, 0.0))]
        )
        assert len(before) and np.array_equal(system.living.position, before)


@pytest.mark.parametrize("port", sorted(set(PORTS) - {"sparks"}))  # whose births are placed by numpy
def test_a_step_allocates_nothing_for_each_element(port):
    """tracemalloc sees numpy's and numba's arrays. What is left is the step's few inputs, such as joints."""

    def sized(count):
        if (
            port == "cape"
        ):  # which its light scene crushes, so that the list of pairs that touch keeps growing
            return scene_of(port, count=count, self_collision=False)
        if not port.startswith("skinning_"):  # whose count is of whole models
            return scene_of(port, count=count)
        recipe = find(port).reference.models.recipe(creature.octopus(count, 0))
        return recipe.build(recipe.params._replace(dual_quaternion=True), 1, 0)

    def peak(count):
        with running(port, sized(count), CPU) as simulator:
            stepped(simulator, 3)
            tracemalloc.start()
            simulator.step()
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return most, len(simulator.read()["position"])

    (small, few), (large, many) = (
        peak(2_000),
        peak(400_000 if "particles" in port else 60_000),
    )
    assert large - small < many - few


@pytest.mark.parametrize("corner", [(0.0, 0.0), (0.0,) * 5])
def test_a_generator_with_a_vector_of_the_wrong_length_is_refused(corner):
    emitter = effects.Emitter(600.0, [effects.BoxVelocity(corner, corner)])
    with running("particles", scene_of("particles"), CPU) as system, pytest.raises(ValueError, match="shape"):
        system.emit(emitter)


def test_cpu_flag_never_imports_opengl(tmp_path):
    program = (
        "import sys; sys.modules['OpenGL'] = sys.modules['glfw'] = None\n"
        "from glports.tools.cli import main\n"
        "sys.exit(main('run boids --cpu --count 9 --steps 2'.split()) + main('check boids --cpu'.split()))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("port", ["boids", "cloth", "particles_gpu", "skinning_compute"])
def test_a_port_that_simulates_on_the_gpu_shows_its_first_frame_without_numba(port, tmp_path, needs):
    needs(port)
    words = [
        "run",
        port,
        "--headless",
        "--count",
        "4",
        "--steps",
        "1",
        "--size",
        "32x32",
        "--screenshot",
        "a.png",
    ]
    code = (
        f"import sys; from glports.tools.cli import main; sys.exit(main({words}) or 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_the_commands_that_step_nothing_need_no_numba(tmp_path, driver):
    code = (
        "import sys; sys.modules['numba'] = None; from glports.tools.cli import main\n"
        "assert main(['list']) == main(['doctor']) == 0; main(['--help'])"
    )
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0 and "left out" not in ran.stderr and "particles_quads" in ran.stdout
