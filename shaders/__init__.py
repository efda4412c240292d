"""GLSL sources, one folder per port. A file's path below this folder is its *slot*."""
