// The neighbour loop, shared by all_pairs.comp and gather.comp. Its twin is the loop in
// cpu_reference/boids_grid/twin.py.
//
// In       boids, a buffer texture on unit 0: two texels a Boid, the position's and the velocity's.
//          llvmpipe reads a texture nearly twice as fast as a storage buffer, and a GPU no slower
//          binding 2: each boid's Sums, from the passes before this one
// Uniform  view_radius, separation_radius; pass: 0 for a step's first dispatch
// Gives    sums_so_far(boid); meet(sums, position, first, end), which adds the boids first to end - 1

#include "boids_grid/boid.glsl"

layout(binding = 0) uniform samplerBuffer boids;
layout(std430, binding = 2) buffer AllSums { Sums all_sums[]; };

uniform float view_radius, separation_radius;
uniform uint pass;

const float SOFTENING = 0.01;  // keeps the push of a very close boid finite

vec3 position_of(uint boid) {
    return texelFetch(boids, int(2u * boid)).xyz;
}

Sums sums_so_far(uint boid) {
    return pass == 0u ? Sums(vec3(0.0), 0u, vec3(0.0), vec3(0.0)) : all_sums[boid];
}

void meet(inout Sums sums, vec3 position, uint first, uint end) {
    for (uint j = first; j < end; j++) {
        vec3 way = position_of(j) - position;
        float distance_squared = dot(way, way);
        if (distance_squared < view_radius * view_radius && distance_squared > 0.0) {
            sums.neighbours++;
            sums.together += way;
            sums.along += texelFetch(boids, int(2u * j + 1u)).xyz;
            if (distance_squared < separation_radius * separation_radius) {
                sums.apart += way / (distance_squared + SOFTENING);
            }
        }
    }
}
