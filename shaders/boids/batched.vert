#version 430 core
// The whole flock in one draw. Every boid's pyramid lies at the origin, and each vertex knows its boid.
// Run by ports/boids.py, variant `batched`.
//
// In       location 0: a vertex of a pyramid; location 1: its boid, as an unsigned integer
// Uniform  those of flock.glsl and place.glsl
// Out      gl_Position and colour, as place.glsl gives them

#include "boids/flock.glsl"
#include "boids/place.glsl"

layout(location = 0) in vec3 vertex;
layout(location = 1) in uint boid;

void main() {
    // All five vertices of a boid build this same matrix. The `matrices` variant builds it once.
    place(vertex, model_of_boid(boid));
}
