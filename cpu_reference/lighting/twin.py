"""The judge of brdf.glsl, daylight.glsl and tone_map.glsl, in shaders/lighting/.

A texture may be read from any of several levels, so a normal or a roughness may have a wide range.
Plain bounded arithmetic would lose a highlight's bound altogether. So a normal is kept as a cone, what
only rises is worked out at the two ends of its range, and what cannot leave a range is `clamped` to it.
"""

import math
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import (
    Num,
    Vec,
    dot,
    helper,
    length,
    num,
    sqrt,
    unit,
    vec3,
)
from glports.cpu_reference.bounded.allowances import ULP
from glports.cpu_reference.bounded.cones import (
    COSINE_ERROR,
    Cone,
    components,
    cone_of,
    cosine,
    mirror_image,
    sine_squared,
)
from glports.cpu_reference.bounded.intervals import (
    at_least,
    clamped,
    ends_of,
    from_to,
    hull,
    magnitude,
    positive_product,
    squared,
)
from glports.cpu_reference.bounded.numbers import between, high, low
from glports.cpu_reference.bounded.vectors import componentwise
from glports.cpu_reference.lighting.picture import Shadows, sunshine
from glports.cpu_reference.pixels.tables import Table, looked_up

DIELECTRIC_F0, LEAST_ROUGHNESS = 0.04, 0.06
F90, COMPRESSION, DESATURATION = 0.04, 0.76, 0.15
ONE = 1 + COSINE_ERROR  # the most that a cosine can come to


class Surface(NamedTuple):
    """As in brdf.glsl."""

    normal: Cone
    base_colour: Vec
    occlusion: Num
    roughness: Num
    metallic: Num


class Daylight(NamedTuple):
    """The uniforms of daylight.glsl."""

    shadows: Shadows
    sunlight: np.ndarray
    sky: Table
    reflectance: Table  # with the sum of its two channels as a third
    to_world: np.ndarray
    viewer: np.ndarray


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
    n_dot_l = clamped(cosine(normal, cone_of(light)), 0.0, ONE)
    if high(n_dot_l) == 0.0:
        return vec3(0.0)
    size = length(light + view)
    if low(size) > 0.001:
        sine2, v_dot_h = (
            sine_squared(normal, cone_of(light + view)),
            size / 2.0 + Num(0.0, COSINE_ERROR / low(size)),
        )
    else:  # the halfway vector may be short, and point anywhere
        sine2, v_dot_h = between(-COSINE_ERROR, ONE), between(-0.01, ONE)
    alpha = squared(at_least(surface.roughness, num(LEAST_ROUGHNESS)))
    specular = positive_product(
        specular_brdf(alpha, n_dot_l, magnitude(cosine(normal, cone_of(view))), sine2), n_dot_l
    )

    schlick = squared(squared(1.0 - v_dot_h)) * (1.0 - v_dot_h)
    metal = specular * (base + (1.0 - base) * schlick) * metal_gain
    dielectric = blend(
        base / math.pi * n_dot_l, vec3(specular), DIELECTRIC_F0 + (1.0 - DIELECTRIC_F0) * schlick
    )
    return blend(dielectric, metal, surface.metallic)


@helper
def blend(first: Vec, second: Vec, share: Num) -> Vec:
    """mix(), by its definition. The other form rounds by the size of both, which is allowed for apart."""
    rounding = 4 * ULP * (abs(first) + abs(second)) * Num(0.0, 1.0)
    return first * (1.0 - share) + second * share + rounding


@helper
def towards_eye(position: Vec, day: Daylight) -> Vec:
    return unit(vec3(day.viewer) - day.viewer[3] * position)


@helper
def in_world(direction: Cone, day: Daylight) -> Vec:
    """The matrix is a rotation, so it takes a cone to one that is as wide."""
    axis = Vec(Num(direction.x, 0.0), Num(direction.y, 0.0), Num(direction.z, 0.0))
    rows = vec3(day.to_world[0]), vec3(day.to_world[1]), vec3(day.to_world[2])
    turned = cone_of(Vec(dot(rows[0], axis), dot(rows[1], axis), dot(rows[2], axis)))
    return components(Cone(turned.x, turned.y, turned.z, turned.angle + direction.angle))


@helper
def on_octahedron(x: Num, others: Num) -> Num:
    """x / (|x| + others), which rises with x, and nears zero as the others grow."""
    (x0, x1), (least, greatest) = ends_of(x), ends_of(at_least(others, num(0.0)))
    first = x0 / (abs(x0) + (least if x0.value < 0.0 else greatest))
    last = x1 / (abs(x1) + (least if x1.value > 0.0 else greatest))
    return clamped(from_to(first, last), -1.0, 1.0)


