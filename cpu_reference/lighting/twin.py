"""The judge of brdf.glsl, daylight.glsl and tone_map.glsl, in shaders/lighting/.

A texture is only known to lie between its nearest texels, so a normal or a roughness may have a wide range.
Plain bounded arithmetic would lose a highlight's bound altogether. So what only rises is worked out at the
two ends of its range, and what cannot leave a range is `clamped` to it.
"""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import (
    Num,
    Vec,
    cross,
    dot,
    helper,
    length,
    mix,
    normalize,
    num,
    reflect,
    sqrt,
    unit,
    vec3,
)
from glports.cpu_reference.bounded.allowances import ULP
from glports.cpu_reference.bounded.numbers import between, high, low
from glports.cpu_reference.bounded.vectors import componentwise
from glports.cpu_reference.lighting.picture import Shadows, sunshine
from glports.cpu_reference.pixels.tables import Table, looked_up

DIELECTRIC_F0, LEAST_ROUGHNESS = 0.04, 0.06
F90, COMPRESSION, DESATURATION = 0.04, 0.76, 0.15
# Two vectors have been normalised, at 8.5 ulps each, and their dot product takes 3. Its square has twice
# that, and the products and sums around it take the rest.
COSINE_ERROR = 48 * ULP
ONE = 1 + COSINE_ERROR  # the most that a cosine can come to


class Surface(NamedTuple):
    """As in brdf.glsl."""

    normal: Vec
    base_colour: Vec
    occlusion: Num
    roughness: Num
    metallic: Num


class Daylight(NamedTuple):
    """The uniforms of daylight.glsl."""

    shadows: Shadows
    sunlight: np.ndarray
    sky: Table
    reflectance: Table
    to_world: np.ndarray
    viewer: np.ndarray


@componentwise
def clamped(x: Num, least: Num, greatest: Num) -> Num:
    """Like clamp(), but with no room to spare on the side where the range has been cut."""
    if not x.radius < math.inf:
        return between(least.value, greatest.value)
    return between(
        min(max(low(x), least.value), greatest.value), min(max(high(x), least.value), greatest.value)
    )


@helper
def direction_of(vector: Vec) -> Vec:
    return clamped(normalize(vector), -ONE, ONE)


@helper
def at_least(x: Num, other: Num) -> Num:
    return between(max(low(x), low(other)), max(high(x), high(other)))


@helper
def ends_of(x: Num) -> tuple[Num, Num]:
    return Num(low(x), 0.0), Num(high(x), 0.0)


@helper
def from_to(first: Num, last: Num) -> Num:
    return between(low(first), high(last))


@helper
def product(a: Num, b: Num) -> Num:
    """Of two numbers that are not below zero, but for rounding."""
    (a0, a1), (b0, b1) = ends_of(a), ends_of(b)
    return from_to(a0 * b0, a1 * b1) if a0.value >= 0 and b0.value >= 0 else a * b


@helper
def size_of(x: Num) -> Num:
    return between(max(abs(x.value) - x.radius, 0.0), abs(x.value) + x.radius)


@helper
def squared(x: Num) -> Num:
    return product(size_of(x), size_of(x))


@helper
def cosine(a: Vec, b: Vec) -> Num:
    return clamped(dot(a, b), -ONE, ONE)


@helper
def sine_squared(a: Vec, b: Vec) -> Num:
    """1 - dot(a, b)^2 for unit vectors. Where they nearly agree, the cross product bounds it far better."""
    across = cross(a, b)
    by_cross = squared(across.x) + squared(across.y) + squared(across.z)
    by_dot = 1.0 - squared(cosine(a, b))
    least, greatest = max(low(by_cross), low(by_dot), 0.0), min(high(by_cross), high(by_dot), 1.0)
    return between(least - COSINE_ERROR, greatest + COSINE_ERROR)


@helper
def inverse_specular(alpha2: Num, n_dot_l: Num, n_dot_v: Num, sine2: Num) -> Num:
    """alpha^2 / (visibility * D), which rises with all four."""
    spread = alpha2 + (1.0 - alpha2) * sine2
    masking = n_dot_v + sqrt(alpha2 + (1.0 - alpha2) * n_dot_v * n_dot_v)
    shadowing = n_dot_l + sqrt(alpha2 + (1.0 - alpha2) * n_dot_l * n_dot_l)
    return math.pi * spread * spread * masking * shadowing


@helper
def specular_brdf(alpha: Num, n_dot_l: Num, n_dot_v: Num, sine2: Num) -> Num:
    a0, a1 = ends_of(squared(alpha))
    l0, l1 = ends_of(n_dot_l)
    v0, v1 = ends_of(n_dot_v)
    s0, s1 = ends_of(sine2)
    return from_to(a0 / inverse_specular(a1, l1, v1, s1), a1 / inverse_specular(a0, l0, v0, s0))


@helper
def reflected(surface: Surface, view: Vec, light: Vec, metal_gain: Vec) -> Vec:
    normal, base = surface.normal, surface.base_colour
    n_dot_l = clamped(cosine(normal, light), 0.0, ONE)
    if high(n_dot_l) == 0.0:
        return vec3(0.0)
    size = length(light + view)
    if low(size) > 0.001:
        sine2, v_dot_h = (
            sine_squared(normal, unit(light + view)),
            size / 2.0 + Num(0.0, COSINE_ERROR / low(size)),
        )
    else:  # the halfway vector may be short, and point anywhere
        sine2, v_dot_h = between(-COSINE_ERROR, ONE), between(-0.01, ONE)
    alpha = squared(at_least(surface.roughness, num(LEAST_ROUGHNESS)))
    specular = product(specular_brdf(alpha, n_dot_l, size_of(cosine(normal, view)), sine2), n_dot_l)

    schlick = squared(squared(1.0 - v_dot_h)) * (1.0 - v_dot_h)
    metal = specular * (base + (1.0 - base) * schlick) * metal_gain
    dielectric = mix(
        base / math.pi * n_dot_l, vec3(specular), DIELECTRIC_F0 + (1.0 - DIELECTRIC_F0) * schlick
    )
    return blend(dielectric, metal, surface.metallic)


