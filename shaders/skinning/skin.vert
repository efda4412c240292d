#version 450 core
// Linear blend skinning, one invocation a vertex. Nothing is drawn: transform feedback captures the outputs.
// Run by ports/skinning.py.
// Its twin, with the same names in the same order, is cpu_reference/skinning/twin.py.
//
// In   locations 0 to 2: the vertex in the bind pose
//      location 3: its influences, as the first and one past the last index into binding 1
//      binding 0: a column-major matrix for each joint, from the bind pose to the world
//      binding 1: every vertex's joints and weights
// Out  skinned_position; skinned_normal, of length 1, or 0 where the joints have collapsed; skinned_uv

#include "skinning/normal.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in uvec2 influence_range;

struct Influence {
    uint joint;
    float weight;
};

// Storage buffers have no fixed size, so there is no limit on joints, nor on how many move a vertex.
layout(std430, binding = 0) readonly buffer Joints { mat4 joints[]; };
layout(std430, binding = 1) readonly buffer Influences { Influence influences[]; };

out vec3 skinned_position;
out vec3 skinned_normal;
out vec2 skinned_uv;

void main() {
    mat4 blend = mat4(0.0);
    for (uint k = influence_range.x; k < influence_range.y; k++) {
        blend += influences[k].weight * joints[influences[k].joint];
    }
    skinned_position = (blend * vec4(position, 1.0)).xyz;
    skinned_normal = carried(mat3(blend), normal);
    skinned_uv = uv;
}
