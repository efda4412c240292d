// The light of a sun and a sky. ports/shared/daylight.py sets this up.
//
// In       sky, on unit 6: its radiance as an octahedral map, in a layer for each roughness
//          reflectance_table, on unit 7: the specular BRDF's integral, by N·V and roughness; those of shadow.glsl
// Uniform  sunlight, in lux; to_world: for directions; viewer: the eye as a point, or with w = 0 as a direction
// Gives    in_daylight(surface, position) and matte(colour, position, N): the radiance that leaves a point
//          towards_eye(), reflectance() and rough_metal_gain(), for further lights. All is in the eye's space

#include "lighting/brdf.glsl"
#include "lighting/shadow.glsl"

uniform sampler3D sky;
uniform sampler2D reflectance_table;

uniform vec3 sunlight;
uniform mat3 to_world;
uniform vec4 viewer;

vec3 towards_eye(vec3 position) {
    return normalize(viewer.xyz - viewer.w * position);
}

// What a mirror of this roughness shows of the sky. At a roughness of 1 that is the diffuse light too.
vec3 sky_towards(vec3 direction, float roughness) {
    // Onto an octahedron, which is seen from above. Its lower faces are folded out into the square's corners.
    vec3 way = to_world * direction;
    vec2 place = way.xz / (abs(way.x) + abs(way.y) + abs(way.z));
    if (way.y < 0.0) {
        place = (1.0 - abs(place.yx)) * vec2(way.x < 0.0 ? -1.0 : 1.0, way.z < 0.0 ? -1.0 : 1.0);
    }
    // In both textures, the ends of each range lie at the middles of the outer texels.
    vec3 size = vec3(textureSize(sky, 0));
    return texture(sky, (vec3(0.5 + 0.5 * place, roughness) * (size - 1.0) + 0.5) / size).rgb;
}

// Under an even light, the facets reflect f0 * x + y of it at the first bounce.
vec2 reflectance(Surface surface, vec3 V) {
    vec2 size = vec2(textureSize(reflectance_table, 0));
    vec2 place = vec2(abs(dot(surface.N, V)), surface.roughness);
    return texture(reflectance_table, (place * (size - 1.0) + 0.5) / size).xy;
}

// What a white metal does not reflect at once has only hit another facet. It comes out later, tinted once
// more (Turquin, 2019).
vec3 rough_metal_gain(Surface surface, vec2 split) {
    return 1.0 + surface.base_colour * (1.0 / (split.x + split.y) - 1.0);
}

vec3 in_daylight(Surface surface, vec3 position) {
    vec3 V = towards_eye(position);
    vec2 split = reflectance(surface, V);
    vec3 gain = rough_metal_gain(surface, split);
    vec3 from_sun = sunlight * sunshine(position, surface.N) * reflected(surface, V, sun, gain);

    // The split sum (Karis, 2013): the blurred sky, times the share of an even light that is reflected.
    // A non-metal's base gets only what its gloss lets through, so no surface gives back more than it gets.
    vec3 mirrored = sky_towards(reflect(-V, surface.N), surface.roughness);
    vec3 metal = mirrored * (surface.base_colour * split.x + split.y) * gain;
    vec3 base = surface.base_colour * sky_towards(surface.N, 1.0);
    vec3 dielectric = mix(base, mirrored, DIELECTRIC_F0 * split.x + split.y);
    return from_sun + surface.occlusion * mix(dielectric, metal, surface.metallic);
}

// For a surface that has no gloss at all, such as the ground.
vec3 matte(vec3 colour, vec3 position, vec3 N) {
    vec3 from_sun = sunlight * sunshine(position, N) * max(dot(N, sun), 0.0);
    return diffuse_brdf(colour) * from_sun + colour * sky_towards(N, 1.0);
}