@helper
def sky_towards(direction: Cone, roughness: Num, day: Daylight) -> Vec:
    """All that may be read, on whichever of the octahedron's faces the direction may lie."""
    way = in_world(direction, day)
    x, y, z = way.x, way.y, way.z
    across, down = (
        on_octahedron(x, magnitude(y) + magnitude(z)),
        on_octahedron(z, magnitude(x) + magnitude(y)),
    )
    found, is_first = vec3(0.0), True
    if high(y) >= 0.0:
        found, is_first = looked_up(day.sky, 0.5 + 0.5 * across, 0.5 + 0.5 * down, roughness), False
    for right in (-1.0, 1.0):
        for front in (-1.0, 1.0):
            if low(y) < 0.0 and high(right * x) >= 0.0 and high(front * z) >= 0.0:
                u, v = (1.0 - magnitude(down)) * right, (1.0 - magnitude(across)) * front
                own = looked_up(day.sky, 0.5 + 0.5 * u, 0.5 + 0.5 * v, roughness)
                found, is_first = own if is_first else hull(found, own), False
    return found


@helper
def reflectance(surface: Surface, view: Vec, day: Daylight) -> tuple[Num, Num]:
    """The shares for an f0 of 0 and of 1. The shader's `split` is their difference, and then the first."""
    n_dot_v = magnitude(cosine(surface.normal, cone_of(view)))
    read = looked_up(day.reflectance, n_dot_v, surface.roughness, num(0.0))
    return read.y, read.z


@helper
def rough_metal_gain(surface: Surface, of_white: Num) -> Vec:
    least, greatest = ends_of(of_white)
    return 1.0 + surface.base_colour * (from_to(1.0 / greatest, 1.0 / least) - 1.0)


@helper
def in_daylight(surface: Surface, position: Vec, day: Daylight) -> Vec:
    view, colour = towards_eye(position, day), surface.base_colour
    of_black, of_white = reflectance(surface, view, day)
    gain = rough_metal_gain(surface, of_white)
    sunlight = vec3(day.sunlight) * sunshine(position, components(surface.normal), day.shadows)
    from_sun = sunlight * reflected(surface, view, vec3(day.shadows.sun), gain)

    mirrored = sky_towards(mirror_image(cone_of(view), surface.normal), surface.roughness, day)
    metal = mirrored * (colour * of_white + (1.0 - colour) * of_black) * gain
    base = colour * sky_towards(surface.normal, num(1.0), day)
    gloss = DIELECTRIC_F0 * of_white + (1.0 - DIELECTRIC_F0) * of_black
    return from_sun + surface.occlusion * blend(blend(base, mirrored, gloss), metal, surface.metallic)


@helper
def matte(colour: Vec, position: Vec, normal: Cone, day: Daylight) -> Vec:
    facing = clamped(cosine(normal, cone_of(vec3(day.shadows.sun))), 0.0, ONE)
    from_sun = vec3(day.sunlight) * sunshine(position, components(normal), day.shadows) * facing
    return colour / math.pi * from_sun + colour * sky_towards(normal, num(1.0), day)


@helper
def gloss_offset(least: Num) -> Num:
    return least - least * least / (4.0 * num(F90))


@helper
def compressed(peak: Num) -> Num:
    room = 1.0 - num(COMPRESSION)
    return 1.0 - room * room / (peak + room - COMPRESSION)


@helper
def whiteness_and_scale(peak: Num) -> tuple[Num, Num]:
    """A channel c is shown as whiteness + scale * c. The first rises with the peak, and the second falls."""
    new_peak = compressed(peak)
    kept = 1.0 / (DESATURATION * (peak - new_peak) + 1.0)
    return new_peak * (1.0 - kept) + Num(0.0, 4 * ULP), new_peak / peak * kept  # the ulps are for mix()


@componentwise
def shown_between(channel: Num, least_peak: Num, greatest_peak: Num) -> Num:
    least_white, greatest_scale = whiteness_and_scale(least_peak)
    greatest_white, least_scale = whiteness_and_scale(greatest_peak)
    scaled = positive_product(clamped(channel, 0.0, 1e30), from_to(least_scale, greatest_scale))
    return from_to(least_white, greatest_white) + scaled


@helper
def tone_mapped(radiance: Vec) -> Vec:
    """Near a highlight the peak may be anything. Its range is then taken a piece at a time."""
    light = clamped(radiance, -ULP, 1e30)
    darkest, brightest = ends_of(-at_least(at_least(-light.x, -light.y), at_least(-light.z, num(-2.0 * F90))))
    colour = light - from_to(gloss_offset(darkest), gloss_offset(brightest))

    peak = at_least(at_least(colour.x, colour.y), at_least(colour.z, num(COMPRESSION)))
    start = max(low(peak), COMPRESSION * (1 - ULP))
    shown = shown_between(colour, Num(start, 0.0), Num(start, 0.0))
    while start < high(peak):
        end = min(start * max(1.2, start), high(peak))
        shown, start = hull(shown, shown_between(colour, Num(start, 0.0), Num(end, 0.0))), end
    return clamped(shown, -COSINE_ERROR, compressed(Num(high(peak), 0.0)).value + COSINE_ERROR)
