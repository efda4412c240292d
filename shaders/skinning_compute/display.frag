#version 450 core
// Run by ports/skinning_compute.py.
//
// In   those of material.glsl
// Out  an opaque colour, under one light that wraps round so that no side is black

#include "skinning_compute/material.glsl"

out vec4 fragment;

const vec3 LIGHT = vec3(-0.3, 0.42, 0.86);

void main() {
    fragment = vec4(albedo() * (0.62 + 0.42 * dot(facing(), LIGHT)), 1.0);
}
