#version 450 core
// The ground under a herd, in daylight, fading into the haze. Run by ports/herd.py, with
// skinning_compute/ground.vert.
//
// In       eye; normal; spot: x and z, from -1 to 1; those of daylight.glsl
// Uniform  soil, linear; haze, encoded
// Out      an opaque colour

#include "lighting/daylight.glsl"
#include "lighting/tone_map.glsl"
#include "skinning_compute/srgb.glsl"

in vec3 eye;
in vec3 normal;
in vec2 spot;

uniform vec3 soil, haze;

out vec4 fragment;

void main() {
    vec3 lit = encoded(tone_mapped(matte(soil, eye, normalize(normal))));
    fragment = vec4(mix(lit, haze, smoothstep(0.2, 1.0, length(spot))), 1.0);
}
