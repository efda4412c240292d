#version 430 core
// One boid a draw: the naive way, which batched.vert replaces.
// Run by ports/boids.py, variant `per_boid`.
//
// In       location 0: a vertex of the one shared pyramid
// Uniform  boid: which boid this draw is for; and those of flock.glsl and place.glsl
// Out      gl_Position and colour, as place.glsl gives them

#include "boids/flock.glsl"
#include "boids/place.glsl"

layout(location = 0) in vec3 vertex;

uniform uint boid;

void main() {
    place(vertex, model_of_boid(boid));
}
