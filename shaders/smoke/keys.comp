#version 430 core
// Sorting, the first pass: a key for each living particle. Run by ports/shared/depth_sort.py.
// Its twin is `order` in cpu_reference/particles_gpu/twin.py.
//
// In       binding 0: `alive` particles; binding 2, from system.glsl: the counters
// Uniform  away: the direction in which depth grows, in the particles' own space
// Out      those of order.glsl: the keys and the slots, in the pool's own order, and their count

#include "particles_gpu/system.glsl"
#include "smoke/order.glsl"

layout(std430, binding = 0) readonly buffer Pool { Particle pool[]; };

uniform vec3 away;

void main() {
    uint slot = gl_GlobalInvocationID.x;
    if (slot == 0u) {
        count = alive;
    }
    if (slot < alive) {
        // Where the eye stands would add the same to every depth, so only its direction matters.
        float depth = dot(away, pool[slot].position);
        // NaN is neither before nor after anything, so one runaway particle would upset the order of others.
        keys[slot] = Key(isnan(depth) ? 0.0 : depth, pool[slot].id);
        slots[slot] = slot;
    }
}
