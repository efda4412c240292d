#version 330 core
// A Cloth's one colour, in the daylight that a Character has. It follows shaders/cloth/surface.vert.
//
// In       eye and normal, in the eye's space; those of daylight.glsl
// Uniform  first: the colour, as sRGB

#include "lighting/daylight.glsl"
#include "lighting/tone_map.glsl"
#include "skinning_compute/srgb.glsl"

in vec3 eye;
in vec3 normal;

uniform vec3 first;

out vec4 fragment;

void main() {
    vec3 N = normal == vec3(0.0) ? towards_eye(eye) : normalize(gl_FrontFacing ? normal : -normal);
    // The tone mapping takes out a gloss of F90, which cloth lacks. Without this, dark dyes would turn black.
    fragment = vec4(encoded(tone_mapped(matte(mix(decoded(first), vec3(1.0), F90), eye, N))), 1.0);
}
