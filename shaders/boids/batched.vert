#version 430 core
// The whole flock in one draw. Every boid's pyramid lies at the origin, and each vertex knows its boid.
// Run by ports/boids.py, variant `batched`.
//
// In       location 0: a vertex of a pyramid; location 1: its boid, as an unsigned integer
// Uniform  those of place.glsl
// Out      gl_Position and colour, as place.glsl gives them

#include "boids/place.glsl"

layout(location = 0) in vec3 vertex;
layout(location = 1) in uint boid;

void main() {
    place(vertex, boid);
}
