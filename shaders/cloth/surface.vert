#version 330 core
// A vertex of a surface of masses, with a normal from its neighbours. Run by ports/shared/surfaces.py.
//
// In       location 0: its mass; location 1: those left, right, below and above; location 2: column and row
//          points, a buffer texture on unit 0: each mass's position, with w below zero if it is pinned
// Uniform  view; view_projection
// Out      gl_Position; normal and eye, the position, both in the eye's space; grid; pinned: 0 or 1

layout(location = 0) in int mass;
layout(location = 1) in ivec4 around;
layout(location = 2) in vec2 column_row;

uniform samplerBuffer points;
uniform mat4 view, view_projection;

out vec3 eye;
out vec3 normal;
out vec2 grid;
out float pinned;

vec3 point(int n) {
    return texelFetch(points, n).xyz;
}

void main() {
    gl_Position = view_projection * vec4(point(mass), 1.0);
    vec3 square_on = mat3(view) * cross(point(around.y) - point(around.x), point(around.w) - point(around.z));
    normal = square_on == vec3(0.0) ? square_on : normalize(square_on);
    eye = (view * vec4(point(mass), 1.0)).xyz;
    grid = column_row;
    pinned = float(texelFetch(points, mass).w < 0.0);
}
