#version 330 core
// The ground and what stands on it. Run by ports/smoke.py.
//
// In       location 0: position; location 1: a colour that is already lit, and how much of it shows
// Uniform  view_projection; flicker: the brightness of that light now
// Out      gl_Position; paint

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 colour;

uniform mat4 view_projection;
uniform float flicker;

out vec4 paint;

void main() {
    gl_Position = view_projection * vec4(position, 1.0);
    paint = vec4(flicker * colour.rgb, colour.a);
}
