#version 430 core
// Each boid's model matrix, worked out once. Run by ports/boids.py, variant `matrices`, after flock.comp.
//
// In       those of flock.glsl
// Uniform  count
// Out      binding 2: a column-major matrix for boids 0 to count - 1 and no further
// Groups   256 along x

#include "boids/flock.glsl"

layout(local_size_x = 256) in;

layout(std430, binding = 2) writeonly buffer Models { mat4 models[]; };

uniform uint count;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        models[i] = model_of_boid(i);
    }
}
