"""Print what the driver gives back for a shader with a mistake on its fourth line: its text, and the log."""

import json

from OpenGL import GL
from plain_gl import window

SOURCE = """// The version is not on the first line.
#version 330 core
void main() {
    gl_PointSize = sin(undeclared);
}"""

if __name__ == "__main__":
    with window():
        GL.glShaderSource(shader := GL.glCreateShader(GL.GL_VERTEX_SHADER), SOURCE)
        GL.glCompileShader(shader)
        is_unchanged = GL.glGetShaderSource(shader).decode() == SOURCE
        print(json.dumps([is_unchanged, GL.glGetShaderInfoLog(shader).decode()]))
