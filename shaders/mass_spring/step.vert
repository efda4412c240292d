#version 330 core
// One spring step, one vertex a mass. Nothing is drawn: transform feedback captures the outputs.
// Run by ports/mass_spring.py.
// Its twin, with the same names in the same order, is cpu_reference/mass_spring/twin.py.
//
// In       location 0: position, and mass in w; location 1: velocity; location 2: four links
//          positions, a buffer texture on unit 0: every mass's location 0, before the step
// Uniform  the scene's parameters by name
// Out      out_position_mass and out_velocity, each a vec4; the velocity's w is padding

layout(location = 0) in vec4 position_mass;
layout(location = 1) in vec3 velocity;
layout(location = 2) in ivec4 links;

// An attribute gives a vertex its own mass only. Neighbours come from the same buffer, as a texture.
uniform samplerBuffer positions;

uniform float dt, stiffness, damping, rest_length;
uniform vec3 gravity;

out vec4 out_position_mass;
out vec4 out_velocity;

const int NO_LINK = -1;
const float MAX_MOVE = 25.0;  // along each axis, in one step

void main() {
    vec3 position = position_mass.xyz;
    float mass = position_mass.w;

    vec3 force = mass * gravity - damping * velocity;
    bool is_fixed = true;  // until a link is found
    for (int k = 0; k < 4; k++) {
        if (links[k] != NO_LINK) {
            is_fixed = false;
            vec3 spring = texelFetch(positions, links[k]).xyz - position;
            float span = length(spring);
            if (span > 0.0) {  // a spring of no length has no direction
                force += stiffness * (span - rest_length) * (spring / span);
            }
        }
    }

    vec3 acceleration = is_fixed ? vec3(0.0) : force / mass;
    vec3 move = velocity * dt + 0.5 * acceleration * dt * dt;
    out_position_mass = vec4(position + clamp(move, -MAX_MOVE, MAX_MOVE), mass);
    out_velocity = vec4(velocity + acceleration * dt, 0.0);
}
