"""A cape of state format 1, which was made of springs, as one of the present format.

Its model, its cut, its capsules, its time and each mass's position, velocity and pin carry over.
"""

from dataclasses import replace

import numpy as np

from glports.cpu_reference.cape.params import Params
from glports.cpu_reference.cloth_xpbd.scenes import cloth_of
from glports.cpu_reference.colliders.shapes import Capsule
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.statefile import Saved
from glports.cpu_reference.parameters import describe
from glports.cpu_reference.scene import State, require, require_schema
from glports.cpu_reference.springs.surfaces import mesh_of

# The cloth no longer stretches, so these have nothing left to act on. `rest_length` goes into the cut.
OF_SPRINGS = ("slack", "top_speed", "stiffness", "shear", "bend", "damper", "rest_length")
SCHEMA = {
    "position": ("f4", "masses", 3),
    "previous": ("f4", "masses", 3),
    "pinned": ("?", "masses"),
    "last_dt": ("f8",),
    "time": ("f8",),
    "tick": ("i8",),
    "shape": ("i8", 2),
    "spacing": ("f8", 2),
    "pin_corners": ("u4", "columns", 3),
    "pin_weights": ("f4", "columns", 3),
    "capsule_joint": ("i8", "capsules"),
    "capsule_ends": ("f8", "capsules", 2, 4),
    "capsule_radius": ("f8", "capsules"),
}
REPLACED = ("spacing", "script", "ellipsoid", "capsule_joint", "capsule_ends", "capsule_radius")


def migrated(saved: Saved) -> Saved:
    if saved.version > 1:
        return saved
    old = saved.state | saved.fixed
    require_schema(old, SCHEMA)
    columns, rows = old["shape"].tolist()
    is_whole = 0 < columns == len(old["pin_corners"]) and columns * rows == len(old["position"]) > 0
    require(is_whole, "the masses do not fill the grid")
    abouts = describe(Params())
    try:
        scale = max(float(saved.parameters.get("rest_length", 1.0)), 0.01)
        parameters = {
            name: np.clip(value, abouts[name].least, abouts[name].greatest).tolist()
            if name in abouts and isinstance(value, float | list)
            else value
            for name, value in saved.parameters.items()
            if name not in OF_SPRINGS
        }
    except (TypeError, ValueError) as error:
        raise CannotRun("a parameter is not a number") from error

    # A single row or column has no triangles, so it is doubled.
    row, column = np.indices((max(rows, 2), max(columns, 2)))
    masses = (np.minimum(row, rows - 1) * columns + np.minimum(column, columns - 1)).ravel()
    across, down = scale * old["spacing"]
    rest = np.column_stack([across * column.ravel(), -down * row.ravel(), np.zeros(row.size)])
    triangles = mesh_of(np.arange(row.size).reshape(row.shape))[1]
    state, cloth = cloth_of(rest, triangles, np.flatnonzero(old["pinned"][masses]))

    position = old["position"][masses]
    velocity = (position - old["previous"][masses]) / np.float32(old["last_dt"] or np.inf)
    state |= {"position": position, "velocity": velocity, "target": position.copy()}
    state |= {"time": old["time"], "tick": old["tick"]}
    fixed = {name: each for name, each in saved.fixed.items() if name not in REPLACED}
    fixed |= {name: old[name][masses[: row.shape[1]]] for name in ("pin_corners", "pin_weights")}
    fixed |= {"shape": np.array(row.shape[::-1], np.int64), **cloth, **bones_from(old)}
    return replace(saved, parameters=parameters, state=state, fixed=fixed)


def bones_from(old: State) -> State:
    """Each capsule, as a rounded box that has only a length."""
    capsules = [Capsule(start, end, 0.0).placed() for start, end in old["capsule_ends"][..., :3]]
    frames = [np.vstack([np.column_stack([each.axes, each.centre]), (0, 0, 0, 1)]) for each in capsules]
    return {
        "bone_joint": old["capsule_joint"],
        "bone_frame": np.array(frames).reshape(-1, 4, 4),
        "bone_half_size": np.array([each.half_size for each in capsules]).reshape(-1, 3),
        "bone_radius": old["capsule_radius"],
    }
