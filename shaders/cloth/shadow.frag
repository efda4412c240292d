#version 330 core
// Fills the shadow map, after surface.vert. Run by ports/shared/surfaces.py.
//
// Out  nothing: the map has only a depth, which GL writes by itself

void main() {
}
