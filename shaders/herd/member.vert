#version 450 core
// One member an instance, posed between two phases of the clip and turned along its velocity.
// Run by ports/herd.py, for the eye and for the sun, with the fragment shaders of skinning_compute.
//
// In       locations 0, 1 and 6: a vertex's uv, colour and second uv
//          locations 3 to 5, once an instance: position, velocity, and stride from 0 to 1
//          phases, a buffer texture on unit 2: two texels a vertex, its position's and its normal's
//          those of skinned_tangent.glsl, phase after phase
// Uniform  vertices: in one phase; last_phase; drift: how far the clip itself travels; view; projection
// Out      gl_Position; eye: the position in the eye's space; the inputs of material.glsl

#include "boids/model.glsl"
#include "skinning_compute/skinned_tangent.glsl"

layout(location = 0) in vec2 rest_uv;
layout(location = 1) in vec4 rest_colour;
layout(location = 3) in vec3 position;
layout(location = 4) in vec3 velocity;
layout(location = 5) in float stride;
layout(location = 6) in vec2 rest_second_uv;

layout(binding = 2) uniform samplerBuffer phases;

uniform int vertices, last_phase;
uniform vec3 drift;
uniform mat4 view, projection;

out vec3 eye;
out vec3 normal;
out vec4 tangent;
out vec2 uv, second_uv;
out vec4 colour;

// A position (texel 0) or a normal (texel 1), part of the way from this vertex of one phase to that of the next.
vec3 posed(int index, int texel, float share) {
    return mix(texelFetch(phases, 2 * index + texel), texelFetch(phases, 2 * (index + vertices) + texel), share).xyz;
}

void main() {
    float along = stride * float(last_phase);
    int phase = min(int(along), last_phase - 1);
    int index = phase * vertices + gl_VertexID;
    float share = along - float(phase);

    mat4 model = model_of(position, velocity, 1.0);
    // The flock does the travelling, so any that is in the clip is taken out.
    vec4 seen = view * (model * vec4(posed(index, 0, share) - stride * drift, 1.0));
    gl_Position = projection * seen;
    eye = seen.xyz;
    normal = mat3(view) * (mat3(model) * posed(index, 1, share));
    tangent = mix(skinned_tangent(index), skinned_tangent(index + vertices), share);
    tangent.xyz = mat3(view) * (mat3(model) * tangent.xyz);
    uv = rest_uv;
    second_uv = rest_second_uv;
    colour = rest_colour;
}
