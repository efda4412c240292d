"""The colliders in bounded numbers: the judge of shaders/colliders/colliders.glsl and of simulator.py.

The names are the shader's. Where its result is continuous across an `if`, one bound spans both arms. That
matters here, because whatever rests on a collider sits within rounding of such an `if` in every step.
"""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
    distance,
    dot,
    floor,
    helper,
    length,
    less,
    maximum,
    minimum,
    mix,
    num,
    sqrt,
    total,
    unit,
    vec,
    vec3,
    vector_sum,
)
from glports.cpu_reference.bounded.allowances import NORMALIZE_ULPS, TINY, ULP
from glports.cpu_reference.bounded.branches import MOST_UNDECIDED, UNDECIDED
from glports.cpu_reference.bounded.numbers import between, high, is_zero, low, rounded
from glports.cpu_reference.colliders.inputs import PLANE, ROUNDED_BOX, SOLID, World
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.scene import require

AXES = np.array([(0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)], float)
FINEST = 1 / 256
MOST_STRIDES = 32
MOST_LEGS = 3
WIDEST = 0.02  # of a bound on a position that is still worth judging by


@helper
def no_longer_than(v: Vec, most: Num) -> Vec:
    """The nearest point of a ball. It strays no further than the vector and the ball's radius do together,
    which holds for a vector too short for its direction to be known."""
    if high(length(v)) <= low(most):
        return v
    size = math.sqrt(v.x.value**2 + v.y.value**2 + v.z.value**2)
    scale = most.value / size if size > most.value else 1.0
    inherited = math.sqrt(v.x.radius**2 + v.y.radius**2 + v.z.radius**2)
    if size - inherited > high(most):  # a vector that is certainly shortened has its error shortened too
        inherited *= high(most) / (size - inherited)
    # The four cover dot(v, v) and the last product.
    radius = inherited + most.radius + (NORMALIZE_ULPS + 4) * ULP * high(most) + TINY
    return Vec(Num(scale * v.x.value, radius), Num(scale * v.y.value, radius), Num(scale * v.z.value, radius))


@helper
def times(columns: np.ndarray, v: Vec) -> Vec:
    return total(vector_sum() + v.x * vec3(columns[0]) + v.y * vec3(columns[1]) + v.z * vec3(columns[2]))


@helper
def share_of_length(a: Num, b: Num, c: Num) -> Num:
    """normalize(vec3(a, b, c)).x, where none is below zero. It rises with a and falls with the others, so its
    ends are found directly. Over a box's face it is then exact, however close the point is."""
    if is_zero(a):
        return a
    least, greatest = max(low(a), TINY), max(high(a), TINY)
    lowest = least / math.sqrt(least**2 + high(b) ** 2 + high(c) ** 2)
    highest = greatest / math.sqrt(greatest**2 + max(low(b), 0.0) ** 2 + max(low(c), 0.0) ** 2)
    return rounded(between(lowest, highest), NORMALIZE_ULPS + 3)  # the three cover dot(v, v)


@helper
def towards(normal: Num, point: Num, branch: Branch) -> Num:
    """One component of a normal, turned to the side that the point is on."""
    if low(point) < 0.0 < high(point) and low(normal) <= 0.0:  # it may be zero, so one bound spans both
        return Num(0.0, high(normal))
    return -normal if less(point, 0.0, branch) else normal


@helper
def of_rounded_box(collider: np.void, point: Vec, wanted_within: float, branch: Branch) -> tuple[Num, Vec]:
    beyond = abs(point) - vec3(collider["half_size"])
    greatest = maximum(beyond.x, maximum(beyond.y, beyond.z))
    outside = maximum(beyond, 0.0)
    gap = length(outside) + minimum(greatest, 0.0) - collider["radius"]
    if low(gap) >= wanted_within:
        return gap, vec3(0.0)
    if less(0.0, greatest, branch):
        x, y, z = outside.x, outside.y, outside.z
        normal = Vec(share_of_length(x, y, z), share_of_length(y, z, x), share_of_length(z, x, y))
    elif not less(beyond.y, maximum(beyond.x, beyond.z), branch):
        normal = vec(0.0, 1.0, 0.0)
    elif not less(beyond.x, beyond.z, branch):
        normal = vec(1.0, 0.0, 0.0)
    else:
        normal = vec(0.0, 0.0, 1.0)
    x = towards(normal.x, point.x, branch)
    y = towards(normal.y, point.y, branch)
    return gap, Vec(x, y, towards(normal.z, point.z, branch))


@helper
def cell_along(place: Num, cells: int, branch: Branch) -> int:
    return min(max(int(floor(clamp(place, 0.0, cells - 0.5), branch).value), 0), cells - 1)


@helper
def on_square(a: Num, b: Num, c: Num, d: Num, across: Num, up: Num) -> Num:
    return mix(mix(a, c, up), mix(b, d, up), across)


