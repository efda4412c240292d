#version 430 core
// One flocking step, one invocation a boid. Run by ports/boids.py.
// Its twin, with the same names in the same order, is cpu_reference/boids/twin.py.
//
// In       binding 0: the flock before the step, as std430 records of 48 bytes
// Out      binding 1: the flock after it, all three fields, for boids 0 to count - 1 and no further
// Uniform  count, goal, and the scene's parameters by name
// Groups   any size along x; the port asks the program, and rounds the number of groups up
//
// The buffers may be longer than the flock, so go by `count` and not by .length().

const uint TILE = 256u;
layout(local_size_x = 256) in;

struct Boid {
    vec3 position;
    vec3 velocity;
    vec3 acceleration;
};

layout(std430, binding = 0) readonly buffer Current { Boid current[]; };
layout(std430, binding = 1) writeonly buffer Next { Boid next[]; };

uniform uint count;
uniform vec3 goal;
uniform float dt, separation, alignment, seeking, cohesion, close_squared, max_speed;

const float SOFTENING = 10.0;  // keeps the pull of a very close boid finite
const float AGILITY = 0.4;     // how much of the wanted velocity a boid takes on in one step

// Every boid reads every other. So the group fetches one tile of the flock together, and all its
// members then read that tile from shared memory.
shared vec3 positions[TILE];
shared vec3 velocities[TILE];

// normalize(vec3(0)) is undefined, and one NaN would reach the whole flock in a step.
vec3 unit(vec3 v) {
    return dot(v, v) > 0.0 ? normalize(v) : vec3(0.0);
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint lane = gl_LocalInvocationIndex;

    // An invocation past the end may not return yet: its whole group must reach every barrier().
    // It flies the last boid again, and writes nothing.
    uint last = count - 1u;
    vec3 position = current[min(i, last)].position;
    vec3 velocity = current[min(i, last)].velocity;

    vec3 apart = vec3(0.0), along = vec3(0.0), centre = vec3(0.0);
    for (uint first = 0u; first < count; first += TILE) {
        Boid fetched = current[min(first + lane, last)];
        positions[lane] = fetched.position;
        velocities[lane] = fetched.velocity;
        barrier();  // the tile is complete

        // A boid meets itself too. That adds zero to both rules, and belongs in the centre.
        uint filled = min(TILE, count - first);
        for (uint j = 0u; j < filled; j++) {
            vec3 away = position - positions[j];
            float distance_squared = dot(away, away);
            if (distance_squared < close_squared) {
                apart += away;
            }
            along += (velocities[j] - velocity) / (distance_squared + SOFTENING);
            centre += positions[j];
        }
        barrier();  // everyone is done with it
    }

    vec3 acceleration = separation * apart
                      + alignment * along
                      + seeking * unit(goal - position)
                      + cohesion * unit(centre / float(count) - position);
    vec3 wanted = velocity + dt * acceleration;
    if (length(wanted) > max_speed) {
        wanted = max_speed * unit(wanted);
    }

    if (i < count) {
        next[i] = Boid(position + dt * velocity, mix(velocity, wanted, AGILITY), acceleration);
    }
}
