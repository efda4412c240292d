#version 430 core
// How many masses each cell holds. The boids' scan.comp and scatter.comp then finish the sort.
// Run by ports/cloth_xpbd.py.
//
// In       binding 0: the masses; binding 3: a zero for each cell
// Uniform  those of cell.glsl
// Out      binding 3: each cell's count; binding 4: for each mass, its cell, and its rank there

#include "cloth_xpbd/moving.glsl"
#include "cloth_xpbd/cell.glsl"

layout(std430, binding = 3) buffer Counts { uint counts[]; };
layout(std430, binding = 4) writeonly buffer Places { uvec2 places[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        int cell = number_of(cell_of(masses[i]));
        places[i] = uvec2(cell, atomicAdd(counts[cell], 1u));
    }
}