@helper
def twist_of(a: float, b: float, c: float, d: float) -> float:
    """How much the slope along one side of a square changes along the other."""
    return abs((np.float64(d) - c) - (np.float64(b) - a))


@helper
def of_solid(collider: np.void, samples: np.ndarray, point: Vec, branch: Branch) -> tuple[Num, Vec]:
    half_size, cells = vec3(collider["half_size"]), collider["cells"]
    within = clamp(point, -half_size, half_size)
    place = (within + half_size) / collider["cell_size"]
    x = cell_along(place.x, cells[0], branch)
    y = cell_along(place.y, cells[1], branch)
    z = cell_along(place.z, cells[2], branch)
    # Each blend uses the same `t` at both its ends, so its error is kept apart, and added by the slope.
    shares = place - vec(x, y, z)
    t = Vec(Num(shares.x.value, TINY), Num(shares.y.value, TINY), Num(shares.z.value, TINY))
    strays = shares.x.radius + shares.y.radius + shares.z.radius
    row = cells[0] + 1
    layer = row * (cells[1] + 1)
    near = collider["first_sample"] + z * layer + y * row + x
    far = near + layer
    n0, n1, n2, n3 = samples[near], samples[near + 1], samples[near + row], samples[near + row + 1]
    f0, f1, f2, f3 = samples[far], samples[far + 1], samples[far + row], samples[far + row + 1]
    a, b, c, d = mix(n0, f0, t.z), mix(n1, f1, t.z), mix(n2, f2, t.z), mix(n3, f3, t.z)
    slope = max(n0, n1, n2, n3, f0, f1, f2, f3) - min(n0, n1, n2, n3, f0, f1, f2, f3)
    twist = max(
        twist_of(n0, n1, n2, n3), twist_of(f0, f1, f2, f3), twist_of(n0, n1, f0, f1),
        twist_of(n2, n3, f2, f3), twist_of(n0, n2, f0, f2), twist_of(n1, n3, f1, f3),
    )  # fmt: skip
    gap = on_square(a, b, c, d, t.x, t.y) + Num(0.0, slope * strays)
    rise = on_square(num(f0) - n0, num(f1) - n1, num(f2) - n2, num(f3) - n3, t.x, t.y)
    gradient = Vec(mix(b, d, t.y) - mix(a, c, t.y), mix(c, d, t.x) - mix(a, b, t.x), rise)
    normal = unit(gradient + Num(0.0, twist * strays))
    beyond = abs(point) - half_size
    if high(maximum(beyond.x, maximum(beyond.y, beyond.z))) <= 0.0:
        return gap, normal
    way = point - within
    return sqrt(dot(way, way) + gap * gap), unit(way + gap * normal)


@helper
def surface_of(world: World, k: int, point: Vec, wanted_within: float, branch: Branch) -> tuple[Num, Vec]:
    """The normal is left out, with its undecided comparisons, where the gap is `wanted_within` or more."""
    collider = world.colliders[k]
    axes = collider["axes"]
    way = point - vec3(collider["centre"])
    own = Vec(dot(way, vec3(axes[0])), dot(way, vec3(axes[1])), dot(way, vec3(axes[2])))
    if collider["kind"] == ROUNDED_BOX:
        gap, normal = of_rounded_box(collider, own, wanted_within, branch)
    elif collider["kind"] == PLANE:
        gap, normal = own.z, vec(0.0, 0.0, 1.0)
    else:
        gap, normal = of_solid(collider, world.samples, own, branch)
    return gap, times(axes, normal)


@helper
def travel_of(world: World, k: int, point: Vec) -> Vec:
    collider = world.colliders[k]
    return vec3(collider["shift"]) + times(collider["turn"], point - vec3(collider["centre"]))


@helper
def skin_of(world: World, k: int, point: Vec) -> Num:
    return 2e-4 + 5e-6 * (length(point) + distance(point, vec3(world.colliders[k]["centre"])))


@helper
def is_clear(world: World, end: Vec, leeway: float, left: float, branch: Branch) -> bool:
    for k in range(len(world.colliders)):
        gap, _ = surface_of(world, k, end + left * travel_of(world, k, end), -math.inf, branch)
        if less(gap + leeway, 0.25 * skin_of(world, k, end), branch):
            return False
    return True


@helper
def push_out(
    world: World,
    start: Vec,
    way: Vec,
    leeway: float,
    share: float,
    left: float,
    margin: Num,
    friction: float,
    is_for_normals: bool,
    branch: Branch,
) -> tuple[Vec, Vec]:
    """The way, and the sum of the normals. Only that sum jumps, so only for its sake are both arms tried."""
    normals = vec3(0.0)
    for k in range(len(world.colliders)):
        end = start + way
        travel = travel_of(world, k, end)
        wanted = margin + skin_of(world, k, end) - leeway
        gap, normal = surface_of(world, k, end + left * travel, high(wanted), branch)
        if less(gap, wanted, branch) if is_for_normals else low(gap) < high(wanted):
            depth = maximum(wanted - gap, 0.0)
            slip = way - share * travel
            way += depth * normal - no_longer_than(slip - dot(slip, normal) * normal, friction * depth)
            normals += normal
    return way, normals


