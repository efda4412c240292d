#version 450 core
// Phong tessellation (Boubekeur and Alexa, 2008): a point of the flat triangle moves towards the planes
// that touch the surface at its three corners. Run by ports/skinning_deferred.py, which captures the outputs.
//
// In       three corners
// Uniform  roundness: 0 leaves the triangle flat
// Out      position; normal, not of unit length; uv; colour; coord: gl_TessCoord; tangent; second_uv

layout(triangles, equal_spacing, ccw) in;

in Corner { vec3 position, normal; vec2 uv, second_uv; vec4 colour, tangent; } corner[];

uniform float roundness;

out vec3 position;
out vec3 normal;
out vec2 uv;
out vec4 colour;
out vec3 coord;
out vec4 tangent;
out vec2 second_uv;

// From a point to the plane through a corner, at right angles to it.
vec3 to_plane(vec3 point, int k) {
    return dot(corner[k].position - point, corner[k].normal) * corner[k].normal;
}

void main() {
    // Three weights that add up to 1. A matrix whose columns are the corners' values blends by them.
    coord = gl_TessCoord;
    vec3 flat_point = mat3(corner[0].position, corner[1].position, corner[2].position) * coord;
    vec3 bulge = mat3(to_plane(flat_point, 0), to_plane(flat_point, 1), to_plane(flat_point, 2)) * coord;
    position = flat_point + roundness * bulge;
    normal = mat3(corner[0].normal, corner[1].normal, corner[2].normal) * coord;
    uv = mat3x2(corner[0].uv, corner[1].uv, corner[2].uv) * coord;
    colour = mat3x4(corner[0].colour, corner[1].colour, corner[2].colour) * coord;
    tangent = mat3x4(corner[0].tangent, corner[1].tangent, corner[2].tangent) * coord;
    second_uv = mat3x2(corner[0].second_uv, corner[1].second_uv, corner[2].second_uv) * coord;
}
