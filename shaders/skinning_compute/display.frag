#version 450 core
// A material in daylight. Run by ports/skinning_compute.py, and by skinning_deferred.py for blended parts.
//
// In   eye: the position in the eye's space; those of material.glsl and of daylight.glsl
// Out  the colour, encoded as sRGB; alpha is 1 unless the material is blended

#include "lighting/daylight.glsl"
#include "lighting/tone_map.glsl"
#include "skinning_compute/material.glsl"

in vec3 eye;

out vec4 fragment;

void main() {
    vec3 glow = emitted(), orm = occlusion_roughness_metallic(), N = facing();
    vec4 base = base_colour();
    vec3 shown = base.rgb;
    if (!unlit) {
        shown = tone_mapped(in_daylight(Surface(N, base.rgb, orm.r, orm.g, orm.b), eye) + glow);
    }
    fragment = vec4(encoded(shown), blended ? base.a : 1.0);
}
