#version 330 core
// Far from the light, the ground fades into the background. Run by ports/smoke.py.
//
// In       paint
// Uniform  background
// Out      an opaque colour

in vec4 paint;

uniform vec3 background;

out vec4 fragment;

void main() {
    fragment = vec4(mix(background, paint.rgb, paint.a), 1.0);
}
