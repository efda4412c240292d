#version 330 core
// The sheet, as one triangle strip through the masses. Run by ports/mass_spring.py.
//
// In       location 0: position, and mass in w
// Uniform  MVP; columns: masses in a row
// Out      gl_Position; grid: the mass's column and row

layout(location = 0) in vec4 position_mass;

uniform mat4 MVP;
uniform int columns;

out vec2 grid;

void main() {
    gl_Position = MVP * vec4(position_mass.xyz, 1.0);  // w holds the mass, so it cannot be passed on
    grid = vec2(gl_VertexID % columns, gl_VertexID / columns);
}
