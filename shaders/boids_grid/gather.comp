#version 430 core
// Each boid looks at the 27 cells around it, which are nine runs of the sorted flock. Invocations go
// in the sorted order too, so those side by side read the same runs.
// Run by ports/boids_grid.py, variant `grid`.
//
// In       those of meet.glsl; `boids` is the sorted flock
//          binding 3: where each cell starts, and the last one ends; binding 6: which boid each slot holds
// Uniform  share: how many of each run one pass takes; those of meet.glsl and cell.glsl
// Out      binding 2: each boid's Sums, with this pass's share added
//          binding 7: the groups for the next pass, if any run has more. The host never learns of it

#include "boids_grid/meet.glsl"
#include "boids_grid/cell.glsl"

struct Command {
    uint groups_x, groups_y, groups_z;
};

layout(std430, binding = 3) readonly buffer Starts { uint starts[]; };
layout(std430, binding = 6) readonly buffer Order { uint order[]; };
layout(std430, binding = 7) writeonly buffer Commands { Command commands[]; };

uniform uint share;

void main() {
    uint slot = gl_GlobalInvocationID.x;
    if (slot >= count) {
        return;
    }
    vec3 position = position_of(slot);
    ivec3 low = max(cell_of(position) - 1, 0);
    ivec3 high = min(cell_of(position) + 2, cells);  // one past

    Sums sums = sums_so_far(order[slot]);
    for (int z = low.z; z < high.z; z++) {
        for (int y = low.y; y < high.y; y++) {
            // Cells that are side by side in x are side by side in the sorted flock too.
            uint first = starts[number_of(ivec3(low.x, y, z))] + pass * share;
            uint end = starts[number_of(ivec3(high.x, y, z))];
            if (end > first + share) {  // too long for one pass, so ask for another
                end = first + share;
                commands[pass + 1u].groups_x = gl_NumWorkGroups.x;
            }
            meet(sums, position, first, end);
        }
    }
    all_sums[order[slot]] = sums;
}