@helper
def escape_from(world: World, end: Vec, normals: Vec, leeway: float, left: float, branch: Branch) -> Vec:
    for doublings in range(20):
        for n in range(1 + len(AXES)):
            aside = 2.0**doublings * num(1e-3) * (vec3(AXES[n - 1]) if n else normals)
            if is_clear(world, end + aside, leeway, left, branch):
                return aside
    return vec3(0.0)


@helper
def slide(
    world: World,
    start: Vec,
    way: Vec,
    leeway: float,
    share: float,
    left: float,
    margin: Num,
    friction: float,
    branch: Branch,
) -> tuple[Vec, Vec]:
    """Where the move ends, and its way."""
    way, _ = push_out(world, start, way, leeway, share, left, margin, friction, False, branch)
    if is_clear(world, start + way, leeway, left, branch):
        return start + way, way
    way, normals = push_out(world, start, way, leeway, share, left, num(0.0), 0.0, True, branch)
    if is_clear(world, start + way, leeway, left, branch):
        return start + way, way
    return start + way + escape_from(world, start + way, normals, leeway, left, branch), way


@helper
def free_share(world: World, k: int, start: Vec, way: Vec, branch: Branch) -> tuple[float, bool]:
    collider = world.colliders[k]
    skin = skin_of(world, k, start)
    share = 0.0
    for _ in range(MOST_STRIDES):
        gap, normal = surface_of(world, k, start + share * way, 1.001 * high(length(way) + skin), branch)
        gap, stride = maximum(gap - skin, 0.0), 1.0
        while less(gap, -stride * dot(way, normal), branch):
            stride /= 2
            if stride < FINEST:
                return share, True
        reach = gap + 0.5 * num(collider["cell_size"])
        while collider["kind"] == SOLID and less(reach, stride * length(way), branch):
            stride /= 2
        share = float(np.float32(share + stride))
        if share >= 1.0:
            break
    return share, False


@helper
def fly(
    world: World, position: Vec, velocity: Vec, way: Vec, bounce: float, rate: Num, branch: Branch
) -> tuple[Vec, Vec, Num]:
    """The position, the velocity, and whether they are `in_doubt`."""
    given = position + way
    left = num(1.0)
    for leg in range(1, MOST_LEGS + 1):
        share, first, has_hit = 1.0, 0, False
        for k in range(len(world.colliders)):
            carried = left * travel_of(world, k, position)
            free, would_hit = free_share(world, k, position + carried, way - carried, branch)
            if free < share:
                share, first, has_hit = free, k, would_hit
        if share == 1.0:
            break
        travel = travel_of(world, first, position)
        position += share * way
        left *= 1.0 - num(share)
        way *= 1.0 - num(share)
        if has_hit:
            _, normal = surface_of(world, first, position + left * travel, math.inf, branch)
            turned = (1.0 + num(bounce)) * dot(way - left * travel, normal)
            way += (skin_of(world, first, position) - turned) * normal
            velocity -= (1.0 + num(bounce)) * minimum(dot(velocity - rate * travel, normal), 0.0) * normal
        if leg == MOST_LEGS:
            way = left * travel
    position, _ = slide(world, position, way, 0.0, 1.0, 0.0, num(0.0), 0.0, branch)
    return position, velocity, in_doubt(position, given, branch)


@helper
def in_doubt(end: Vec, given: Vec, branch: Branch) -> Num:
    """1 if the twin cannot say where a move ends, which would have been `given` with no colliders.

    Each bounce off a curve magnifies the error of the one before, and the middle of a solid has no normal.
    A bound of centimetres would pass nearly anything, so the element is better left out, in plain sight.
    """
    inherited = length(given).radius
    if branch[UNDECIDED] > MOST_UNDECIDED:
        branch[UNDECIDED] = 0  # so that no more of its paths are tried
        return num(1.0)
    return num(inherited < math.inf and length(end).radius > WIDEST + 100 * inherited)


def without_those_in_doubt(expected: Expectation, count: int) -> Expectation:
    """It has a field `in_doubt`, which is taken out. A check that leaves any out says that it sampled."""
    fields = dict(expected.bounded)
    kept = ~np.isin(expected.element, expected.element[fields.pop("in_doubt")["value"][:, 0] == 1])
    if kept.all():
        return replace(expected, bounded=fields)
    require(kept.any(), "the twin cannot judge this step: rounding leaves in doubt what every element hits")
    return Expectation(
        expected.element[kept], {name: rows[kept] for name, rows in fields.items()}, expected.exact, count
    )
