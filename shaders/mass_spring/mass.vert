#version 330 core
// Each mass as a point. Run by ports/mass_spring.py.
//
// In       location 0: position, and mass in w
// Uniform  MV, MVP; selected_index: a mass, or -1; pixels_per_unit: at distance 1 from the eye
// Out      gl_Position; gl_PointSize, at least 1; colour

layout(location = 0) in vec4 position_mass;

uniform mat4 MV;
uniform mat4 MVP;
uniform int selected_index;
uniform float pixels_per_unit;

flat out vec3 colour;

const vec3 RED = vec3(0.86, 0.16, 0.13);

void main() {
    vec4 position = vec4(position_mass.xyz, 1.0);
    bool selected = gl_VertexID == selected_index;
    float diameter = selected ? 1.1 : 0.42;
    gl_Position = MVP * position;
    gl_PointSize = max(1.0, diameter * pixels_per_unit / -(MV * position).z);
    colour = selected ? 1.0 - RED : RED;
}
