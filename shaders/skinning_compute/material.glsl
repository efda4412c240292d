// A glTF material's base colour, emission, alpha mask and two sides, for a fragment shader.
//
// In       normal, in the eye's space; uv; colour, linear; tex, on unit 0; emission_tex, on unit 1
// Uniform  factor and emission, both linear; cutoff: the least alpha that is drawn; unlit; blended
// Gives    base_colour(), linear, and albedo(), encoded: either may discard
//          emitted(), linear. Ask for it first: after a discard, a texture's level is undefined
//          facing(): the unit normal of the side that shows

#include "skinning_compute/srgb.glsl"

in vec3 normal;
in vec2 uv;
in vec4 colour;

// Their format is GL_SRGB8_ALPHA8, so they give linear numbers.
uniform sampler2D tex, emission_tex;

uniform vec4 factor;
uniform vec3 emission;
uniform float cutoff;
uniform bool unlit, blended;

vec4 base_colour() {
    vec4 base = texture(tex, uv) * colour * factor;
    if (base.a < cutoff) {
        discard;
    }
    return base;
}

vec3 albedo() {
    return encoded(base_colour().rgb);
}

vec3 emitted() {
    return texture(emission_tex, uv).rgb * emission;
}

vec3 facing() {
    return normalize(gl_FrontFacing ? normal : -normal);
}
