#version 330 core
// One flat colour a drop. Run by both variants of ports/instancing.py.
//
// In   colour, flat
// Out  that colour, opaque

flat in vec3 colour;

out vec4 fragment;

void main() {
    fragment = vec4(colour, 1.0);
}
