"""Verlet cloth, after Movania and Lin in OpenGL Insights. The port is ports/cloth.py."""
