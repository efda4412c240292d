#version 430 core
// Turns each boid from the colliders that are near, and takes its move again so that it cannot enter one.
// Run by ports/boids_grid.py after steer.comp. Its twin is `avoid` in cpu_reference/boids_grid/twin.py.
//
// In       binding 0: the flock, which has just moved as if there were no colliders; those of colliders.glsl
// Uniform  dt; rate: 1 / dt; avoidance, avoidance_radius
// Out      binding 0, in place

#include "boids_grid/boid.glsl"
#include "colliders/colliders.glsl"

layout(std430, binding = 0) buffer Flock { Boid flock[]; };

uniform float dt, rate, avoidance, avoidance_radius;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) {
        return;
    }
    vec3 velocity = flock[i].velocity;
    vec3 position = flock[i].position - dt * velocity;

    // The push fades with distance, as fear does. It changes a boid's heading, and not its speed.
    vec3 push = vec3(0.0);
    for (int k = 0; k < collider_count; k++) {
        Surface surface = surface_of(k, position);
        push += clamp(1.0 - surface.gap / avoidance_radius, 0.0, 1.0) * surface.normal;
    }
    velocity = length(velocity) * unit(velocity + dt * avoidance * push);

    fly(position, velocity, dt * velocity, 0.0, rate);
    flock[i].position = position;
    flock[i].velocity = velocity;
}
