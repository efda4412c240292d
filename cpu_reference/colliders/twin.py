"""The colliders in bounded numbers: the judge of shaders/colliders/colliders.glsl and of simulator.py.

The names are the shader's. Where its result is continuous across an `if`, one bound spans both arms. That
matters here, because whatever rests on a collider sits within rounding of such an `if` in every step.
"""

import math

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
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

WAYS = np.array([(0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1), (0, -1, 0)], float)
FINEST = 1 / 256
MOST_STRIDES = 64
MOST_BOUNCES = 3
SKIN = 1e-4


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
def of_solid(collider: np.void, samples: np.ndarray, point: Vec, branch: Branch) -> tuple[Num, Vec]:
    half_size, cells = vec3(collider["half_size"]), collider["cells"]
    within = clamp(point, -half_size, half_size)
    place = (within + half_size) / collider["cell_size"]
    x = cell_along(place.x, cells[0], branch)
    y = cell_along(place.y, cells[1], branch)
    z = cell_along(place.z, cells[2], branch)
    t = place - vec(x, y, z)
    row = cells[0] + 1
    layer = row * (cells[1] + 1)
    near = collider["first_sample"] + z * layer + y * row + x
    far = near + layer
    n0, n1, n2, n3 = samples[near], samples[near + 1], samples[near + row], samples[near + row + 1]
    f0, f1, f2, f3 = samples[far], samples[far + 1], samples[far + row], samples[far + row + 1]
    a, b, c, d = mix(n0, f0, t.z), mix(n1, f1, t.z), mix(n2, f2, t.z), mix(n3, f3, t.z)
    gap = on_square(a, b, c, d, t.x, t.y)
    rise = on_square(num(f0) - n0, num(f1) - n1, num(f2) - n2, num(f3) - n3, t.x, t.y)
    normal = unit(Vec(mix(b, d, t.y) - mix(a, c, t.y), mix(c, d, t.x) - mix(a, b, t.x), rise))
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
def is_clear(world: World, point: Vec, least_gap: Num, left: Num, branch: Branch) -> bool:
    for k in range(len(world.colliders)):
        gap, _ = surface_of(world, k, point + left * travel_of(world, k, point), -math.inf, branch)
        if less(gap, least_gap, branch):
            return False
    return True


@helper
def escape_from(world: World, point: Vec, margin: Num, least_gap: Num, left: Num, branch: Branch) -> Vec:
    for doublings in range(20):
        for n in range(len(WAYS)):
            way = 2.0**doublings * margin * vec3(WAYS[n])
            if is_clear(world, point + way, least_gap, left, branch):
                return way
    return vec3(0.0)


@helper
def pushed_out(
    world: World,
    start: Vec,
    move: Vec,
    margin: Num,
    leeway: Num,
    friction: Num,
    share: Num,
    left: Num,
    branch: Branch,
) -> Vec:
    may_have_touched = False
    for k in range(len(world.colliders)):
        travel = travel_of(world, k, start + move)
        gap, normal = surface_of(world, k, start + move + left * travel, high(margin - leeway), branch)
        if low(gap) < high(margin - leeway):
            depth = maximum(margin - leeway - gap, 0.0)
            slip = move - share * travel
            move += depth * normal - no_longer_than(slip - dot(slip, normal) * normal, friction * depth)
            may_have_touched = True
    least_gap = 0.25 * margin - leeway
    if may_have_touched and not is_clear(world, start + move, least_gap, left, branch):
        move += escape_from(world, start + move, margin, least_gap, left, branch)
    return move


@helper
def free_share(world: World, k: int, start: Vec, move: Vec, skin: Num, branch: Branch) -> float:
    collider = world.colliders[k]
    share = 0.0
    for _ in range(MOST_STRIDES):
        gap, normal = surface_of(world, k, start + share * move, 1.001 * high(length(move) + skin), branch)
        gap, stride = maximum(gap - skin, 0.0), 1.0
        while less(gap, -stride * dot(move, normal), branch):
            stride /= 2
            if stride < FINEST:
                return share
        reach = gap + 0.5 * num(collider["cell_size"])
        while collider["kind"] == SOLID and less(reach, stride * length(move), branch):
            stride /= 2
        share = float(np.float32(share + stride))
        if share >= 1.0:
            break
    return share


@helper
def fly(
    world: World, position: Vec, velocity: Vec, move: Vec, bounce: float, rate: Num, branch: Branch
) -> tuple[Vec, Vec, Num]:
    """The last result is 1 if the others are of no use. Each bounce off a curve magnifies the error of the
    one before, so a few in one step can leave in doubt what a point hits, and where it ends."""
    skin = SKIN * (1.0 + length(position))
    given = length(move).radius
    left, none = num(1.0), num(0.0)
    for n in range(MOST_BOUNCES):
        share, hit = 1.0, -1
        for k in range(len(world.colliders)):
            carried = left * travel_of(world, k, position)
            free = free_share(world, k, position + carried, move - carried, skin, branch)
            if free < share:
                share, hit = free, k
        if hit < 0:
            break
        travel = travel_of(world, hit, position)
        position += share * move
        left *= 1.0 - num(share)
        move *= 1.0 - num(share)
        _, normal = surface_of(world, hit, position + left * travel, math.inf, branch)
        move += (skin - (1.0 + num(bounce)) * minimum(dot(move - left * travel, normal), 0.0)) * normal
        velocity -= (1.0 + num(bounce)) * minimum(dot(velocity - rate * travel, normal), 0.0) * normal
        if n == MOST_BOUNCES - 1:
            move = left * travel
    position += pushed_out(world, position, move, skin, none, none, none, none, branch)
    is_lost = given < math.inf and length(position).radius > 100 * (skin.value + given)
    if branch[UNDECIDED] > MOST_UNDECIDED:
        is_lost, branch[UNDECIDED] = True, 0  # so that no more of its paths are tried
    return position, velocity, num(is_lost)


def without_the_lost(expected: Expectation, is_lost: np.ndarray, count: int) -> Expectation:
    """`is_lost` is from `fly`, for each outcome. A check that leaves any element out says that it sampled."""
    kept = ~np.isin(expected.element, expected.element[is_lost["value"][:, 0] == 1])
    bounded = {name: rows[kept] for name, rows in expected.bounded.items()}
    return expected if kept.all() else Expectation(expected.element[kept], bounded, expected.exact, count)
