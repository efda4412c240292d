"""A body's poses in float32, from the simulator of skinning_compute."""

from collections.abc import Sequence

import numpy as np

from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.joins.body import body_at, timing
from glports.cpu_reference.skinning_compute.simulator import Simulator


class Poses:
    """The body at a few times. `position` and `normal` are (times, vertices, 3)."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.simulator = Simulator(body_at(rig))
        self.times: Sequence[float] = ()

    def skin(self, times: Sequence[float]) -> None:
        if times == self.times:
            return
        self.times = times
        states = []
        for time in times:
            self.simulator.params = timing(self.rig, time)
            self.simulator.step()
            states.append(self.simulator.read())
        self.position = np.array([state["position"] for state in states])
        self.normal = np.array([state["normal"] for state in states])
