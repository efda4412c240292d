// The cloth's normal at a mass, from four of its neighbours.
//
// In     binding 1: each mass's position, with its mass in w; binding 4: those left, right, below and above it
// Gives  normal_at(i)

#include "colliders/vectors.glsl"

layout(std430, binding = 1) readonly buffer Positions { vec4 positions[]; };
layout(std430, binding = 4) readonly buffer Around { ivec4 around[]; };

vec3 normal_at(uint i) {
    vec3 across = positions[around[i].y].xyz - positions[around[i].x].xyz;
    vec3 up = positions[around[i].w].xyz - positions[around[i].z].xyz;
    return unit(cross(across, up));
}
