#version 450 core
// A material in daylight. Run by ports/skinning_compute.py, and by skinning_deferred.py for blended parts.
//
// In   eye: the position in the eye's space; those of material.glsl and of daylight.glsl
// Out  the colour, encoded as sRGB; alpha is 1 unless the material is blended

#include "skinning_compute/daylight.glsl"
#include "skinning_compute/material.glsl"

in vec3 eye;

out vec4 fragment;

void main() {
    vec3 glow = emitted();
    vec4 base = base_colour();
    float light = unlit ? 1.0 : daylight(eye, facing());
    fragment = vec4(encoded(light * base.rgb + glow), blended ? base.a : 1.0);
}
