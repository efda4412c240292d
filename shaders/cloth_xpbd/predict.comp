#version 430 core
// Where each mass would go in this substep, if nothing held it. Run by ports/cloth_xpbd.py.
// Its twin is `predict` in cpu_reference/cloth_xpbd/twin.py.
//
// In       those of normal.glsl, where a mass below zero is pinned; binding 2: velocities
//          binding 3: where each pin is to be at the end of the step
// Uniform  dt; gravity, wind, sail; drag: the share of the wind's lead that a mass gains in a substep
//          blending: likewise, of its neighbours' lead
//          pace: 1 / the substeps that remain of the step; furthest: that a mass may move in a substep
// Out      binding 0: each mass, with its move

#include "cloth_xpbd/moving.glsl"
#include "cloth_xpbd/normal.glsl"

layout(std430, binding = 2) readonly buffer Velocities { vec3 velocities[]; };
layout(std430, binding = 3) readonly buffer Targets { vec4 targets[]; };

uniform vec3 gravity, wind;
uniform float dt, sail, drag, blending, pace, furthest;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) {
        return;
    }
    vec3 position = positions[i].xyz, velocity = velocities[i];
    float mass = positions[i].w;
    if (mass < 0.0) {
        masses[i] = Moving(position, 0.0, pace * (targets[i].xyz - position));
        return;
    }
    vec3 acceleration = gravity;
    vec3 nearby = vec3(0.0);
    for (int k = 0; k < 4; k++) {
        nearby += 0.25 * velocities[around[i][k]];
    }
    velocity += blending * (nearby - velocity) + dt * acceleration;
    // The air presses on the cloth's face by the square of its speed, and can at most carry it along.
    vec3 normal = normal_at(i);
    float through = dot(wind - velocity, normal);
    velocity += through * min(dt * sail * abs(through), 1.0) * normal;
    velocity += drag * (wind - velocity);
    masses[i] = Moving(position, 1.0 / mass, no_longer_than(dt * velocity, furthest));
}
