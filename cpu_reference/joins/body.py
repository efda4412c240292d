"""A model made ready to be joined to another technique.

Models come in metres, centimetres and worse, and a flock, a cloth and an effect each have lengths of their
own. So the model is brought to them: it is one unit in size, stands on y = 0 at the origin, and faces +z.
"""

from typing import Annotated, Any, Protocol, TypeAlias

import numpy as np

from glports.cpu_reference.camera import Orbit, seen_from
from glports.cpu_reference.gltf.animation import duration, poses, world_matrices
from glports.cpu_reference.gltf.rig import SCHEMA, Rig
from glports.cpu_reference.joins.surface import shares_of_area
from glports.cpu_reference.parameters import About
from glports.cpu_reference.scene import Scene, View, require, require_schema, ticks
from glports.cpu_reference.skinning.framing import sphere_around, view_of
from glports.cpu_reference.skinning_compute import scenes as skinning

MOST_VERTICES = 1 << 20
MOMENTS = 12  # at which a clip is measured

# For each axis that a model may face along, the rows of the turn that takes it to +z.
TURNS = {
    "+z": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "-z": [(-1, 0, 0), (0, 1, 0), (0, 0, -1)],
    "+x": [(0, 0, -1), (0, 1, 0), (1, 0, 0)],
    "-x": [(0, 0, 1), (0, 1, 0), (-1, 0, 0)],
    "+y": [(-1, 0, 0), (0, 0, 1), (0, 1, 0)],
    "-y": [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
}
Facing: TypeAlias = Annotated[
    int,
    About(
        "the axis that the model faces along; glTF's is +z",
        0,
        len(TURNS) - 1,
        tuple(TURNS),
        label="Model faces",
        internal=True,
    ),
]

EXTRAS = ("ground", "shadow")  # which --plain turns off


class Staged(Protocol):
    """Parameters that have those two."""

    @property
    def ground(self) -> bool: ...
    @property
    def shadow(self) -> bool: ...


def timing(rig: Rig, time: float) -> skinning.Params:
    """What makes the skin pass give the pose at this time.

    The clip's end holds. The loop is left on for the sake of a shorter clip that is blended with it.
    """
    return skinning.Params(dt=0.0, time=min(float(time), duration(rig) * (1 - 1e-12)), loop=True)


def staged(display: skinning.Params, params: Staged) -> skinning.Params:
    return display._replace(ground=params.ground, shadow=params.shadow)


def joints_at(rig: Rig, time: float) -> np.ndarray:
    return poses(rig, np.array([timing(rig, time).time]), loop=True)[0][0]


def joints_at_rest(rig: Rig) -> np.ndarray:
    """As the model stands with no clip."""
    return world_matrices(rig, rig["node_trs"])[rig["joint_node"]] @ rig["inverse_bind"]


def posed(rig: Rig, joints: np.ndarray) -> np.ndarray:
    """The vertices under these joints, with no morphs. It is for measuring a model, not drawing it."""
    first, end = rig["influence_range"].astype(np.int64).T
    rest = np.column_stack([rig["rest_position"], np.ones(len(first))])
    points = np.zeros((len(first), 3))
    for rank in range((end - first).max()):
        vertices = np.flatnonzero(first + rank < end)
        influence = first[vertices] + rank
        moved = np.einsum("nij,nj->ni", joints[rig["influence_joint"][influence], :3], rest[vertices])
        points[vertices] += rig["influence_weight"][influence, None] * moved
    return points


def through_the_clip(rig: Rig) -> np.ndarray:
    """The vertices at even moments from the start to the end, as (moments, vertices, 3)."""
    return np.array([posed(rig, joints_at(rig, time)) for time in np.linspace(0, duration(rig), MOMENTS)])


def fitted(rig: Rig, facing: int = 0) -> Rig:
    """The rig at size 1, as a crowd of one for the skin pass."""
    count = len(rig["rest_position"])
    require(
        count <= MOST_VERTICES, f"the model has {count:,} vertices, and the limit here is {MOST_VERTICES:,}"
    )
    require(len(rig["triangles"]), "the model has no triangles, so there is no body to work with")
    turn = np.array(list(TURNS.values())[facing], float)
    points = through_the_clip(rig)[:, np.unique(rig["triangles"])] @ turn.T
    size = np.ptp(points, axis=1).max(axis=1).mean()
    require(size > 1e-6 * np.abs(points).max(), "the model has no size: its triangles all lie at one point")
    middle = (points[0].min(axis=0) + points[0].max(axis=0)) / 2
    fit = np.identity(4)
    fit[:3, :3] = turn / size
    fit[:3, 3] = -np.array([middle[0], points[..., 1].min(), middle[2]]) / size

    # The mesh's own numbers are brought near 1 too, by a power of two, which loses nothing. Otherwise the
    # joints' matrices would hold the whole scale, and a normal's length its fourth power.
    shift = -int(np.frexp(np.abs(rig["rest_position"]).max())[1])
    morph_delta = rig["morph_delta"].copy()
    morph_delta[:, 0] = np.ldexp(morph_delta[:, 0], shift)
    changes = {
        "node_matrix": np.where(
            rig["node_parent"][:, None, None] < 0, fit @ rig["node_matrix"], rig["node_matrix"]
        ),
        "inverse_bind": np.ldexp(rig["inverse_bind"], [-shift, -shift, -shift, 0]),
        "rest_position": np.ldexp(rig["rest_position"], shift),
        "morph_delta": morph_delta,
    }
    rig = {**rig, **changes}
    shares_of_area(through_the_clip(rig), rig["triangles"])  # which refuses a model that has no surface
    return skinning.scene_of(rig, skinning.Params()).fixed


def body_at(rig: Rig, time: float = 0.0) -> Scene[skinning.Params]:
    """The body alone, as a scene of skinning_compute whose next step gives the pose at this time."""
    state = {"position": rig["rest_position"], "normal": rig["rest_normal"], "tick": ticks()}
    return Scene(timing(rig, time), state, rig)


def framed(points: np.ndarray, orbit: Orbit) -> tuple[View, dict[str, np.ndarray]]:
    """A view of all these points, and the sphere that the ground and the shadow map go by."""
    centre, radius = sphere_around(points.reshape(-1, 3))
    return seen_from(view_of(centre, radius), orbit), {"sphere": np.array([*centre, 1.3 * radius])}


def settled(params: Any, *names: str) -> dict[str, np.ndarray]:
    """A record of the parameters that shape a scene, and that no step reads."""
    return {f"made_with_{name}": np.array(getattr(params, name), float) for name in names}


def validate(scene: Scene[Any], *settled_names: str) -> None:
    require_schema(scene.fixed, SCHEMA)
    skinning.validate(body_at(scene.fixed))
    for key, value in settled(scene.params, *settled_names).items():
        name = key.removeprefix("made_with_")
        require(
            np.array_equal(scene.fixed.get(key, ()), value),
            f"{name} is settled when the scene is made; start a new run with --set {name}=...",
        )
