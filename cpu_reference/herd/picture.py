"""What ports/herd.py must draw: the judge of member.vert and field.frag. The rest is skinning_compute's."""

from collections.abc import Iterator

import numpy as np

from glports.cpu_reference.boids.picture import in_world
from glports.cpu_reference.boids.twin import axes_of
from glports.cpu_reference.bounded import Branch, Num, Vec, floor, helper, mix, num, vec3
from glports.cpu_reference.bounded.srgb import linear_colours
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import exact_bounds
from glports.cpu_reference.gltf.rig import completed
from glports.cpu_reference.herd.scenes import Params, scenery_of
from glports.cpu_reference.joins.twin import tangents_at
from glports.cpu_reference.pixels.canvas import Canvas
from glports.cpu_reference.pixels.stages import Fragments, Raster, each, transform
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning_compute import picture as skinning
from glports.cpu_reference.skinning_compute.inputs import Batch, Batches, Sun, ground_of, sun_of
from glports.cpu_reference.skinning_compute.material import WIDTH, materials
from glports.cpu_reference.skinning_compute.picture import Mesh, Vertex, daylight_of, paint_at

AT_ONCE = 200_000  # vertices, so that a large herd takes time and not memory


@helper
def posed(phases: np.ndarray, index: int, vertices: int, share: Num) -> Vec:
    return mix(vec3(phases[index]), vec3(phases[index + vertices]), share)


def member_vertex(
    i: int,
    branch: Branch,
    members: tuple[np.ndarray, np.ndarray, np.ndarray],
    phases: Mesh,
    drift: np.ndarray,
    view: np.ndarray,
    projection: np.ndarray,
) -> Vertex:
    vertices = len(phases.uv)
    member, n = divmod(i, vertices)
    places, velocities, strides = members
    last_phase = len(phases.position) // vertices - 1
    along = num(strides[member]) * last_phase
    phase = min(max(int(floor(along, branch).value), 0), last_phase - 1)
    index, share = phase * vertices + n, along - phase

    axes = axes_of(vec3(velocities[member]), branch)
    local = posed(phases.position, index, vertices, share) - strides[member] * vec3(drift)
    eye, w = transform(view, in_world(local, vec3(places[member]), axes, 1.0), 1.0)
    normal = in_world(posed(phases.normal, index, vertices, share), vec3(0.0), axes, 1.0)
    tangent = in_world(posed(phases.tangent, index, vertices, share), vec3(0.0), axes, 1.0)
    side = mix(num(phases.tangent[index, 3]), num(phases.tangent[index + vertices, 3]), share)
    uvs, colour = paint_at(n, phases)
    seen_normal, seen_tangent = transform(view, normal, 0.0)[0], transform(view, tangent, 0.0)[0]
    return transform(projection, eye, w), seen_normal, uvs, colour, eye, (seen_tangent, side)


def picture(scene: Scene[Params], camera: Camera, raster: Raster) -> Canvas:
    rig, state = completed(scene.fixed), scene.state
    count = len(rig["rest_position"])
    phases = Mesh(
        state["phases.position"],
        state["phases.normal"],
        np.concatenate([tangents_at(rig, time) for time in rig["phase_time"]]),
        exact_bounds(rig["rest_uv"]),
        linear_colours(rig["rest_colour"]),
        exact_bounds(rig["rest_second_uv"]),
    )
    batches = Batches(rig)
    by_part = materials(rig)

    def some_members(seen_by: Camera | Sun) -> Iterator[tuple[int, np.ndarray]]:
        """How many, and their vertices."""
        most = AT_ONCE // count + 1
        for first in range(0, len(state["stride"]), most):
            members = tuple(
                state[name][first : first + most].copy() for name in ("position", "velocity", "stride")
            )
            inputs = members, phases, rig["drift"], seen_by.view, seen_by.projection
            yield len(members[0]), each(member_vertex, len(members[0]) * count, WIDTH, *inputs)

    def indices(batch: Batch) -> np.ndarray:
        firsts = count * np.array(batch.members)[:, None, None]
        return firsts + rig["triangles"][batch.first : batch.first + batch.triangles]

    def casters() -> Iterator[Fragments]:
        of_map = raster._replace(width=sun.side, height=sun.side)
        for members, vertices in some_members(sun):
            for batch in batches.casting(members):
                yield skinning.cast(of_map, vertices, indices(batch), by_part[batch.part], batch)

    sun = sun_of(rig, camera, scene.params.shadow)
    day = daylight_of(sun, casters())
    canvas = Canvas(raster, (*scenery_of(scene.params)[1], 1.0))
    if scene.params.ground:
        field = skinning.ground_square(raster, camera, ground_of(rig))
        canvas.latest(field.shaded(skinning.ground_fragment, *scenery_of(scene.params), 0.2, day))
    for members, vertices in some_members(camera):
        for n in range(len(batches.parts)):
            batch = batches.batch(n, range(members), mirrored=False)
            shown = skinning.visible(raster, vertices, indices(batch), by_part[batch.part], batch)
            canvas.nearest(shown.shaded(skinning.fragment, by_part[batch.part], day))
    return canvas
