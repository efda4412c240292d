#version 450 core
// Morphs and skins the tangents, for a model that has a normal map. Run by ports/skinning_compute.py.
// It serves both blends: for the linear one, the host puts a joint's whole matrix into its stretch.
//
// In       those of skinned.glsl and joint.glsl; binding 2: what each target does to each tangent that it moves
//          binding 3: each member's weights for the targets; binding 6: the tangents at rest
// Uniform  joint_count and target_count, of one member
// Out      binding 5: each member's tangents, in the world

#include "skinning_compute/joint.glsl"
#include "skinning_compute/skinned.glsl"
#include "skinning_compute/tangent.glsl"

layout(local_size_x = 64) in;

struct RestTangent {
    vec4 tangent;
    uvec2 morph_range;
};

struct TangentMorph {
    vec3 delta;
    uint target;
};

layout(std430, binding = 2) readonly buffer Morphs { TangentMorph morphs[]; };
layout(std430, binding = 3) readonly buffer Weights { float weights[]; };
layout(std430, binding = 5) writeonly buffer Result { vec4 tangents[]; };
layout(std430, binding = 6) readonly buffer AtRest { RestTangent at_rest[]; };

uniform uint joint_count, target_count;

void main() {
    uint vertex = gl_GlobalInvocationID.x, member = gl_GlobalInvocationID.y;
    if (vertex >= vertices) {
        return;
    }
    vec4 tangent = at_rest[vertex].tangent;
    for (uint k = at_rest[vertex].morph_range.x; k < at_rest[vertex].morph_range.y; k++) {
        tangent.xyz += weights[member * target_count + morphs[k].target] * morphs[k].delta;
    }

    // The blend of dual.comp, without the move, which means nothing to a direction.
    uvec2 range = mesh[vertex].influence_range;
    vec4 strongest = joints[member * joint_count + influences[range.x].joint].real;
    mat3 stretch = mat3(0.0);
    vec4 r = vec4(0.0);
    for (uint k = range.x; k < range.y; k++) {
        Joint joint = joints[member * joint_count + influences[k].joint];
        stretch += influences[k].weight * mat3(joint.stretch);
        r += influences[k].weight * (dot(joint.real, strongest) < 0.0 ? -joint.real : joint.real);
    }
    tangent = carried_tangent(stretch, tangent);
    tangents[member * vertices + vertex] = vec4(turned(normalize(r), tangent.xyz), tangent.w);
}
