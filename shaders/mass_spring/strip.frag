#version 330 core
// Paints the springs onto the sheet as lines. Run by ports/mass_spring.py.
//
// In   grid: column and row, whole numbers at the masses
// Out  an opaque colour: SPRING along whole columns and rows, CLOTH between them

in vec2 grid;

out vec4 fragment;

const vec3 CLOTH = vec3(0.70, 0.83, 0.90);
const vec3 SPRING = vec3(0.11, 0.22, 0.38);

void main() {
    vec2 from_middle = abs(fract(grid) - 0.5);  // of the cell: 0.5 on a spring
    fragment = vec4(mix(CLOTH, SPRING, smoothstep(0.4, 0.48, max(from_middle.x, from_middle.y))), 1.0);
}
