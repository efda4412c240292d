#version 430 core
// The cloth's step in a compute shader, one invocation a mass. Run by ports/cloth.py, variant `compute`.
//
// In       bindings 0 and 1: position with mass in w, and previous position, each a vec4
// Uniform  those of verlet.glsl
// Out      bindings 2 and 3: the same after the step, for the masses of `shape` and no further

layout(local_size_x = 256) in;

layout(std430, binding = 0) readonly buffer Positions { vec4 positions[]; };
layout(std430, binding = 1) readonly buffer PreviousPositions { vec3 previous_positions[]; };
layout(std430, binding = 2) writeonly buffer NewPositions { vec4 new_positions[]; };
layout(std430, binding = 3) writeonly buffer NewPrevious { vec3 new_previous[]; };

vec3 position_of(int n) {
    return positions[n].xyz;
}

vec3 previous_of(int n) {
    return previous_positions[n];
}

#include "cloth/verlet.glsl"

void main() {
    int n = int(gl_GlobalInvocationID.x);
    if (n < shape.x * shape.y) {
        vec4 position_mass = positions[n];
        vec3 previous = previous_of(n);
        advance(n, position_mass, previous);
        new_positions[n] = position_mass;
        new_previous[n] = previous;
    }
}
