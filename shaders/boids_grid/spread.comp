#version 430 core
// The second half of the prefix sum that scan.comp began. Run by ports/boids_grid.py, variant `grid`.
//
// In       binding 3: `count` sums within blocks; binding 5: for each block, the sum of all before it
// Uniform  count; block_size: that of scan.comp's groups, which need not be the size of these
// Out      binding 3: the two added

layout(local_size_x = 256) in;

layout(std430, binding = 3) buffer Numbers { uint numbers[]; };
layout(std430, binding = 5) readonly buffer Totals { uint totals[]; };

uniform uint count, block_size;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        numbers[i] += totals[i / block_size];
    }
}
