#version 330 core
// Each particle as a point that shrinks with distance. Run by ports/particles.py.
//
// In       location 0, vVertex: position, with w = 1; location 1, vColor: RGBA
// Uniform  matModelview, matProjection
// Out      gl_Position; gl_PointSize, in pixels; colour: vColor

layout(location = 0) in vec4 vVertex;
layout(location = 1) in vec4 vColor;

uniform mat4 matModelview;
uniform mat4 matProjection;

out vec4 colour;

void main() {
    vec4 eye = matModelview * vVertex;
    gl_Position = matProjection * eye;
    // The article's law: gentler than perspective, which would divide by the distance itself.
    gl_PointSize = 2.0 * inversesqrt(0.1 * length(eye.xyz));
    colour = vColor;
}
