"""Linear blend skinning in float32, for `--cpu`. twin.py judges it, as it does the vertex shader."""

import numpy as np

from glports.cpu_reference.jit import kernel
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.skinning.scenes import Params, joints_at

f32 = np.float32  # a bare Python number would turn the arithmetic into float64
INPUTS = ("rest_position", "rest_normal", "influence_range", "influence_joint", "influence_weight")


@kernel
def skin(
    inputs: tuple[np.ndarray, ...], joints: np.ndarray, position: np.ndarray, normal: np.ndarray
) -> None:
    rest_position, rest_normal, influence_range, influence_joint, influence_weight = inputs
    m, cofactor = np.empty((3, 4), f32), np.empty((3, 3), f32)
    for i in range(len(position)):
        m[:] = 0
        for k in range(influence_range[i, 0], influence_range[i, 1]):
            for row in range(3):
                for column in range(4):
                    m[row, column] += influence_weight[k] * joints[influence_joint[k], row, column]

        p, n, squared = rest_position[i], rest_normal[i], f32(0)
        for row in range(3):
            position[i, row] = m[row, 0] * p[0] + m[row, 1] * p[1] + m[row, 2] * p[2] + m[row, 3]
            for column in range(3):
                r1, r2, c1, c2 = (row + 1) % 3, (row + 2) % 3, (column + 1) % 3, (column + 2) % 3
                cofactor[row, column] = m[r1, c1] * m[r2, c2] - m[r2, c1] * m[r1, c2]
            normal[i, row] = cofactor[row, 0] * n[0] + cofactor[row, 1] * n[1] + cofactor[row, 2] * n[2]
            squared += normal[i, row] * normal[i, row]

        determinant = m[0, 0] * cofactor[0, 0] + m[1, 0] * cofactor[1, 0] + m[2, 0] * cofactor[2, 0]
        length = -np.sqrt(squared) if determinant < 0 else np.sqrt(squared)
        for row in range(3):
            normal[i, row] = normal[i, row] / length if squared > 0 else f32(0)


class Simulator:
    def __init__(self, scene: Scene[Params]) -> None:
        self.params, self.rig = scene.params, scene.fixed
        self.state = {name: array.copy() for name, array in scene.state.items()}

    def step(self) -> None:
        joints = joints_at(self.rig, self.params, int(self.state["tick"]))
        skin(tuple(self.rig[name] for name in INPUTS), joints, self.state["position"], self.state["normal"])
        self.state["tick"] += 1

    def read(self) -> State:
        return {name: array.copy() for name, array in self.state.items()}
