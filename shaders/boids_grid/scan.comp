#version 430 core
// Sorting, pass 2 of 3: a prefix sum within each group's block (Hillis and Steele, 1986). The blocks'
// totals are then summed by this same shader, and spread.comp adds them back.
// Run by ports/boids_grid.py, variant `grid`.
//
// In       binding 3: `count` numbers
// Out      binding 3: for each, the sum of those before it in its block; binding 5: each block's total

layout(local_size_x = 256) in;

layout(std430, binding = 3) buffer Numbers { uint numbers[]; };
layout(std430, binding = 5) writeonly buffer Totals { uint totals[]; };

uniform uint count;

shared uint sums[gl_WorkGroupSize.x];

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint lane = gl_LocalInvocationIndex;
    // An invocation past the end may not return: its whole group must reach every barrier().
    uint own = i < count ? numbers[i] : 0u;

    // Each round doubles the stretch of the block that a lane has summed.
    uint sum = own;
    for (uint reach = 1u; reach < gl_WorkGroupSize.x; reach *= 2u) {
        sums[lane] = sum;
        barrier();  // all have written
        sum += lane >= reach ? sums[lane - reach] : 0u;
        barrier();  // all have read
    }

    if (i < count) {
        numbers[i] = sum - own;
    }
    if (lane == gl_WorkGroupSize.x - 1u) {
        totals[gl_WorkGroupID.x] = sum;
    }
}
