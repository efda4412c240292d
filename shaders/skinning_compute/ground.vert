#version 450 core
// A square of ground. Run by ports/shared/daylight.py.
//
// In       location 0: a corner, with x and z from -1 to 1
// Uniform  model_view, which scales evenly; projection
// Out      gl_Position; eye and normal, in the eye's space; spot: x and z

layout(location = 0) in vec4 corner;  // fed with three floats; GL fills in w = 1

uniform mat4 model_view, projection;

out vec3 eye;
out vec3 normal;
out vec2 spot;

void main() {
    vec4 seen = model_view * corner;
    gl_Position = projection * seen;
    eye = seen.xyz;
    normal = model_view[1].xyz;
    spot = corner.xz;
}
