"""Water drops, after roxlu's "OpenGL Instanced Rendering". The port is ports/instancing.py."""
