#version 330 core
// Cuts a point's square down to a disc. Run by ports/mass_spring.py.
//
// In   colour, flat; gl_PointCoord
// Out  that colour, opaque, inside the disc; nothing outside it

flat in vec3 colour;

out vec4 fragment;

void main() {
    if (length(gl_PointCoord - 0.5) > 0.5) {
        discard;
    }
    fragment = vec4(colour, 1.0);
}
