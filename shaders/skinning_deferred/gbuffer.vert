#version 450 core
// The captured triangles, on their way into the G-buffer, the shadow map or a blend.
// Run by ports/skinning_deferred.py, and by tools/parts/simulated.py for what the CPU has skinned.
//
// In       locations 0 to 3, 5 and 6: what smooth.tese gave
// Uniform  view; projection
// Out      gl_Position; eye: the position in the eye's space; the inputs of material.glsl

#include "skinning/normal.glsl"
#include "skinning_compute/tangent.glsl"

layout(location = 0) in vec4 smooth_position;  // fed with three floats; GL fills in w = 1
layout(location = 1) in vec3 smooth_normal;
layout(location = 2) in vec2 smooth_uv;
layout(location = 3) in vec4 smooth_colour;
layout(location = 5) in vec4 smooth_tangent;
layout(location = 6) in vec2 smooth_second_uv;

uniform mat4 view, projection;

out vec3 eye;
out vec3 normal;
out vec4 tangent;
out vec2 uv, second_uv;
out vec4 colour;

void main() {
    gl_Position = projection * (view * smooth_position);
    eye = (view * smooth_position).xyz;
    normal = length(smooth_normal) * carried(mat3(view), smooth_normal);  // only its direction changes
    tangent = carried_tangent(mat3(view), smooth_tangent);
    tangent.xyz *= length(smooth_tangent.xyz);
    uv = smooth_uv;
    second_uv = smooth_second_uv;
    colour = smooth_colour;
}
