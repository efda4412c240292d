#version 430 core
// Moves each member on in its clip, by as much as it has travelled. Run by ports/herd.py, after the
// flock's step. Its twin is in cpu_reference/herd/twin.py.
//
// In       binding 0: the flock
// In, out  binding 1: each member's stride, from 0 at the clip's start to 1 at its end
// Uniform  count; rate: the share of the clip for each unit of speed

#include "boids_grid/boid.glsl"

layout(std430, binding = 0) readonly buffer Flock { Boid flock[]; };
layout(std430, binding = 1) buffer Strides { float strides[]; };

uniform float rate;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        strides[i] = fract(strides[i] + rate * length(flock[i].velocity));
    }
}
