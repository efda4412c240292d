"""One runnable script per technique, in raw OpenGL. Start with instancing.py, the simplest."""
