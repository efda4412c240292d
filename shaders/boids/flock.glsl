// The flock for those who only read it, and each boid's model matrix.
//
// In       binding 0: the flock, as flock.comp wrote it
// Uniform  scale: a boid's size
// Gives    model_of_boid(boid)

#include "boids/model.glsl"

struct Boid {
    vec3 position;
    vec3 velocity;
    vec3 acceleration;
};

layout(std430, binding = 0) readonly buffer Flock { Boid flock[]; };

uniform float scale;

mat4 model_of_boid(uint boid) {
    return model_of(flock[boid].position, flock[boid].velocity, scale);
}
