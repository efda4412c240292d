#version 330 core
// A soft particle (Lorach, 2007): it fades as a surface comes close behind it, and so shows no hard line where
// it cuts one. Behind the surface it is gone, so this is its depth test too. Run by ports/shared/billboards.py.
//
// In       colour; fade_depth; uv; sprite, on unit 0; surfaces, on unit 1: the depths that were drawn before
// Uniform  farthest: the depth where nothing has been drawn
// Out      a colour that is premultiplied by its alpha

flat in vec4 colour;
flat in float fade_depth;
in vec2 uv;

uniform sampler2D sprite, surfaces;
uniform float farthest;

out vec4 fragment;

void main() {
    float surface = texelFetch(surfaces, ivec2(gl_FragCoord.xy), 0).x;
    float gap = surface - gl_FragCoord.z;
    float shown = surface == farthest ? 1.0 : clamp(gap / fade_depth, 0.0, 1.0);  // the sky is no surface
    fragment = colour * texture(sprite, uv) * shown;
}
