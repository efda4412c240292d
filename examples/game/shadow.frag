#version 330 core
// For the shadow map, which keeps only the depth. Run by main.py, with level.vert.

void main() {}
