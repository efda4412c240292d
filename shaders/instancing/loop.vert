#version 330 core
// One drop a draw: the naive way, which instanced.vert replaces.
// Run by ports/instancing.py, variant `loop`.
//
// In       nothing but gl_VertexID
// Uniform  u_pm: pixels to clip space
//          u_mm: this drop's model matrix, which scales x and y by its side and moves it into place
// Out      gl_Position: a corner of the drop's square; colour: shade(side)

#include "instancing/corner.glsl"

uniform mat4 u_pm;
uniform mat4 u_mm;

flat out vec3 colour;

void main() {
    gl_Position = u_pm * (u_mm * vec4(corner(), 0.0, 1.0));
    colour = shade(u_mm[0].x);
}
