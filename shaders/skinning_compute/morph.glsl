// What linear.comp and dual.comp share: one invocation a vertex along x, and one a member along y.
// The twin of all three, with the same names in the same order, is cpu_reference/skinning_compute/twin.py.
//
// In       bindings 0 and 1, from skinned.glsl: the mesh at rest, and every vertex's joints and weights
//          binding 2: what each target does to each vertex that it moves
//          binding 3: each member's weights for the targets
// Uniform  joint_count and target_count, of one member
// Gives    morphed(vertex, member); binding 5, for the result

#include "skinning/normal.glsl"
#include "skinning_compute/skinned.glsl"

layout(local_size_x = 64) in;

struct Morph {
    vec3 position;
    uint target;
    vec3 normal;
};

layout(std430, binding = 2) readonly buffer Morphs { Morph morphs[]; };
layout(std430, binding = 3) readonly buffer Weights { float weights[]; };
layout(std430, binding = 5) writeonly buffer Result { Skinned skinned[]; };

uniform uint joint_count, target_count;

// Targets are sculpted in the bind pose, so they come before the joints.
Rest morphed(uint vertex, uint member) {
    Rest rest = mesh[vertex];
    for (uint k = rest.morph_range.x; k < rest.morph_range.y; k++) {
        float weight = weights[member * target_count + morphs[k].target];
        rest.position += weight * morphs[k].position;
        rest.normal += weight * morphs[k].normal;
    }
    return rest;
}
