// One drop's square, shared by loop.vert and instanced.vert.
//
// Gives  corner(): the corner for this vertex of a four-vertex triangle strip, with side 1
//        shade(size): a drop's colour

// There is no vertex buffer for the square. gl_VertexID runs from 0 to 3 and picks from this table.
const vec2 CORNERS[] = vec2[](vec2(-0.5, 0.5), vec2(-0.5, -0.5), vec2(0.5, 0.5), vec2(0.5, -0.5));

const vec3 SMALL = vec3(0.08, 0.33, 0.66);
const vec3 LARGE = vec3(0.72, 0.94, 0.99);
const float LARGEST = 16.0;

vec2 corner() {
    return CORNERS[gl_VertexID];
}

vec3 shade(float size) {
    return mix(SMALL, LARGE, min(size / LARGEST, 1.0));
}
