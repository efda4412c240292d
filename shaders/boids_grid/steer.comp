#version 430 core
// From what a boid has gathered to its next velocity and position. Run by ports/boids_grid.py.
// Its twin, with the same names in the same order, is cpu_reference/boids_grid/twin.py.
//
// In       binding 0: the flock; binding 2: each boid's Sums
// Uniform  centre and box: its middle, and half its sides; predator: where it is; the parameters by name
// Out      binding 0, in place: a boid reads no other here, so there is no need for a second copy

#include "boids_grid/boid.glsl"

layout(std430, binding = 0) buffer Flock { Boid flock[]; };
layout(std430, binding = 2) readonly buffer AllSums { Sums all_sums[]; };

uniform vec3 centre, box, predator;
uniform float dt, cohesion, alignment, separation, min_speed, max_speed, walls, fear, fear_radius;

// normalize(vec3(0)) is undefined.
vec3 unit(vec3 v) {
    return v == vec3(0.0) ? v : normalize(v);
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) {
        return;
    }
    vec3 position = flock[i].position;
    vec3 velocity = flock[i].velocity;
    Sums sums = all_sums[i];

    // The walls are soft: they pull only on a boid that is outside. Fear fades with distance.
    vec3 away = position - predator;
    vec3 acceleration = walls * (clamp(position, centre - box, centre + box) - position);
    acceleration += fear * max(1.0 - length(away) / fear_radius, 0.0) * unit(away);
    // Reynolds' three rules.
    if (sums.neighbours > 0u) {
        acceleration += cohesion * (sums.together / float(sums.neighbours));
        acceleration += alignment * (sums.along / float(sums.neighbours) - velocity);
        acceleration -= separation * sums.apart;
    }
    vec3 wanted = velocity + dt * acceleration;
    velocity = clamp(length(wanted), min_speed, max_speed) * unit(wanted);
    flock[i] = Boid(position + dt * velocity, sums.neighbours, velocity);
}
