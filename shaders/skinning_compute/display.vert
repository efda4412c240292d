#version 450 core
// One display pass of the skinned crowd, a member an instance. Run by ports/skinning_compute.py.
//
// In       binding 5: the skin pass's result; locations 0 and 1: uv and colour, which skinning leaves alone
// Uniform  vertices; model_view, which scales evenly; projection
// Out      gl_Position; the inputs of material.glsl

#include "skinning_compute/skinned.glsl"

layout(location = 0) in vec2 rest_uv;
layout(location = 1) in vec4 rest_colour;

layout(std430, binding = 5) readonly buffer Result { Skinned skinned[]; };

uniform mat4 model_view, projection;

out vec3 normal;
out vec2 uv;
out vec4 colour;

void main() {
    Skinned own = skinned[gl_InstanceID * vertices + gl_VertexID];
    gl_Position = projection * (model_view * vec4(own.position, 1.0));
    normal = mat3(model_view) * own.normal;
    uv = rest_uv;
    colour = rest_colour;
}
