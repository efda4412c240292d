#version 450 core
// Lights the G-buffer. Its cost goes by pixels and lights, whatever the triangles were.
// Run by ports/skinning_deferred.py.
//
// In       units 0 to 4: position, normal, albedo, depth and emission; those of daylight.glsl
// Uniform  light_count, lights and lamps: where they are, in the eye's space, and their colours
//          radius: of the crowd; distance and near: from the eye to it, and to the near plane
//          show: 0 for the lit picture, or 1 to 5 for what the G-buffer holds
// Out      an opaque colour, and the G-buffer's depth, for what is drawn next. Nothing where it is empty

#include "lighting/daylight.glsl"
#include "lighting/tone_map.glsl"
#include "skinning_compute/srgb.glsl"

layout(binding = 0) uniform sampler2D g_position;
layout(binding = 1) uniform sampler2D g_normal;
layout(binding = 2) uniform sampler2D g_albedo;
layout(binding = 3) uniform sampler2D g_depth;
layout(binding = 4) uniform sampler2D g_emission;

uniform int light_count, show;
uniform vec3 lights[8], lamps[8];
uniform float radius, distance, near;

out vec4 fragment;

vec4 here(sampler2D attachment) {
    return texelFetch(attachment, ivec2(gl_FragCoord.xy), 0);
}

// Daylight, and then each lamp, which fades with distance. A lamp of 1 makes white what is white beside it.
vec3 lit(Surface surface, vec3 position) {
    vec3 radiance = in_daylight(surface, position);
    vec3 V = towards_eye(position);
    vec3 gain = rough_metal_gain(surface, reflectance(surface, V));
    for (int k = 0; k < light_count; k++) {
        vec3 way = (lights[k] - position) / radius;
        radiance += PI * lamps[k] / (1.0 + dot(way, way)) * reflected(surface, V, normalize(way), gain);
    }
    return radiance;
}

void main() {
    float depth = here(g_depth).x;
    if (depth == 1.0) {  // still as it was cleared, so no surface is here
        discard;
    }
    vec4 position = here(g_position), normal = here(g_normal), albedo = here(g_albedo), emission = here(g_emission);
    vec3 base = decoded(albedo.rgb), glow = decoded(emission.rgb);
    // Half floats have left the normal a little off its length, and a sharp highlight would show that.
    Surface surface = Surface(normalize(normal.xyz), base, position.a, normal.a, albedo.a);
    vec3 views[] = vec3[](
        encoded(bool(emission.a) ? tone_mapped(lit(surface, position.xyz) + glow) : base),
        0.5 + (position.xyz + vec3(0.0, 0.0, distance)) / radius,
        0.5 + 0.5 * normal.xyz,
        albedo.rgb,
        vec3(0.5 * (1.0 - depth) * distance / near),
        vec3(position.a, normal.a, albedo.a));
    fragment = vec4(views[show], 1.0);
    gl_FragDepth = depth;
}
