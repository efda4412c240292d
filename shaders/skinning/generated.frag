#version 450 core
// display.frag without its uniforms, which ports/skinning.py writes.
//
// In       v_normal, v_uv
// Uniform  tex; diffuseColor; lightDirection. Declaring another here is an error: nothing would bind it
// Out      as display.frag

#include "declarations.frag"

in vec3 v_normal;
in vec2 v_uv;

out vec4 fragment;

void main() {
    fragment = texture(tex, v_uv)
             * vec4(diffuseColor * max(0.0, dot(normalize(v_normal), lightDirection)), 1.0);
}
