"""One runnable script per technique, in raw OpenGL. Start with instancing.py, the shortest."""

import OpenGL

# Must be set before OpenGL.GL is imported. Left on, PyOpenGL finds errors through a debug callback
# of its own, and once ours replaces it, an error is raised by some later, innocent call.
OpenGL.ERROR_DEBUG_OUTPUT = False
