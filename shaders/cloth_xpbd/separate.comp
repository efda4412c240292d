#version 430 core
// Keeps the cloth out of itself: each mass is a sphere, and moves out of the others. Run by
// ports/cloth_xpbd.py. Its twin, which knows of no grid, is `separate` in cpu_reference/cloth_xpbd/twin.py.
//
// In       binding 1: the masses, sorted by cell. This is a copy, so all see each other as they were
//          binding 2: each mass's position at rest, with its radius in w
//          binding 3: where each cell starts, and the last one ends; binding 6: which mass each slot holds
// Uniform  those of cell.glsl; friction; units: of the sum of pushes, in a metre
// Out      binding 0: each mass's move

#include "cloth_xpbd/moving.glsl"
#include "cloth_xpbd/cell.glsl"
#include "colliders/vectors.glsl"

layout(std430, binding = 1) readonly buffer Sorted { Moving sorted[]; };
layout(std430, binding = 2) readonly buffer Spheres { vec4 spheres[]; };
layout(std430, binding = 3) readonly buffer Starts { uint starts[]; };
layout(std430, binding = 6) readonly buffer Order { uint order[]; };

uniform float friction, units;

const float NEAREST = 0.95;  // neighbours overlap at rest, so two masses may come this share of that close

// A cell past the end of the table is one of its first, a lap later.
uint start_of(int cell) {
    return starts[cell % table_size] + uint(cell / table_size) * count;
}

// The share of parting two masses that falls to the first, with the friction between them.
vec3 push_from(Moving own, vec4 sphere, uint slot) {
    Moving other = sorted[slot];
    vec4 other_sphere = spheres[order[slot]];
    vec3 way = way_between(other, own);
    float depth = min(sphere.w + other_sphere.w, NEAREST * distance(sphere.xyz, other_sphere.xyz)) - length(way);
    if (depth <= 0.0) {
        return vec3(0.0);
    }
    vec3 normal = unit(way), slip = own.move - other.move;
    vec3 push = depth * normal - no_longer_than(slip - dot(slip, normal) * normal, friction * depth);
    return push * (own.inverse_mass / (own.inverse_mass + other.inverse_mass));
}

void main() {
    uint slot = gl_GlobalInvocationID.x;
    if (slot >= count || sorted[slot].inverse_mass == 0.0) {
        return;
    }
    Moving own = sorted[slot];
    vec4 sphere = spheres[order[slot]];

    // Atomics order each cell's masses by chance. A sum of integers is the same in any order, so runs repeat.
    ivec3 sum = ivec3(0);
    float greatest = 0.0;
    for (int row = 0; row < 9; row++) {  // of three cells each, which are one run of `sorted`
        int first_cell = number_of(cell_of(own) + ivec3(0, row % 3, row / 3) - 1);
        uint end = start_of(first_cell + 3);
        for (uint other = start_of(first_cell); other < end; other++) {
            vec3 push = push_from(own, sphere, other % count);
            sum += ivec3(units * push);
            greatest = max(greatest, length(push));
        }
    }
    // Pushes that agree must not add up, and each mass goes only half way, or a pile would shiver.
    masses[order[slot]].move += 0.5 * no_longer_than(vec3(sum) / units, greatest);
}
