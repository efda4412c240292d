#version 330 core
// Every drop in one draw: four vertices an instance, one instance a drop.
// Run by ports/instancing.py, variant `instanced`.
//
// In       location 0, a_pos: the drop's centre in pixels, two floats, once an instance
//          location 1, a_size: its side in pixels, once an instance
// Uniform  u_pm: pixels to clip space
// Out      gl_Position: a corner of the drop's square; colour: shade(a_size)

#include "instancing/corner.glsl"

layout(location = 0) in vec4 a_pos;  // fed with two floats; GL fills in z = 0 and w = 1
layout(location = 1) in float a_size;

uniform mat4 u_pm;

flat out vec3 colour;

void main() {
    gl_Position = u_pm * vec4(a_pos.xy + a_size * corner(), 0.0, 1.0);
    colour = shade(a_size);
}
