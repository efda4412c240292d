#version 430 core
// Run by ports/boids.py and ports/boids_grid.py.
//
// In   colour, interpolated
// Out  that colour, opaque

in vec3 colour;

out vec4 fragment;

void main() {
    fragment = vec4(colour, 1.0);
}
