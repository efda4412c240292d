#version 430 core
// Every boid looks at every other, `share` of them in each dispatch. Run by ports/boids_grid.py.
//
// In       those of meet.glsl; `boids` is the flock before the step
// Uniform  share: how many boids one dispatch looks at; those of meet.glsl
// Out      binding 2: each boid's Sums, with this pass's share added

#include "boids_grid/meet.glsl"

uniform uint share;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        Sums sums = sums_so_far(i);
        meet(sums, position_of(i), pass * share, min((pass + 1u) * share, count));
        all_sums[i] = sums;
    }
}
