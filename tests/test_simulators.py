"""The numba simulators, judged by the twins as the ports are. No OpenGL is needed."""

import subprocess
import sys
import tracemalloc

import pytest
from helpers import PORTS, case_of, running, scene_of, stepped

from glports.cpu_reference.boids_grid import simulator as grid_simulator
from glports.cpu_reference.particles import effects
from glports.cpu_reference.skinning import creature
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import CPU, cases_of, check_simulator
from glports.tools.check.lockstep import Result, lockstep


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


@pytest.mark.parametrize("port", sorted(set(PORTS) - {"sparks"}))  # whose births are placed by numpy
def test_a_step_allocates_nothing_for_each_element(port):
    """tracemalloc sees numpy's and numba's arrays. What is left is the step's few inputs, such as joints."""

    def sized(count):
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
