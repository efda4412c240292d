#version 430 core
// The end of a substep. The colliders have the last word, and the velocity is whatever the move came to.
// Run by ports/cloth_xpbd.py. Its twin is `settle` in cpu_reference/cloth_xpbd/twin.py.
//
// In       binding 0: the masses; binding 3: each one's radius, in w; binding 4: its leeway, in w
//          those of colliders.glsl
// Uniform  dt; furthest; friction; clearance: the share of its radius that a mass stays off a collider
//          share: of the step, that this substep takes; left: the share that remains after it
// Out      binding 1: positions, with w left alone; binding 2: velocities

#include "cloth_xpbd/moving.glsl"
#include "colliders/colliders.glsl"

layout(std430, binding = 1) writeonly buffer Positions { vec4 positions[]; };
layout(std430, binding = 2) writeonly buffer Velocities { vec3 velocities[]; };
layout(std430, binding = 3) readonly buffer Spheres { vec4 spheres[]; };
layout(std430, binding = 4) readonly buffer Targets { vec4 targets[]; };

uniform float dt, furthest, friction, clearance, share, left;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) {
        return;
    }
    Move move = Move(masses[i].position, masses[i].move, targets[i].w, share, left);
    vec3 end = move.start + move.way;
    if (masses[i].inverse_mass > 0.0) {
        // `furthest` is so short that no mass can leap through another, or across its clearance.
        move.way = no_longer_than(move.way, furthest);
        end = slide(move, clearance * spheres[i].w, friction);
    }
    positions[i].xyz = end;
    velocities[i] = no_longer_than(move.way, furthest) / dt;  // or a deep push would fling the cloth
}
