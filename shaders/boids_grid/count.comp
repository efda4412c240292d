#version 430 core
// Sorting, pass 1 of 3: how many boids each cell holds. Run by ports/boids_grid.py, variant `grid`.
//
// In       binding 0: the flock; binding 3: a zero for each cell
// Uniform  those of cell.glsl
// Out      binding 3: each cell's count
//          binding 4: for each boid, its cell, and its rank there. Ranks may come in any order

#include "boids_grid/boid.glsl"
#include "boids_grid/cell.glsl"

layout(std430, binding = 0) readonly buffer Flock { Boid flock[]; };
layout(std430, binding = 3) buffer Counts { uint counts[]; };
layout(std430, binding = 4) writeonly buffer Places { uvec2 places[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        int cell = number_of(cell_of(flock[i].position));
        // atomicAdd gives the count as it was, so the boids of one cell get 0, 1, 2 and so on.
        places[i] = uvec2(cell, atomicAdd(counts[cell], 1u));
    }
}
