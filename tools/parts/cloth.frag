#version 330 core
// A Cloth's one colour, lit on whichever side shows. It follows shaders/cloth/surface.vert.
//
// In       normal, in the eye's space
// Uniform  first: the colour; towards_light: a unit vector in the eye's space

in vec3 normal;

uniform vec3 first, towards_light;

out vec4 fragment;

void main() {
    float facing = normal == vec3(0.0) ? 0.0 : dot(normalize(gl_FrontFacing ? normal : -normal), towards_light);
    fragment = vec4(first * (0.6 + 0.4 * facing), 1.0);
}
