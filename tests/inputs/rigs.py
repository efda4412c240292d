"""Small rigs whose poses can be worked out by hand."""

import numpy as np

from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.animation import world_matrices


def chain(places, channels=(), morphs=(), target_weights=()):
    """Joints at these places, each the child of the one before, with one vertex on each."""
    count = len(places)
    nodes = rigs.nodes_at_rest(range(-1, count - 1))
    nodes["node_trs"][:, 0, :3] = np.diff(places, axis=0, prepend=0)
    part = rigs.Part(
        position=np.array(places, float),
        normal=np.tile((0.0, 0.0, 1.0), (count, 1)),
        uv=np.zeros((count, 2)),
        triangles=np.empty((0, 3), int),
        joints=np.arange(count)[:, None],
        weights=np.ones((count, 1)),
        morphs=morphs,
    )
    binds = np.linalg.inv(world_matrices(nodes, nodes["node_trs"]))
    return rigs.assemble(nodes, [part], channels, rigs.every_node(nodes, binds), target_weights)


def sliding(places=((0, 0, 0),)):
    """Its root moves along x at a speed of 1, for 2 seconds."""
    ends = np.array([places[0], np.add(places[0], (2, 0, 0))], float)
    return chain(places, [rigs.Channel(0, "translation", np.array([0.0, 2.0]), ends)])
