#version 330 core
// The cloth's step by transform feedback, one vertex a mass. Run by ports/cloth.py, variant `feedback`.
//
// In       location 0: position, and mass in w; location 1: previous position
//          positions and previous_positions, buffer textures: those two buffers, for the neighbours
// Uniform  those of verlet.glsl
// Out      out_position_mass and out_prev_position, each a vec4; the second's w is padding

layout(location = 0) in vec4 position_mass;
layout(location = 1) in vec4 prev_position;

uniform samplerBuffer positions, previous_positions;

out vec4 out_position_mass;
out vec4 out_prev_position;

vec3 position_of(int n) {
    return texelFetch(positions, n).xyz;
}

vec3 previous_of(int n) {
    return texelFetch(previous_positions, n).xyz;
}

#include "cloth/verlet.glsl"

void main() {
    out_position_mass = position_mass;
    out_prev_position = prev_position;
    advance(gl_VertexID, out_position_mass, out_prev_position.xyz);
}
