#version 430 core
// Add to each value the sum of all the work groups before its own.
layout(local_size_x = 128) in;
layout(std430, binding = 0) buffer Values { float values[]; };
layout(std430, binding = 1) readonly buffer Totals { float totals[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (gl_WorkGroupID.x > 0u && i < values.length()) values[i] += totals[gl_WorkGroupID.x - 1u];
}
