"""What ports/shared/billboards.py must draw over a picture: the judge of its shaders, and of the layer's."""

import math
from dataclasses import replace

import numpy as np

from glports.cpu_reference.bounded import (
    Branch,
    Num,
    Vec,
    clamp,
    cos,
    helper,
    inversesqrt,
    length,
    maximum,
    mix,
    num,
    sin,
    vec,
    vec3,
)
from glports.cpu_reference.bounded.allowances import BLEND_ULPS, HUGE, TINY, ULP
from glports.cpu_reference.bounded.numbers import between, high, low
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.compiling.jit import kernel
from glports.cpu_reference.expectation import BOUNDED
from glports.cpu_reference.gltf.rig import CLAMP
from glports.cpu_reference.particles.look import LOOKS, Look
from glports.cpu_reference.particles.twin import uniforms
from glports.cpu_reference.pixels.canvas import DEPTH, Canvas
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.stages import Fragments, each, ends, transform
from glports.cpu_reference.pixels.textures import texture
from glports.cpu_reference.pixels.triangles import strip, triangles
from glports.cpu_reference.scene import State

CORNERS = ((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5))
NOTHING = 100.0  # stands for the depth where nothing has been drawn, against which no particle fades
FADE_DEPTH, U, V, SURFACE, OWN_DEPTH = 4, 5, 6, 8, 9  # a fragment's columns. The first four are its colour


