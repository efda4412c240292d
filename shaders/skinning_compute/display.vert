#version 450 core
// One pass over the skinned crowd, a member an instance: for the eye, or for the sun's shadow map.
// Run by ports/skinning_compute.py.
//
// In       binding 5: the skin pass's result; those of paint.glsl and skinned_tangent.glsl
// Uniform  vertices; first_member, of this draw; model_view; projection
// Out      gl_Position; eye: the position in the eye's space; the inputs of material.glsl

#include "skinning/normal.glsl"
#include "skinning_compute/paint.glsl"
#include "skinning_compute/skinned.glsl"
#include "skinning_compute/skinned_tangent.glsl"
#include "skinning_compute/tangent.glsl"

layout(std430, binding = 5) readonly buffer Result { Skinned skinned[]; };

uniform uint first_member;
uniform mat4 model_view, projection;

out vec3 eye;
out vec3 normal;
out vec4 tangent;
out vec2 uv, second_uv;
out vec4 colour;

void main() {
    uint member = first_member + gl_InstanceID;
    uint index = member * vertices + gl_VertexID;
    Skinned own = skinned[index];
    vec4 seen = model_view * vec4(own.position, 1.0);
    gl_Position = projection * seen;
    eye = seen.xyz;
    normal = length(own.normal) * carried(mat3(model_view), own.normal);  // only its direction changes
    tangent = carried_tangent(mat3(model_view), skinned_tangent(int(index)));
    Paint paint = painted(member);
    uv = paint.uv;
    second_uv = rest_second_uv;
    colour = paint.colour;
}
