#version 330 core
// skin.vert for OpenGL 3.3, which has no storage buffers. Run by ports/skinning.py, as `buffer_textures`.
//
// In       locations 0 to 2: the vertex in the bind pose
//          location 3: its influences, as the first and one past the last texel of the two influence textures
// Uniform  joints: four texels for each joint, the columns of its matrix; influence_joints; influence_weights
// Out      as skin.vert

#include "skinning/normal.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in uvec2 influence_range;

// The usual `uniform mat4 joints[N]` may be full at 64 joints. A buffer texture is as long as its buffer.
uniform samplerBuffer joints;
uniform usamplerBuffer influence_joints;
uniform samplerBuffer influence_weights;

out vec3 skinned_position;
out vec3 skinned_normal;
out vec2 skinned_uv;

mat4 joint(int number) {
    int first = 4 * number;
    return mat4(
        texelFetch(joints, first),
        texelFetch(joints, first + 1),
        texelFetch(joints, first + 2),
        texelFetch(joints, first + 3));
}

void main() {
    mat4 blend = mat4(0.0);
    for (int k = int(influence_range.x); k < int(influence_range.y); k++) {
        blend += texelFetch(influence_weights, k).r * joint(int(texelFetch(influence_joints, k).r));
    }
    skinned_position = (blend * vec4(position, 1.0)).xyz;
    skinned_normal = carried(mat3(blend), normal);
    skinned_uv = uv;
}
