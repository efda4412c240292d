#version 450 core
// Lights the G-buffer. Its cost goes by pixels and lights, whatever the triangles were.
// Run by ports/skinning_deferred.py.
//
// In       units 0 to 4: position, normal, albedo, depth and emission; those of daylight.glsl
// Uniform  light_count, lights and lamps: where they are, in the eye's space, and their colours
//          radius: of the crowd; distance and near: from the eye to it, and to the near plane
//          show: 0 for the lit picture, or 1 to 4 for an attachment
// Out      an opaque colour, and the G-buffer's depth, for what is drawn next. Nothing where it is empty

#include "skinning_compute/daylight.glsl"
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

// Daylight, and then each lamp: a diffuse term and a Blinn-Phong highlight, both fading with distance.
vec3 lit(vec3 position, vec3 normal, vec3 albedo) {
    vec3 colour = daylight(position, normal) * albedo;
    for (int k = 0; k < light_count; k++) {
        vec3 way = (lights[k] - position) / radius;
        vec3 direction = normalize(way);
        float shine = pow(max(dot(normal, normalize(direction - normalize(position))), 0.5), 48.0);
        colour += lamps[k] / (1.0 + dot(way, way))
                * (albedo * max(dot(normal, direction), 0.0) + 0.4 * shine);
    }
    return colour;
}

void main() {
    float depth = here(g_depth).x;
    if (depth == 1.0) {  // still as it was cleared, so no surface is here
        discard;
    }
    vec3 position = here(g_position).xyz, normal = here(g_normal).xyz, albedo = here(g_albedo).rgb;
    vec4 emission = here(g_emission);
    vec3 base = decoded(albedo);
    vec3 views[] = vec3[](
        encoded((bool(emission.a) ? lit(position, normal, base) : base) + decoded(emission.rgb)),
        0.5 + (position + vec3(0.0, 0.0, distance)) / radius,
        0.5 + 0.5 * normal,
        albedo,
        vec3(0.5 * (1.0 - depth) * distance / near));
    fragment = vec4(views[show], 1.0);
    gl_FragDepth = depth;
}