def corner(
    i: int,
    branch: Branch,
    fields: tuple[np.ndarray, ...],
    ids: np.ndarray,
    draws: np.ndarray,
    matrices: tuple[np.ndarray, np.ndarray],
    numbers: tuple[float, float, float, float],
    tiles: tuple[int, int],
    texels: tuple[int, int],
) -> tuple[tuple[Vec, Num], Vec, Num, Num, Num, Num]:
    n = i // 4
    x, y = CORNERS[i % 4]
    position, colour, time, size = fields
    view, projection = matrices
    pixels_per_unit, depth_slope, spin, softness = numbers
    eye, eye_w = transform(view, vec3(position[n]), 1.0)
    _, w = transform(projection, eye, eye_w)

    side = mix(size[n, 0], size[n, 1], time[n, 2])
    if size[n, 0] < 0:
        side = 2.0 * inversesqrt(0.1 * length(eye)) * w / pixels_per_unit
    seconds = num(time[n, 1]) - num(time[n, 0])
    angle = (math.pi if spin else 0.0) * num(2 * draws[n, 0] - 1) + spin * num(2 * draws[n, 1] - 1) * seconds
    c, s = side * cos(angle), side * sin(angle)
    place = transform(projection, eye + vec(c * x - s * y, s * x + c * y, 0.0), eye_w)

    alpha = clamp(colour[n, 3], 0.0, 1.0)
    columns, rows = tiles
    u = (ids[n] % columns + (0.5 + x * (1.0 - num(columns) / texels[0]))) / columns
    v = (ids[n] // columns % rows + (0.5 - y * (1.0 - num(rows) / texels[1]))) / rows
    fade_depth = softness * side * depth_slope / (w * w)
    return place, maximum(alpha * vec3(colour[n]), 0.0), alpha, fade_depth, u, v


@helper
def within_0_and_1(x: Num) -> Num:
    """GLSL's clamp(), for an `x` whose radius may be far more than 1."""
    return between(min(max(low(x), 0.0), 1.0), min(max(high(x), 0.0), 1.0))


def fragment(i: int, branch: Branch, inputs: np.ndarray, sprite: np.ndarray) -> tuple[Vec, Num]:
    texel, texel_alpha = texture(sprite, (CLAMP, CLAMP), num(inputs[i, U]), num(inputs[i, V]))
    gap = num(inputs[i, SURFACE]) - num(inputs[i, OWN_DEPTH])
    fade = within_0_and_1(gap / num(inputs[i, FADE_DEPTH]))
    return vec3(inputs[i]) * texel * fade, num(inputs[i, 3]) * texel_alpha * fade


@kernel
def blended(
    count: int, pixels: np.ndarray, least: np.ndarray, greatest: np.ndarray, hides: bool
) -> np.ndarray:
    """The least and the greatest that the layer may hold, after these fragments in turn. None is negative."""
    layer = np.zeros((2, count, 4))
    for i, pixel in enumerate(pixels):
        for k in range(4 if hides else 3):
            lower, upper = layer[0, pixel, k], layer[1, pixel, k]
            rounding = BLEND_ULPS * ULP * (upper + greatest[i, k]) + TINY
            if hides:  # more alpha leaves less of the colour beneath, but makes more alpha in all
                lower *= 1 - min(least[i, 3] if k == 3 else greatest[i, 3], 1)
                upper *= 1 - min(greatest[i, 3] if k == 3 else least[i, 3], 1)
            layer[0, pixel, k] = max(lower + least[i, k] - rounding, 0)
            layer[1, pixel, k] = upper + greatest[i, k] + rounding
    return layer


def bent(value: np.ndarray, knee: np.ndarray) -> np.ndarray:
    """It grows with both of its arguments."""
    room = 1 - knee
    return np.minimum(value, knee) + room * (1 - (1 + 2 * np.maximum(value - knee, 0) / room) ** -0.5)


def rolled_off(layer: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    """One end of the result's range, from that end of the layer's. Only the peak works the other way."""
    light, alpha = layer[:, :3], layer[:, 3:]
    knee = np.clip(alpha, 0.7, 0.999)
    peak = np.maximum(opposite[:, :3].max(axis=1, keepdims=True), knee)
    colour = np.minimum(0.6 * bent(light, knee) + 0.4 * light * bent(peak, knee) / peak, 1)
    return np.hstack([colour, alpha])


def far_to_near(state: State, camera: Camera) -> np.ndarray:
    """Rounding may order two close depths either way. So a port's own order is used, once that is judged."""
    if "order.id" in state:
        return state["id"].searchsorted(state["order.id"])
    towards_eye = camera.view[2, :3].astype(float)
    heights = (state["position"][:, :3] * towards_eye).sum(axis=1)
    return np.lexsort((state["id"], heights))


def fragments_of(canvas: Canvas, state: State, look: Look, camera: Camera) -> Fragments:
    order = far_to_near(state, camera)
    fields = tuple(state[name][order] for name in ("position", "colour", "time", "size"))
    ids = state["id"][order]
    sprite = look.texels
    depth_slope = -float(camera.projection[2, 3]) / 2
    numbers = camera.pixels_per_unit, depth_slope, look.spin, max(look.softness, 1e-6)
    particles = fields, ids.astype(np.int64), uniforms(state["seed"], ids, LOOKS)
    constants = (camera.view, camera.projection), numbers, look.tiles, sprite.shape[1::-1]
    vertices = each(corner, 4 * len(ids), 11, *particles, *constants)
    fragments = triangles(canvas.raster, vertices, strip(np.arange(len(vertices)).reshape(-1, 4)))

    depths = (each[fragments.pixel, DEPTH] for each in (canvas.least, canvas.greatest))
    near, far = (np.where(each < 1, each, NOTHING) for each in depths)
    surface = np.column_stack([(near + far) / 2, (far - near) / 2]).view(BOUNDED)
    inputs = np.hstack([fragments.values, surface, fragments.depth[:, None]])
    return replace(fragments, values=inputs).shaded(fragment, sprite)


def with_billboards(canvas: Canvas, state: State, look: Look, camera: Camera) -> Canvas:
    fragments = fragments_of(canvas, state, look, camera)
    hides = look.blend == "alpha"
    least, greatest = (np.clip(each, 0, (HUGE, HUGE, HUGE, 1)) for each in ends(fragments.values))
    least[~fragments.sure] = 0
    touched, pixels = np.unique(fragments.pixel, return_inverse=True)
    lower, upper = blended(len(touched), pixels, least, greatest, hides)
    sources = rolled_off(lower, upper) - FIXED, rolled_off(upper, lower) + FIXED

    # source + (1 - factor) * under is linear in all three, so it is extreme at a corner.
    unders = canvas.least[touched, :DEPTH], canvas.greatest[touched, :DEPTH]
    corners = []
    for source in sources:
        factors = [np.hstack([each[:, [3, 3, 3]], source[:, 3:]]) for each in sources] if hides else [source]
        corners += [source + (1 - factor) * under for factor in factors for under in unders]
    rounding = FIXED * (1 + np.abs(corners).max(axis=0))
    canvas.least[touched, :DEPTH] = np.min(corners, axis=0) - rounding
    canvas.greatest[touched, :DEPTH] = np.max(corners, axis=0) + rounding
    canvas.note(fragments)
    return canvas
