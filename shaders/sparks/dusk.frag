#version 430 core
// The colour that the picture is multiplied by. Run by ports/sparks.py, with dusk.vert.
//
// Uniform  daylight
// Out      that, with an alpha of 1

uniform vec3 daylight;

out vec4 fragment;

void main() {
    fragment = vec4(daylight, 1.0);
}
