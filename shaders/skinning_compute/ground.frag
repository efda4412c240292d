#version 450 core
// A grey disc in daylight, which fades into the background. Run by ports/shared/daylight.py.
//
// In       eye; normal; spot; those of daylight.glsl
// Uniform  background
// Out      an opaque colour

#include "lighting/daylight.glsl"
#include "lighting/tone_map.glsl"
#include "skinning_compute/srgb.glsl"

in vec3 eye;
in vec3 normal;
in vec2 spot;

uniform vec3 background;

out vec4 fragment;

const float GREY = 0.2;

void main() {
    vec3 lit = encoded(tone_mapped(matte(vec3(GREY), eye, normalize(normal))));
    fragment = vec4(mix(lit, background, smoothstep(0.25, 1.0, length(spot))), 1.0);
}
