#version 450 core
// Morphs, then linear blend skinning. Run by ports/skinning_compute.py.
//
// In   those of morph.glsl; binding 4: each member's joints, as row-major matrices
// Out  binding 5: each member's vertices, in the world

#include "skinning_compute/morph.glsl"

layout(std430, row_major, binding = 4) readonly buffer Joints { mat4 joints[]; };

void main() {
    uint vertex = gl_GlobalInvocationID.x, member = gl_GlobalInvocationID.y;
    if (vertex >= vertices) {
        return;
    }
    Rest rest = morphed(vertex, member);

    // The mean of two rotations is no rotation: it shrinks what it turns. Hence the pinch in a twist.
    mat4 blend = mat4(0.0);
    for (uint k = rest.influence_range.x; k < rest.influence_range.y; k++) {
        blend += influences[k].weight * joints[member * joint_count + influences[k].joint];
    }
    vec3 position = (blend * vec4(rest.position, 1.0)).xyz;
    skinned[member * vertices + vertex] = Skinned(position, carried(mat3(blend), rest.normal));
}
