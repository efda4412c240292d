#version 430 core
// A plain colour. Run by ports/boids.py, and borrowed by other ports.
//
// In   colour, interpolated
// Out  that colour, opaque

in vec3 colour;

out vec4 fragment;

void main() {
    fragment = vec4(colour, 1.0);
}
