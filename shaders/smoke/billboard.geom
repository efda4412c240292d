#version 330 core
// Grows a point into a square that faces the eye, as particles_quads/quad.geom does, but each has its own size.
// Run by ports/shared/billboards.py.
//
// In       what billboard.vert gives; sprite, on unit 0, for its size alone
// Uniform  projection; tiles: the sprite's columns and rows
// Out      a strip of four vertices: gl_Position; colour; fade_depth; uv, within the particle's tile

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

in Billboard {
    vec4 colour;
    float side, angle;
    float fade_depth;
    flat uvec2 tile;
} billboard[];

uniform mat4 projection;
uniform uvec2 tiles;
uniform sampler2D sprite;

flat out vec4 colour;
flat out float fade_depth;
out vec2 uv;

const vec2 CORNERS[] = vec2[](vec2(-0.5, -0.5), vec2(0.5, -0.5), vec2(-0.5, 0.5), vec2(0.5, 0.5));

void main() {
    float c = cos(billboard[0].angle), s = sin(billboard[0].angle);
    mat2 placing = billboard[0].side * mat2(c, s, -s, c);
    // Half a texel short of each edge, or the filter would bleed in from the next tile.
    vec2 used = 1.0 - vec2(tiles) / vec2(textureSize(sprite, 0));

    for (int k = 0; k < CORNERS.length(); k++) {
        gl_Position = projection * (gl_in[0].gl_Position + vec4(placing * CORNERS[k], 0.0, 0.0));
        colour = billboard[0].colour;
        fade_depth = billboard[0].fade_depth;
        vec2 in_tile = 0.5 + vec2(CORNERS[k].x, -CORNERS[k].y) * used;  // an image's rows go down
        uv = (vec2(billboard[0].tile) + in_tile) / vec2(tiles);
        EmitVertex();
    }
}
