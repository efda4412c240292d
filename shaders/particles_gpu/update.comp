#version 430 core
// Every updater, one invocation a particle. A survivor takes the next free slot of the other pool, and
// the dead are simply not copied: that is the whole of the compaction.
// Run by ports/particles_gpu.py. Its twin is the updaters of cpu_reference/particles/twin.py.
//
// In       binding 0: `to_update` particles; those of system.glsl
// Uniform  dt
// Out      binding 1: the survivors, in any order; `alive`: how many

#include "particles_gpu/system.glsl"

layout(local_size_x = 256) in;

layout(std430, binding = 0) readonly buffer Pool { Particle pool[]; };
layout(std430, binding = 1) writeonly buffer Next { Particle next[]; };

uniform float dt;

const uint EULER = 0u, FLOOR = 1u, ATTRACTOR = 2u, AGEING = 3u;
const uint COLOUR_BY_AGE = 4u, COLOUR_BY_POSITION = 5u;  // the one kind left colours by velocity

void main() {
    if (gl_GlobalInvocationID.x >= to_update) {
        return;
    }
    Particle p = pool[gl_GlobalInvocationID.x];
    vec3 acceleration = vec3(0.0);

    for (uint n = first_part; n < end_part; n++) {
        Part u = parts[n];
        if (u.kind == EULER) {
            acceleration += dt * u.a.xyz;
            p.velocity += dt * acceleration;
            p.position += dt * p.velocity;
        } else if (u.kind == FLOOR) {
            if (p.position.y < u.a.x) {
                acceleration.y = max(acceleration.y, 0.0);
                p.velocity.y -= (1.0 + u.b.x) * p.velocity.y;
            }
        } else if (u.kind == ATTRACTOR) {
            vec3 way = u.a.xyz - p.position;
            if (dot(way, way) > 0.0) {
                acceleration += way * (u.a.w / dot(way, way));
            }
        } else if (u.kind == AGEING) {
            p.time.x -= dt;
            p.time.z = 1.0 - p.time.x * p.time.w;
            if (p.time.x < 0.0) {
                return;
            }
        } else {
            p.colour = mix(p.start_colour, p.end_colour, p.time.z);
            if (u.kind != COLOUR_BY_AGE) {
                vec3 source = u.kind == COLOUR_BY_POSITION ? p.position : p.velocity;
                p.colour.rgb = (source - u.a.xyz) / (u.b.xyz - u.a.xyz);
            }
        }
    }
    next[atomicAdd(alive, 1u)] = p;
}
