#version 330 core
// Grows a point into a quad that faces the eye and is turned by its angle. Run by ports/particles_quads.py.
//
// In       what quad.vert gives; atlas, on unit 0, for its size alone
// Uniform  projection; size: a quad's side; tiles: the atlas's columns and rows
// Out      a strip of four vertices: gl_Position; colour; uv, within the particle's tile

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

in Particle {
    vec4 colour;
    float angle;
    flat uint tile;
} particle[];

uniform mat4 projection;
uniform float size;
uniform uvec2 tiles;
uniform sampler2D atlas;

out vec4 colour;
out vec2 uv;

const vec2 CORNERS[] = vec2[](vec2(-0.5, -0.5), vec2(0.5, -0.5), vec2(-0.5, 0.5), vec2(0.5, 0.5));

void main() {
    float c = cos(particle[0].angle), s = sin(particle[0].angle);
    mat2 turn = mat2(c, s, -s, c);
    vec2 middle = vec2(particle[0].tile % tiles.x, particle[0].tile / tiles.x) + 0.5;  // of its tile
    // Half a texel short of each edge, or the filter would bleed in from the next tile.
    vec2 used = 1.0 - vec2(tiles) / vec2(textureSize(atlas, 0));

    for (int k = 0; k < CORNERS.length(); k++) {
        // Outputs are undefined after EmitVertex(), so each is set every time.
        gl_Position = projection * (gl_in[0].gl_Position + vec4(size * (turn * CORNERS[k]), 0.0, 0.0));
        colour = particle[0].colour;
        uv = (middle + vec2(CORNERS[k].x, -CORNERS[k].y) * used) / vec2(tiles);  // an image's rows go down
        EmitVertex();
    }
}
