#version 430 core
// Each work group sums its own 128 values in place, and leaves their total for the level above.
layout(local_size_x = 128) in;
layout(std430, binding = 0) buffer Values { float values[]; };
layout(std430, binding = 1) writeonly buffer Totals { float totals[]; };
shared float sums[128];

void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
    sums[lane] = i < values.length() ? values[i] : 0.0;
    for (uint gap = 1u; gap < 128u; gap *= 2u) {
        barrier();  // all have written
        float left = lane >= gap ? sums[lane - gap] : 0.0;
        barrier();  // all have read
        sums[lane] += left;
    }
    if (i < values.length()) values[i] = sums[lane];
    if (lane == 127u) totals[gl_WorkGroupID.x] = sums[lane];
}
