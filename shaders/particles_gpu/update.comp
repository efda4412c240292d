#version 430 core
// Every updater, one invocation a particle. A survivor takes the next free slot of the other pool, and
// the dead are simply not copied: that is the whole of the compaction.
// Run by ports/particles_gpu.py. Its twin is the updaters of cpu_reference/particles/twin.py.
//
// In       binding 0: `to_update` particles; those of system.glsl
// Uniform  dt; with HAS_COLLIDERS, restitution and those of colliders.glsl
// Out      binding 1: the survivors, in any order; `alive`: how many

#include "particles_gpu/system.glsl"
#ifdef HAS_COLLIDERS
#include "colliders/colliders.glsl"
uniform float restitution;  // the share of its speed towards a collider that a particle gets back
#endif

layout(local_size_x = 256) in;

layout(std430, binding = 0) readonly buffer Pool { Particle pool[]; };
layout(std430, binding = 1) writeonly buffer Next { Particle next[]; };

uniform float dt;

const uint EULER = 0u, FLOOR = 1u, ATTRACTOR = 2u, AGEING = 3u;
const uint COLOUR_BY_AGE = 4u, COLOUR_BY_POSITION = 5u;  // 6 colours by velocity
const uint DRAG = 7u, WAVE = 8u;

void main() {
    if (gl_GlobalInvocationID.x >= to_update) {
        return;
    }
    Particle p = pool[gl_GlobalInvocationID.x];
    vec3 acceleration = vec3(0.0);

    for (uint n = first_part; n < end_part; n++) {
        Part row = parts[n];
        if (row.kind == EULER) {
            vec3 gravity = row.a.xyz;
            bool scales_twice = bool(row.b.x);
            acceleration += scales_twice ? dt * gravity : gravity;
            p.velocity += dt * acceleration;
            p.position += dt * p.velocity;
        } else if (row.kind == FLOOR) {
            float height = row.a.x, bounce = row.b.x;
            bool traps = bool(row.c.x);
            if (p.position.y < height) {
                if (traps) {
                    acceleration.y = max(acceleration.y, 0.0);
                    p.velocity.y -= (1.0 + bounce) * p.velocity.y;
                } else {
                    p.position.y = height;
                    p.velocity.y *= p.velocity.y < 0.0 ? -bounce : 1.0;
                }
            }
        } else if (row.kind == DRAG) {
            float rate = row.a.x;
            p.velocity *= exp(-rate * dt);
        } else if (row.kind == WAVE) {  // a Turbulence is a dozen of these
            vec3 wave_vector = row.a.xyz, velocity = row.c.xyz;
            float phase = row.b.x;
            p.position += dt * velocity * cos(dot(wave_vector, p.position) + phase);
        } else if (row.kind == ATTRACTOR) {
            vec3 centre = row.a.xyz;
            float strength = row.a.w;
            vec3 way = centre - p.position;
            if (dot(way, way) > 0.0) {
                acceleration += way * (strength / dot(way, way));
            }
        } else if (row.kind == AGEING) {
            p.time.x -= dt;
            p.time.z = 1.0 - p.time.x * p.time.w;
            if (p.time.x < 0.0) {
                return;
            }
        } else {
            p.colour = mix(p.start_colour, p.end_colour, p.time.z);
            if (row.kind != COLOUR_BY_AGE) {
                vec3 source = row.kind == COLOUR_BY_POSITION ? p.position : p.velocity;
                vec3 least = row.a.xyz, greatest = row.b.xyz;
                p.colour.rgb = (source - least) / (greatest - least);
            }
        }
    }
#ifdef HAS_COLLIDERS
    if (bool(collider_count)) {
        // The move is taken again from its start, whichever updaters made it, so nothing thin can be missed.
        vec3 move = p.position - pool[gl_GlobalInvocationID.x].position;
        p.position = pool[gl_GlobalInvocationID.x].position;
        fly(p.position, p.velocity, move, restitution, 1.0 / dt);
    }
#endif
    // atomicAdd gives the count as it was, so no two survivors get the same slot.
    next[atomicAdd(alive, 1u)] = p;
}
