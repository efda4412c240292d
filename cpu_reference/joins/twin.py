"""A body's poses in bounded numbers, from the twin of skinning_compute."""

from collections.abc import Iterable, Sequence

import numpy as np

from glports.cpu_reference.expectation import BOUNDED, Expectation, sample_of
from glports.cpu_reference.gltf.rig import SCHEMA, Rig
from glports.cpu_reference.joins.body import body_at
from glports.cpu_reference.skinning_compute import twin as skinning
from glports.cpu_reference.skinning_compute.inputs import Crowd

AT_ONCE = 50_000  # vertices: few enough for the skinning twin to judge every one
MOST_JUDGED = 20_000  # vertices of each pose. More are sampled


def expect_vertices(rig: Rig, time: float, vertices: np.ndarray) -> Expectation:
    """A vertex is skinned without regard to any other, so some of them make a rig of their own."""
    by_vertex = (name for name, (_, *shape) in SCHEMA.items() if shape[:1] == ["vertices"] and name in rig)
    return skinning.expect(body_at({**rig, **{name: rig[name][vertices] for name in by_vertex}}, time))


def tangents_at(rig: Rig, time: float) -> np.ndarray:
    body = body_at(rig, time)
    return skinning.tangents_in(rig, Crowd(body).pose(body.params, 0))


def spanning(expected: Expectation, field: str) -> np.ndarray:
    """One row for each element, whose bound spans all of that element's outcomes."""
    rows = expected.bounded[field]
    spans = rows[np.unique(expected.element, return_index=True)[1]]
    reach = np.abs(rows["value"] - spans["value"][expected.element]) + rows["radius"]
    np.maximum.at(spans["radius"], expected.element, reach)
    return spans


def skinned(rig: Rig, times: Sequence[float], vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the normals of some vertices, each as BOUNDED (times, *vertices.shape, 3)."""
    wanted, places = np.unique(vertices, return_inverse=True)
    position, normal = np.empty((2, len(times), len(wanted), 3), BOUNDED)
    for n, time in enumerate(times):
        for first in range(0, len(wanted), AT_ONCE):
            some = slice(first, first + AT_ONCE)
            expected = expect_vertices(rig, time, wanted[some])
            position[n, some] = spanning(expected, "position")
            normal[n, some] = spanning(expected, "normal")
    places = places.reshape(vertices.shape)
    return position.take(places, axis=1), normal.take(places, axis=1)


def expect_poses(rig: Rig, times: Iterable[float]) -> Expectation:
    """What the buffer of ports/shared/poses.py must hold."""
    count = len(rig["rest_position"])
    sample = sample_of(count, MOST_JUDGED, 0)
    judged = np.arange(count) if isinstance(sample, int) else sample
    poses = [expect_vertices(rig, time, judged) for time in times]
    elements = np.concatenate([n * count + judged[pose.element] for n, pose in enumerate(poses)])
    fields = {name: np.concatenate([pose.bounded[name] for pose in poses]) for name in ("position", "normal")}
    return Expectation(elements, fields, out_of=len(poses) * count if len(judged) < count else None)
