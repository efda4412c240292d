#version 450 core
// One member an instance, posed between two phases of the clip and turned along its velocity.
// Run by ports/herd.py, for the eye and for the sun, with the fragment shaders of skinning_compute.
//
// In       locations 0 and 1: a vertex's uv and colour
//          locations 3 to 5, once an instance: position, velocity, and stride from 0 to 1
//          phases, a buffer texture on unit 2: two texels a vertex, its position's and its normal's
// Uniform  vertices: in one phase; last_phase; drift: how far the clip itself travels; view; projection
// Out      gl_Position; eye: the position in the eye's space; normal, likewise; uv; colour

#include "boids/model.glsl"

layout(location = 0) in vec2 rest_uv;
layout(location = 1) in vec4 rest_colour;
layout(location = 3) in vec3 position;
layout(location = 4) in vec3 velocity;
layout(location = 5) in float stride;

layout(binding = 2) uniform samplerBuffer phases;

uniform int vertices, last_phase;
uniform vec3 drift;
uniform mat4 view, projection;

out vec3 eye;
out vec3 normal;
out vec2 uv;
out vec4 colour;

// This vertex's position (texel 0) or normal (texel 1), between the phases on either side of the stride.
vec3 posed(int texel) {
    float along = stride * float(last_phase);
    int phase = min(int(along), last_phase - 1);
    vec3 before = texelFetch(phases, 2 * (phase * vertices + gl_VertexID) + texel).xyz;
    vec3 after = texelFetch(phases, 2 * ((phase + 1) * vertices + gl_VertexID) + texel).xyz;
    return mix(before, after, along - float(phase));
}

void main() {
    mat4 model = model_of(position, velocity, 1.0);
    // The flock does the travelling, so any that is in the clip is taken out.
    vec4 seen = view * (model * vec4(posed(0) - stride * drift, 1.0));
    gl_Position = projection * seen;
    eye = seen.xyz;
    normal = mat3(view) * (mat3(model) * posed(1));
    uv = rest_uv;
    colour = rest_colour;
}
