#version 330 core
// Takes each particle into the eye's space, for quad.geom. Run by ports/particles_quads.py.
//
// In       locations 0 to 3: position, with w = 1; RGBA; angle, in radians; tile, an unsigned integer
// Uniform  view
// Out      gl_Position, in the eye's space; particle: the other three

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 colour;
layout(location = 2) in float angle;
layout(location = 3) in uint tile;

uniform mat4 view;

out Particle {
    vec4 colour;
    float angle;
    flat uint tile;
} particle;

void main() {
    gl_Position = view * position;
    particle.colour = colour;
    particle.angle = angle;
    particle.tile = tile;
}
