#version 450 core
// Fetches a skinned vertex for the tessellator, a member an instance. Run by ports/skinning_deferred.py.
// The twin of the three smooth.* stages is cpu_reference/skinning_deferred/twin.py.
//
// In       those of skinned.glsl; binding 5: the skin pass's result; those of paint.glsl
//          those of skinned_tangent.glsl
// Uniform  joint: the one whose weight replaces the colour, or -1
// Out      corner

#include "skinning_compute/paint.glsl"
#include "skinning_compute/skinned.glsl"
#include "skinning_compute/skinned_tangent.glsl"

layout(std430, binding = 5) readonly buffer Result { Skinned skinned[]; };

uniform int joint;

out Corner { vec3 position, normal; vec2 uv, second_uv; vec4 colour, tangent; } corner;

const vec3 COLD = vec3(0.02, 0.05, 0.8);
const vec3 HOT = vec3(1.0, 0.52, 0.01);

void main() {
    uint index = gl_InstanceID * vertices + gl_VertexID;
    Skinned own = skinned[index];
    corner.position = own.position;
    corner.normal = own.normal;
    corner.tangent = skinned_tangent(int(index));
    Paint paint = painted(gl_InstanceID);
    corner.uv = paint.uv;
    corner.second_uv = rest_second_uv;
    corner.colour = paint.colour;
    if (joint != -1) {
        float weight = 0.0;
        for (uint k = mesh[gl_VertexID].influence_range.x; k < mesh[gl_VertexID].influence_range.y; k++) {
            weight += influences[k].joint == joint ? influences[k].weight : 0.0;
        }
        corner.colour = vec4(mix(COLD, HOT, weight), 1.0);
    }
}
