#version 330 core
// A particle casts a shadow where it is dense enough. Run by particles.py, after smoke/billboard.geom.
//
// In   colour; uv; sprite, on unit 0
// Out  only its depth

flat in vec4 colour;
in vec2 uv;

uniform sampler2D sprite;

void main() {
    if (colour.a * texture(sprite, uv).a < 0.25) {
        discard;
    }
}
