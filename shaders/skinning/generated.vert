#version 450 core
// display.vert without its declarations, which ports/skinning.py writes.
//
// In       position, normal and uv
// Uniform  mvp; normalMatrix. Declaring another here is an error, because nothing would bind it
// Out      gl_Position; v_normal, in the eye's space; v_uv

#include "declarations.vert"

out vec3 v_normal;
out vec2 v_uv;

void main() {
    gl_Position = mvp * vec4(position, 1.0);
    v_normal = normalMatrix * normal;
    v_uv = uv;
}
