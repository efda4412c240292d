#version 330 core
// One step of a lattice, one vertex a mass, by transform feedback. Run by ports/mass_spring_volume.py.
// Its twin, with the same names in the same order, is cpu_reference/mass_spring_volume/twin.py.
//
// In       positions and velocities, buffer textures. A position's w is the mass, below zero if it is pinned
//          location 0: this mass's own position
// Uniform  shape: masses along x, y and z; the scene's parameters by name, with `floor` as floor_height
// Out      out_position_mass and out_velocity, each a vec4; the velocity's w is padding

#include "cloth/spring.glsl"

layout(location = 0) in vec4 position_mass;

uniform samplerBuffer positions, velocities;
uniform ivec3 shape;
uniform float dt, stiffness, damper, damping, rest_length, floor_height, bounce, slip;
uniform vec3 gravity;

out vec4 out_position_mass;
out vec4 out_velocity;

// Element n of a block, counted along x, then y, then z.
ivec3 place_in(ivec3 block, int n) {
    return ivec3(n % block.x, n / block.x % block.y, n / (block.x * block.y));
}

void main() {
    out_position_mass = position_mass;
    out_velocity = texelFetch(velocities, gl_VertexID);
    vec3 position = out_position_mass.xyz;
    vec3 velocity = out_velocity.xyz;
    float mass = out_position_mass.w;
    if (mass < 0.0) {  // pinned: the outputs are already set, to what came in
        return;
    }

    // No list of links is needed. Of the 26 masses around, all but the 8 corners have a spring.
    // A corner is told by its squares, because Intel Macs get abs() of an integer wrong in a vertex shader.
    vec3 force = mass * gravity - damping * velocity;
    for (int k = 0; k < 27; k++) {
        ivec3 offset = place_in(ivec3(3), k) - 1;
        ivec3 there = place_in(shape, gl_VertexID) + offset;
        if (there == clamp(there, ivec3(0), shape - 1) && offset * offset != ivec3(1)) {
            int n = (there.z * shape.y + there.y) * shape.x + there.x;
            vec3 way = texelFetch(positions, n).xyz - position;
            vec3 parting = texelFetch(velocities, n).xyz - velocity;
            force += spring(way, parting, rest_length * length(vec3(offset)), stiffness, damper);
        }
    }

    // The position takes the *new* velocity. Unlike the sheet's step, this one is stable with no damping.
    velocity += force / mass * dt;
    position += velocity * dt;
    if (position.y < floor_height) {
        position.y = floor_height;
        velocity = vec3(slip * velocity.x, bounce * abs(velocity.y), slip * velocity.z);
    }
    out_position_mass.xyz = position;
    out_velocity.xyz = velocity;
}
