#version 430 core
// As batched.vert, but the matrix is only fetched. Run by ports/boids.py, variant `matrices`.
//
// In       location 0: a vertex of a pyramid; location 1: its boid, as an unsigned integer
//          binding 2: the matrices of matrices.comp
// Uniform  that of place.glsl
// Out      gl_Position and colour, as place.glsl gives them

#include "boids/place.glsl"

layout(location = 0) in vec3 vertex;
layout(location = 1) in uint boid;

layout(std430, binding = 2) readonly buffer Models { mat4 models[]; };

void main() {
    place(vertex, models[boid]);
}
