#version 430 core
// Writes each mass into the skin pass's result as a vertex, so that the cape is drawn as a part of the model.
// Run by ports/cape.py. Its twin is in cpu_reference/cape/twin.py.
//
// In       binding 0: each mass's position
// Uniform  shape; first_vertex: of the cape, which comes after the body's
// Out      binding 1: a position and a normal for each mass, and nothing else

#include "cape/masses.glsl"

layout(std430, binding = 0) readonly buffer Positions { vec3 positions[]; };
layout(std430, binding = 1) writeonly buffer Result { Skinned skinned[]; };

uniform int first_vertex;

// At an edge the mass itself stands in for the missing neighbour.
vec3 position_at(ivec2 place) {
    ivec2 inside = clamp(place, ivec2(0), shape - 1);
    return positions[inside.y * shape.x + inside.x];
}

void main() {
    int n = int(gl_GlobalInvocationID.x);
    if (n >= shape.x * shape.y) {
        return;
    }
    ivec2 place = ivec2(n % shape.x, n / shape.x);
    vec3 across = position_at(place + ivec2(1, 0)) - position_at(place - ivec2(1, 0));
    vec3 down = position_at(place + ivec2(0, 1)) - position_at(place - ivec2(0, 1));
    vec3 normal = cross(across, down);
    skinned[first_vertex + n] = Skinned(positions[n], normal == vec3(0.0) ? normal : normalize(normal));
}
