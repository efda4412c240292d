#version 430 core
// Sorting, pass 3 of 3: each boid is copied to its cell's stretch.
// Run by ports/boids_grid.py, variant `grid`.
//
// In   binding 0: the flock; binding 3: where each cell starts; binding 4: each boid's cell and rank
// Out  binding 1: the flock in the order of cells; binding 6: which boid each of those is

#include "boids_grid/boid.glsl"

layout(std430, binding = 0) readonly buffer Flock { Boid flock[]; };
layout(std430, binding = 1) writeonly buffer Sorted { Boid sorted[]; };
layout(std430, binding = 3) readonly buffer Starts { uint starts[]; };
layout(std430, binding = 4) readonly buffer Places { uvec2 places[]; };
layout(std430, binding = 6) writeonly buffer Order { uint order[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        // No two boids have both the same cell and the same rank, so no two write to one slot.
        uint slot = starts[places[i].x] + places[i].y;
        sorted[slot] = flock[i];
        order[slot] = i;
    }
}
