#version 330 core
// Paints the glow onto a point's square. Run by ports/particles.py, which adds the result to the picture.
//
// In   colour; gl_PointCoord; tex, on unit 0
// Out  colour times the texel

in vec4 colour;

uniform sampler2D tex;

out vec4 fragment;

void main() {
    fragment = colour * texture(tex, gl_PointCoord);
}
