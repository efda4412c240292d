"""The smallest compute shader: three boids each take one step, and we print where they land."""

import sys

import glfw
import numpy as np
from OpenGL import GL

COMPUTE = """#version 430 core
layout(local_size_x = 256) in;  // invocations in a work group
struct Boid { vec3 position; vec3 velocity; };
layout(std430, binding = 0) buffer Flock { Boid boids[]; };
uniform uint count;
uniform float dt;
void main() {
    uint i = gl_GlobalInvocationID.x;  // this invocation's number, and so its boid's
    if (i < count) {  // invocations come in whole groups, so 253 of these have no boid
        boids[i].position += dt * boids[i].velocity;
    }
}"""

# std430 starts every vec3 on a multiple of 16 bytes, so each is followed by a gap.
BOID = np.dtype([("position", "f4", 3), ("gap1", "f4"), ("velocity", "f4", 3), ("gap2", "f4")])
boids = np.zeros(3, BOID)
boids["position"] = (0, 0, 0), (3, 4, 0), (-9, -4, 0)
boids["velocity"] = (1, 0, 0), (0, 2, 0), (1, 0, 0)

if not glfw.init():
    sys.exit("No window can be opened, because GLFW found no display.")
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 4)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.VISIBLE, False)  # nothing is drawn, but a context comes with a window
if not (window := glfw.create_window(64, 64, "First dispatch", None, None)):
    sys.exit("No window can be opened, because this driver lacks OpenGL 4.3.")
glfw.make_context_current(window)

shader, program = GL.glCreateShader(GL.GL_COMPUTE_SHADER), GL.glCreateProgram()
GL.glShaderSource(shader, COMPUTE)
GL.glCompileShader(shader)
if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
    sys.exit(GL.glGetShaderInfoLog(shader).decode())
GL.glAttachShader(program, shader)  # a compute shader is a whole program by itself
GL.glLinkProgram(program)
if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
    sys.exit(GL.glGetProgramInfoLog(program).decode())

GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, GL.glGenBuffers(1))  # 0 is the shader's binding
GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, boids.nbytes, boids, GL.GL_DYNAMIC_READ)

GL.glUseProgram(program)
GL.glUniform1ui(GL.glGetUniformLocation(program, "count"), len(boids))
GL.glUniform1f(GL.glGetUniformLocation(program, "dt"), 0.4)
GL.glDispatchCompute((len(boids) + 255) // 256, 1, 1)  # a number of groups, rounded up

# Without a barrier, the read may miss the shader's writes. The bit names the coming reader.
GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
GL.glGetBufferSubData(GL.GL_SHADER_STORAGE_BUFFER, 0, boids.nbytes, boids.view(np.uint8))
for i, (x, y, z) in enumerate(boids["position"]):
    print(f"boid {i} is at ({x:g}, {y:g}, {z:g})")
glfw.terminate()
