#version 430 core
// Counts the births in, and writes the command for update.comp, so the host never needs to know how many
// are alive. One invocation. Run by ports/particles_gpu.py.
//
// In       those of system.glsl
// Uniform  end_birth: how many births all the emitters wanted
// Out      the counters. `alive` becomes 0, for update.comp to count the survivors into

#include "particles_gpu/system.glsl"

layout(local_size_x = 1) in;

uniform uint end_birth;

const uint GROUP = 256u;  // of update.comp

void main() {
    uint births = min(end_birth, capacity - alive);
    born += births;
    to_update = alive + births;
    groups_x = (to_update + GROUP - 1u) / GROUP;
    alive = 0u;
}
