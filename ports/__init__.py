"""One runnable script per technique, in raw OpenGL. Start with instancing.py, the simplest."""

import glports.cpu_reference.forwarding  # noqa: F401 - it keeps old names importable
