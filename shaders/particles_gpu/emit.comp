#version 430 core
// One emitter's births, one invocation each, into the slots after the living.
// Run by ports/particles_gpu.py. Its twin is the generators of cpu_reference/particles/twin.py.
//
// In       those of system.glsl
// Uniform  seed; first_birth, end_birth: this emitter's, among all that this step wants
// Out      binding 0: the newborn. A birth that finds the pool full is dropped

#include "particles_gpu/system.glsl"

layout(local_size_x = 256) in;

layout(std430, binding = 0) writeonly buffer Pool { Particle pool[]; };

uniform uint seed, first_birth, end_birth;

const uint BOX_POSITION = 0u, ROUND_POSITION = 1u, COLOURS = 2u, BOX_VELOCITY = 3u;
const uint SPHERE_VELOCITY = 4u, VELOCITY_FROM_POSITION = 5u, LIFE = 6u;
const uint DRAWS = 8u;  // set aside for each generator
const float PI = 3.14159265;

// Chris Wellons' lowbias32 hash.
uvec4 hashed(uvec4 x) {
    x = (x ^ x >> 16) * 0x7FEB352Du;
    x = (x ^ x >> 15) * 0x846CA68Bu;
    return x ^ x >> 16;
}

// Four numbers from [0, 1). They depend on the id and never on the slot, which is a matter of chance.
vec4 uniforms(uint id, uint first_draw) {
    uvec4 streams = hashed(hashed(uvec4(seed)) + first_draw + uvec4(0, 1, 2, 3));
    return vec4(hashed(id + streams) >> 8) / 16777216.0;
}

void main() {
    uint birth = first_birth + gl_GlobalInvocationID.x;
    if (birth >= end_birth || alive + birth >= capacity) {
        return;
    }
    vec4 white = vec4(1.0);
    Particle p = Particle(vec3(0.0), born + birth, vec3(0.0), white, white, white, vec4(1.0, 1.0, 0.0, 1.0));

    for (uint n = first_part; n < end_part; n++) {
        Part g = parts[n];
        uint first_draw = (n - first_part) * DRAWS;
        vec4 u = uniforms(p.id, first_draw);
        if (g.kind == BOX_POSITION) {
            p.position = mix(g.a.xyz - g.b.xyz, g.a.xyz + g.b.xyz, u.xyz);
        } else if (g.kind == ROUND_POSITION) {
            float angle = 2.0 * PI * u.x;
            p.position = g.a.xyz + vec3(g.b.x * sin(angle), g.c.x * cos(angle), 0.0);
        } else if (g.kind == COLOURS) {
            p.start_colour = mix(g.a, g.b, u);
            p.end_colour = mix(g.c, g.d, uniforms(p.id, first_draw + 4u));
        } else if (g.kind == BOX_VELOCITY) {
            p.velocity = mix(g.a.xyz, g.b.xyz, u.xyz);
        } else if (g.kind == SPHERE_VELOCITY) {
            float tilt = mix(-PI, PI, u.x), turn = mix(-PI, PI, u.y);
            p.velocity = mix(g.a.x, g.b.x, u.z)
                       * vec3(sin(tilt) * cos(turn), sin(tilt) * sin(turn), cos(tilt));
        } else if (g.kind == VELOCITY_FROM_POSITION) {
            p.velocity = mix(g.b.x, g.c.x, u.x) * (p.position - g.a.xyz);
        } else if (g.kind == LIFE) {
            float life = mix(g.a.x, g.b.x, u.x);
            p.time = vec4(life, life, 0.0, 1.0 / life);
        }
    }
    pool[alive + birth] = p;
}
