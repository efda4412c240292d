#version 430 core
// Counts the births in, and writes the command for update.comp, so the host never needs to know how many
// are alive. One invocation. Run by ports/particles_gpu.py.
//
// In       those of system.glsl
// Uniform  end_birth: how many births all the emitters wanted; group_size: that of update.comp
// Out      the counters. `alive` becomes 0, for update.comp to count the survivors into

#include "particles_gpu/system.glsl"

layout(local_size_x = 1) in;

uniform uint end_birth, group_size;

void main() {
    uint births = min(end_birth, capacity - alive);
    born += births;
    to_update = alive + births;
    groups_x = (to_update + group_size - 1u) / group_size;
    alive = 0u;
}
