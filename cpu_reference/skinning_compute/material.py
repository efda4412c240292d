"""The judge of shaders/skinning_compute/material.glsl, and the layout of the varyings that it reads."""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.bounded import Branch, Num, Vec, cross, helper, less, mix, num, vec3, vec4
from glports.cpu_reference.bounded.cones import Cone, cone_of
from glports.cpu_reference.bounded.srgb import linear_colours
from glports.cpu_reference.gltf.rig import FACTORS, MAPS, WHITE, Rig, completed, map_textures, textures_of
from glports.cpu_reference.pixels.mipmaps import Mipmap, mipmap_of, sampled, sampled_numbers

# Where each varying starts. The slopes of both uvs and gl_FrontFacing are added to a vertex's own.
NORMAL, UV, SECOND_UV, COLOUR, EYE, TANGENT, SLOPES, FRONT = 0, 3, 5, 7, 11, 14, 18, -1
WIDTH = 22  # of a vertex, gl_Position included
EMISSION_MAP, METALLIC_ROUGHNESS_MAP, NORMAL_MAP, OCCLUSION_MAP = range(len(MAPS))


class Material(NamedTuple):
    """The uniforms of material.glsl."""

    tex: Mipmap
    maps: tuple[Mipmap, ...]  # in the order of MAPS
    uv_sets: tuple[int, ...]  # of each of those, or -1 if there is no such map
    factor: np.ndarray
    emission: np.ndarray
    metallic: float
    roughness: float
    normal_scale: float
    occlusion_strength: float
    cutoff: float
    double_sided: bool
    unlit: bool
    blended: bool

    @property
    def needs_slopes(self) -> dict[int, bool]:
        read = list(zip((self.tex, *self.maps), (0, *self.uv_sets), strict=True))
        return {
            start: any(mipmap.needs_slopes for mipmap, own in read if own == uv_set)
            for uv_set, start in enumerate((UV, SECOND_UV))
        }


def materials(rig: Rig) -> list[Material]:
    """One for each part."""
    rig = completed(rig)
    mipmaps = [mipmap_of(texture) for texture in (*textures_of(rig), WHITE)]  # so that texture -1 is white
    maps = map_textures(rig)
    uv_sets = np.where(maps < 0, -1, rig["part_uv_sets"]).tolist()
    return [
        Material(
            mipmaps[rig["part_texture"][part]],
            tuple(mipmaps[number] for number in maps[part]),
            tuple(uv_sets[part]),
            factor,
            rig["part_emission"][part],
            **{
                name: rig[f"part_{name}"][part].item()
                for name in (*FACTORS, "cutoff", "double_sided", "unlit", "blended")
            },
        )
        for part, factor in enumerate(linear_colours(rig["part_colour"]))
    ]


@helper
def texel(varyings: np.ndarray, material: Material, which: int) -> Vec:
    uv_set = material.uv_sets[which]
    if uv_set < 0:
        return vec3(1.0)
    uv, slopes = UV + 2 * uv_set, SLOPES + 2 * uv_set
    if which == EMISSION_MAP:
        return sampled(material.maps[which], varyings, uv, slopes, True)[0]
    return sampled_numbers(material.maps[which], varyings, uv, slopes)


@helper
def base_colour(varyings: np.ndarray, material: Material) -> tuple[Vec, Num]:
    read, read_alpha = sampled(material.tex, varyings, UV, SLOPES, True)
    colour, factor = vec4(varyings[COLOUR:]), vec4(material.factor)
    return read * vec3(colour) * vec3(factor), read_alpha * colour.w * factor.w


@helper
def emitted(varyings: np.ndarray, material: Material) -> Vec:
    return texel(varyings, material, EMISSION_MAP) * vec3(material.emission)


@helper
def occlusion_roughness_metallic(varyings: np.ndarray, material: Material) -> Vec:
    occlusion = mix(num(1.0), texel(varyings, material, OCCLUSION_MAP).x, num(material.occlusion_strength))
    read = texel(varyings, material, METALLIC_ROUGHNESS_MAP)
    return Vec(occlusion, read.y * material.roughness, read.z * material.metallic)


@helper
def facing(varyings: np.ndarray, material: Material, branch: Branch) -> Cone:
    normal = vec3(varyings[NORMAL:])
    if material.uv_sets[NORMAL_MAP] >= 0:
        tangent = vec3(varyings[TANGENT:])
        bitangent = cross(normal, tangent) * num(varyings[TANGENT + 3])
        lean = 2.0 * texel(varyings, material, NORMAL_MAP) - 1.0
        normal = material.normal_scale * (lean.x * tangent + lean.y * bitangent) + lean.z * normal
    return cone_of(normal if less(0.5, varyings[FRONT], branch) else -normal)
