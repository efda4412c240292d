#version 330 core
// A chequered surface, lit on whichever side shows. Run by ports/shared/surfaces.py.
//
// In       eye and normal, in the eye's space; grid: whole numbers at the masses; pinned; those of shadow.glsl
// Uniform  first and second: the two colours; checks: squares for each cell of the grid, across and up
//          gloss: the strength of the highlight; wireframe
// Out      an opaque colour; with `wireframe`, only along the grid's lines

#include "lighting/shadow.glsl"

in vec3 eye;
in vec3 normal;
in vec2 grid;
in float pinned;

uniform vec3 first, second;
uniform vec2 checks;
uniform float gloss;
uniform bool wireframe;

out vec4 fragment;

const vec3 LIGHT = vec3(-0.36, 0.62, 0.7);
const vec3 HALFWAY = vec3(-0.19, 0.34, 0.92);  // between the light and the eye
const vec3 PIN = vec3(1.0, 0.85, 0.1);
const float SHADE = 0.5;  // the share of its light that a surface which faces the sun loses in a shadow

void main() {
    vec2 from_middle = abs(fract(grid) - 0.5);
    if (wireframe && max(from_middle.x, from_middle.y) < 0.38) {
        discard;
    }
    vec3 n = normalize(gl_FrontFacing ? normal : -normal);
    vec2 square = floor(grid * checks);
    vec3 colour = mix(mix(first, second, mod(square.x + square.y, 2.0)), PIN, pinned);
    float shine = gloss * pow(max(dot(n, HALFWAY), 0.5), 40.0);
    // The light wraps round, so that folds still show on the side away from it.
    vec3 lit = colour * (0.56 + 0.48 * dot(n, LIGHT)) + shine;
    // That light goes with the eye. Shadows come from a sun that stays put, so they tell how high a thing is.
    float hidden = max(dot(n, sun), 0.0) * (1.0 - sunshine(eye, n));
    fragment = vec4(lit * (1.0 - SHADE * hidden), 1.0);
}