@helper
def blend(dielectric: Vec, metal: Vec, metallic: Num) -> Vec:
    """mix(), by its definition. The other form rounds by the size of both, which is allowed for apart."""
    rounding = 4 * ULP * (abs(dielectric) + abs(metal)) * Num(0.0, 1.0)
    return dielectric * (1.0 - metallic) + metal * metallic + rounding


@helper
def towards_eye(position: Vec, day: Daylight) -> Vec:
    return unit(vec3(day.viewer) - day.viewer[3] * position)


@componentwise
def hull(a: Num, b: Num) -> Num:
    return between(min(low(a), low(b)), max(high(a), high(b)))


@helper
def sky_towards(direction: Vec, roughness: Num, day: Daylight) -> Vec:
    """All that may be read, on whichever of the octahedron's faces the direction may lie."""
    x, y, z = (
        dot(vec3(day.to_world[0]), direction),
        dot(vec3(day.to_world[1]), direction),
        dot(vec3(day.to_world[2]), direction),
    )
    whole = size_of(x) + size_of(y) + size_of(z)
    across, down = clamped(x / whole, -1.0, 1.0), clamped(z / whole, -1.0, 1.0)
    found, is_first = vec3(0.0), True
    if high(y) >= 0.0:
        found, is_first = looked_up(day.sky, 0.5 + 0.5 * across, 0.5 + 0.5 * down, roughness), False
    for right in (-1.0, 1.0):
        for front in (-1.0, 1.0):
            if low(y) < 0.0 and high(right * x) >= 0.0 and high(front * z) >= 0.0:
                u, v = (1.0 - size_of(down)) * right, (1.0 - size_of(across)) * front
                own = looked_up(day.sky, 0.5 + 0.5 * u, 0.5 + 0.5 * v, roughness)
                found, is_first = own if is_first else hull(found, own), False
    return found


@helper
def reflectance(surface: Surface, view: Vec, day: Daylight) -> tuple[Num, Num]:
    split = looked_up(day.reflectance, size_of(cosine(surface.normal, view)), surface.roughness, num(0.0))
    return split.x, split.y


@helper
def rough_metal_gain(surface: Surface, split: tuple[Num, Num]) -> Vec:
    least, greatest = ends_of(split[0] + split[1])
    return 1.0 + surface.base_colour * (from_to(1.0 / greatest, 1.0 / least) - 1.0)


@helper
def in_daylight(surface: Surface, position: Vec, day: Daylight) -> Vec:
    view = towards_eye(position, day)
    scale, bias = reflectance(surface, view, day)
    gain = rough_metal_gain(surface, (scale, bias))
    sunlight = vec3(day.sunlight) * sunshine(position, surface.normal, day.shadows)
    from_sun = sunlight * reflected(surface, view, vec3(day.shadows.sun), gain)

    mirrored = sky_towards(reflect(-view, surface.normal), surface.roughness, day)
    metal = mirrored * (surface.base_colour * scale + bias) * gain
    base = surface.base_colour * sky_towards(surface.normal, num(1.0), day)
    dielectric = mix(base, mirrored, DIELECTRIC_F0 * scale + bias)
    return from_sun + surface.occlusion * blend(dielectric, metal, surface.metallic)


@helper
def matte(colour: Vec, position: Vec, normal: Vec, day: Daylight) -> Vec:
    facing = clamped(cosine(normal, vec3(day.shadows.sun)), 0.0, ONE)
    from_sun = vec3(day.sunlight) * sunshine(position, normal, day.shadows) * facing
    return colour / math.pi * from_sun + colour * sky_towards(normal, num(1.0), day)


@helper
def gloss_offset(least: Num) -> Num:
    return least - least * least / (4.0 * num(F90))


@helper
def compressed(peak: Num) -> Num:
    room = 1.0 - num(COMPRESSION)
    return 1.0 - room * room / (peak + room - COMPRESSION)


@helper
def tone_mapped(radiance: Vec) -> Vec:
    light = clamped(radiance, -ULP, 1e30)
    darkest, brightest = ends_of(-at_least(at_least(-light.x, -light.y), at_least(-light.z, num(-2.0 * F90))))
    colour = light - from_to(gloss_offset(darkest), gloss_offset(brightest))

    least, greatest = ends_of(at_least(at_least(colour.x, colour.y), at_least(colour.z, num(COMPRESSION))))
    new_peak = from_to(compressed(least), compressed(greatest))
    scale = from_to(compressed(greatest) / greatest, compressed(least) / least)
    kept = from_to(
        1.0 / (DESATURATION * (greatest - compressed(greatest)) + 1.0),
        1.0 / (DESATURATION * (least - compressed(least)) + 1.0),
    )
    scaled = clamped(colour * scale, -1.0, high(new_peak) * ONE)  # no channel passes the brightest
    return clamped(mix(vec3(new_peak), scaled, kept), -COSINE_ERROR, ONE)
