// The grid. Cells are numbered along x first, so three that are side by side in x hold one run of boids.
//
// Uniform  corner; cells_per_unit; cells: along each axis
// Gives    cell_of(position); number_of(cell)

uniform vec3 corner, cells_per_unit;
uniform ivec3 cells;

// A boid outside the grid counts as in the nearest cell. Its neighbours then do too, or in one beside it.
ivec3 cell_of(vec3 position) {
    return ivec3(clamp((position - corner) * cells_per_unit, vec3(0.0), vec3(cells - 1)));
}

int number_of(ivec3 cell) {
    return (cell.z * cells.y + cell.y) * cells.x + cell.x;
}
