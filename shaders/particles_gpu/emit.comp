#version 430 core
// One emitter's births, one invocation each, into the slots after the living.
// Run by ports/particles_gpu.py. Its twin is the generators of cpu_reference/particles/twin.py.
//
// In       those of system.glsl
// Uniform  seed; first_birth, end_birth: this emitter's, among all that this step wants
// Out      binding 0: the newborn. A birth that finds the pool full is dropped

#include "particles_gpu/options.glsl"
#include "particles_gpu/random.glsl"
#include "particles_gpu/system.glsl"

layout(local_size_x = 256) in;

layout(std430, binding = 0) writeonly buffer Pool { Particle pool[]; };

uniform uint first_birth, end_birth;

const uint BOX_POSITION = 0u, ROUND_POSITION = 1u, COLOURS = 2u, BOX_VELOCITY = 3u;
const uint SPHERE_VELOCITY = 4u, VELOCITY_FROM_POSITION = 5u, LIFE = 6u, SIZE = 7u;
const float PI = 3.14159265;

void main() {
    uint birth = first_birth + gl_GlobalInvocationID.x;
    if (birth >= end_birth || alive + birth >= capacity) {
        return;
    }
    Particle p;
    p.id = born + birth;
    p.position = p.velocity = vec3(0.0);
    p.colour = p.start_colour = p.end_colour = vec4(1.0);
    p.time = vec4(1.0, 1.0, 0.0, 1.0);
#ifdef HAS_SIZE
    p.size = vec2(-1.0);  // none
#endif

    // Every invocation follows the same rows, so these branches never part a group.
    for (uint n = first_part; n < end_part; n++) {
        Part row = parts[n];
        uint first_draw = (n - first_part) * DRAWS;
        vec4 u = uniforms(p.id, first_draw);  // four random numbers from 0 to 1
        if (row.kind == BOX_POSITION) {
            vec3 centre = row.a.xyz, reach = row.b.xyz;
            p.position = mix(centre - reach, centre + reach, u.xyz);
        } else if (row.kind == ROUND_POSITION) {
            vec3 centre = row.a.xyz;
            float radius_x = row.b.x, radius_y = row.c.x;
            float angle = 2.0 * PI * u.x;
            p.position = centre + vec3(radius_x * sin(angle), radius_y * cos(angle), 0.0);
        } else if (row.kind == COLOURS) {
            vec4 start_least = row.a, start_greatest = row.b;
            vec4 end_least = row.c, end_greatest = row.d;
            p.start_colour = mix(start_least, start_greatest, u);
            p.end_colour = mix(end_least, end_greatest, uniforms(p.id, first_draw + 4u));
        } else if (row.kind == BOX_VELOCITY) {
            vec3 least = row.a.xyz, greatest = row.b.xyz;
            p.velocity = mix(least, greatest, u.xyz);
        } else if (row.kind == SPHERE_VELOCITY) {
            float slowest = row.a.x, fastest = row.b.x;
            // Slices of a sphere that are equally thick have equal areas. So z is even, and the tilt is not.
            float z = 1.0 - 2.0 * u.x, across = 2.0 * sqrt(u.x * (1.0 - u.x));
            if (bool(row.c.x)) {  // crowds_poles
                float tilt = mix(-PI, PI, u.x);
                z = cos(tilt);
                across = sin(tilt);
            }
            float turn = mix(-PI, PI, u.y);
            p.velocity = mix(slowest, fastest, u.z) * vec3(across * cos(turn), across * sin(turn), z);
        } else if (row.kind == VELOCITY_FROM_POSITION) {
            vec3 origin = row.a.xyz;
            float least_scale = row.b.x, greatest_scale = row.c.x;
            p.velocity = mix(least_scale, greatest_scale, u.x) * (p.position - origin);
        } else if (row.kind == LIFE) {
            float shortest = row.a.x, longest = row.b.x;
            float life = mix(shortest, longest, u.x);
            p.time = vec4(life, life, 0.0, 1.0 / life);
#ifdef HAS_SIZE
        } else if (row.kind == SIZE) {
            p.size = vec2(row.a.x, row.b.x);
#endif
        }
    }
    // `alive` does not change until tally.comp, so each birth knows its slot with no atomic.
    pool[alive + birth] = p;
}
