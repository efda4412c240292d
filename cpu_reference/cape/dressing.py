"""The cape as one more part of the model, so that it is drawn, lit and shaded with the rest."""

import numpy as np

from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.gltf.rig import Part, Rig, Texture

CRIMSON, GOLD = (200, 22, 38, 255), (255, 200, 60, 255)
TRIM = Texture(
    np.array([GOLD] * 2 + [CRIMSON] * 56 + [GOLD] * 6, np.uint8)[:, None], (rigs.CLAMP, rigs.CLAMP)
)


def dressed(fixed: Rig) -> Rig:
    """Its vertices come last, one for each mass. Wherever the skin pass puts them, the cloth moves them."""
    columns, rows = fixed["shape"]
    count = rows * columns
    triangles = fixed["cloth_triangles"]
    uv = np.column_stack([np.zeros(count), np.linspace(0, 1, rows).repeat(columns)])
    skin = np.full((count, 1), fixed["anchor"]), np.ones((count, 1))
    cape = rigs.mesh_arrays(
        [Part(np.zeros((count, 3)), np.ones((count, 3)), uv, triangles, *skin, texture=TRIM)]
    )

    body = rigs.completed(fixed)
    counted_in = {  # the arrays that hold places in other arrays
        "triangles": "rest_position",
        "vertex_source": "rest_position",
        "influence_range": "influence_joint",
        "part_range": "triangles",
        "part_texture": "texture_wrap",
    }
    for name, other in counted_in.items():
        cape[name] = cape[name] + len(body[other])
    texture = {f"texture_{len(body['texture_wrap'])}": cape.pop("texture_0")}
    joined = {
        name: np.concatenate([body[name], values.astype(body[name].dtype)]) for name, values in cape.items()
    }
    return {**body, **joined, **texture}
