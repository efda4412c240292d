// The boids' grid, with no box round it, since a cloth may go anywhere. Its cells are numbered along x first,
// as theirs are, and wrap round a table. Far cells then share a place, which costs a few tests of distance.
//
// Uniform  cell_size: no less than the widest sphere; table_size: a power of two
//          steps: from a cell's number to those of its neighbours in y and in z
// Gives    cell_of(mass); number_of(cell)

uniform float cell_size;
uniform int table_size;
uniform ivec2 steps;

ivec3 cell_of(Moving mass) {
    return ivec3(floor((mass.position + mass.move) / cell_size));
}

int number_of(ivec3 cell) {
    return (cell.x + cell.y * steps.x + cell.z * steps.y) & (table_size - 1);
}
