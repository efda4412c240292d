#version 330 core
// Run by ports/particles_quads.py, which adds the result to the picture, weighted by its alpha.
//
// In   colour; uv; atlas, on unit 0
// Out  colour times the texel

in vec4 colour;
in vec2 uv;

uniform sampler2D atlas;

out vec4 fragment;

void main() {
    fragment = colour * texture(atlas, uv);
}
