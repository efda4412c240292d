"""What is timed on the CPU: the simulators, their peers, and two yardsticks."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from glports.cpu_reference.cloth_xpbd.inputs import Clock
from glports.cpu_reference.compiling.jit import kernel
from glports.cpu_reference.compiling.threads import in_parallel
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.mass_spring.scenes import Params
from glports.tools.bench.timing import Side, Wrong, vetted
from glports.tools.bench.workloads import hold_still
from glports.tools.check.cases import Case
from glports.tools.check.lockstep import difference


def ready(name: str, stepper: Any, case: Case) -> Side:
    vetted(name, stepper, case)
    if (count := substeps_of(case)) == 1:
        return Side(name, hold_still(stepper, case).step)
    if not hasattr(stepper, "take_steps"):
        return Side(name, lambda: [stepper.step() for _ in range(count)])
    singly = case.entry.reference.simulator(case.at(stepper.read()))
    for _ in range(count):
        singly.step()
    stepper.take_steps(count)
    if wrong := difference(singly.read(), stepper.read()):
        raise Wrong(f"{name}, {case}: {count} steps at once are not the same as one by one: {wrong}")
    return Side(name, partial(stepper.take_steps, count))


def substeps_of(case: Case) -> int:
    if case.entry.name == "cloth_xpbd":
        return Clock(case.scene).substeps(case.scene.params)
    if case.entry.name != "mass_spring":
        return 1
    return pace_of(Params(**case.scene.params._asdict()), float(case.scene.state["mass"].min())).substeps


def simulator(case: Case, build: Callable[[Any], Any] | None = None) -> Side:
    return ready("the simulator", (build or case.entry.reference.simulator)(case.scene), case)


def peers(workload: str, case: Case) -> list[Side]:
    """Every form of it that Taichi and Warp have. The fastest is the one compared with."""
    if workload == "cloth":
        forms = import_module("glports.tools.bench.peer_cloth").FORMS
    else:
        taichi, warp = (import_module(f"glports.tools.bench.peer_{name}") for name in ("taichi", "warp"))
        forms = taichi.FORMS[workload] | warp.FORMS[workload]
    return [ready(name, build(case.scene), case) for name, build in forms.items()]


def memory_copy(size: int) -> Side:
    source, destination = np.ones((2, size), np.uint8)

    def copy(first: int, end: int) -> None:
        destination[first:end] = source[first:end]

    return Side("a memory copy", lambda: in_parallel(copy, size, 0.1))


@kernel
def plain_springs(
    old: np.ndarray, velocity: np.ndarray, mass: np.ndarray, links: np.ndarray, p: Params
) -> np.ndarray:
    new = np.empty_like(old)
    force = np.empty(3)
    for i in range(len(old)):
        free = False
        for k in range(3):
            force[k] = mass[i] * p.gravity[k] - p.damping * velocity[i, k]
        for j in links[i]:
            if j >= 0:
                free = True
                spring = (old[j, 0] - old[i, 0], old[j, 1] - old[i, 1], old[j, 2] - old[i, 2])
                span = np.sqrt(spring[0] ** 2 + spring[1] ** 2 + spring[2] ** 2)
                for k in range(3 * (span > 0)):
                    force[k] += p.stiffness * (span - p.rest_length) * (spring[k] / span)
        for k in range(3):
            gained = free * force[k] / mass[i] * p.dt
            new[i, k] = old[i, k] + min(max((velocity[i, k] + gained / 2) * p.dt, -25), 25)
            velocity[i, k] += gained
    return new


class PlainSprings:
    """The twin's loop in float64, with no bounds."""

    def __init__(self, case: Case) -> None:
        self.state = {
            name: values.astype(np.result_type(values, np.int64)) for name, values in case.scene.state.items()
        }
        self.links = case.scene.fixed["links"]
        params = Params(**case.scene.params._asdict())
        self.params = params._replace(dt=pace_of(params, self.state["mass"].min()).dt)

    def step(self) -> None:
        s = self.state
        s["position"] = plain_springs(s["position"], s["velocity"], s["mass"], self.links, self.params)
        s["tick"] += 1

    def read(self) -> dict[str, np.ndarray]:
        return self.state


def twin_and_plain(case: Case) -> list[Side]:
    return [
        Side("the twin", lambda: case.expect(case.scene.state)),
        ready("plain float64", PlainSprings(case), case),
    ]
