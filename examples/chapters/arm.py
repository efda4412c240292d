"""An arm of three joints: the CPU poses it, one pass skins it into a buffer, and another draws that."""

import sys
import time

import glfw
import numpy as np
from OpenGL import GL

PARENTS = [None, 0, 1]  # shoulder, elbow, wrist. A parent comes before its children
TRANSLATIONS = [(0, 0, 0), (2, 0, 0), (2, 0, 0)]  # of each joint, from its parent
X, Y, Z = np.identity(3)
KEYFRAMES = [  # a second apart: each joint's axis, and its angle in degrees
    [(Z, 0), (Z, 0), (Z, 0)],
    [(Z, 15), (Z, 80), (Z, 60)],
    [(Z, 50), (Y, 50), (X, 90)],
    [(Z, 35), (Z, -70), (Z, 310)],  # 310 is -50, and slerp must find the short way there
]
RINGS, SIDES, RADIUS, LENGTH = 131, 24, 0.5, 5.5
VERTEX = np.dtype([("position", "f4", 3), ("normal", "f4", 3), ("weights", "f4", 3)])

SKIN = """#version 330 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 weights;  // one for each joint
uniform mat4 joints[3];
out vec3 skinned_position, skinned_normal, skinned_weights;
void main() {
    mat4 blend = weights[0] * joints[0] + weights[1] * joints[1] + weights[2] * joints[2];
    skinned_position = (blend * vec4(position, 1.0)).xyz;
    skinned_normal = normalize(transpose(inverse(mat3(blend))) * normal);
    skinned_weights = weights;  // only to colour the picture
}"""
DISPLAY = """#version 330 core
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 weights;
out vec3 colour;
const mat3 COLOURS = mat3(vec3(0.2, 0.5, 1.0), vec3(1.0, 0.85, 0.2), vec3(1.0, 0.3, 0.3));
void main() {
    gl_Position = vec4((position - vec3(2.5, 1.5, 0.0)) / vec3(4.0, 4.0, -8.0), 1.0);  // seen along -z
    colour = COLOURS * weights * (0.3 + 0.7 * max(dot(normal, vec3(0.36, 0.48, 0.8)), 0.0));
}"""
FRAGMENT = """#version 330 core
in vec3 colour;
out vec4 fragment;
void main() { fragment = vec4(colour, 1.0); }"""


def link(sources: dict[int, str], captured: tuple[bytes, ...] = ()) -> int:
    program = GL.glCreateProgram()
    for stage, source in sources.items():
        shader = GL.glCreateShader(stage)
        GL.glShaderSource(shader, source)
        GL.glCompileShader(shader)
        if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
            sys.exit(GL.glGetShaderInfoLog(shader).decode())
        GL.glAttachShader(program, shader)
    if captured:  # before linking; held as bytes because NVIDIA's driver may not copy the names
        GL.glTransformFeedbackVaryings(program, len(captured), captured, GL.GL_INTERLEAVED_ATTRIBS)
    GL.glLinkProgram(program)
    if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
        sys.exit(GL.glGetProgramInfoLog(program).decode())
    return program


def quaternion(axis: np.ndarray, degrees: float) -> np.ndarray:
    half = np.radians(degrees) / 2
    return np.append(np.sin(half) * axis, np.cos(half))  # x, y, z, w, as in glTF


def slerp(start: np.ndarray, finish: np.ndarray, share: float) -> np.ndarray:
    if start @ finish < 0:  # q and -q are one rotation: take the nearer
        finish = -finish
    angle = np.arccos(min(start @ finish, 1))
    if angle < 1e-6:  # equal keyframes would divide by zero
        return start
    return (np.sin((1 - share) * angle) * start + np.sin(share * angle) * finish) / np.sin(angle)


def world_matrices(rotations: list[np.ndarray]) -> np.ndarray:
    world = []
    for parent, translation, (x, y, z, w) in zip(PARENTS, TRANSLATIONS, rotations, strict=True):
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])  # cross @ p is (x, y, z) × p
        local = np.identity(4)
        local[:3, :3] += 2 * (w * cross + cross @ cross)  # the quaternion's rotation, as a matrix
        local[:3, 3] = translation
        world.append(local if parent is None else world[parent] @ local)
    return np.array(world)


def make_mesh(vertices: np.ndarray) -> tuple[int, int]:
    GL.glBindVertexArray(vao := GL.glGenVertexArrays(1))
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer := GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL.GL_DYNAMIC_COPY)
    for location, (_, offset) in enumerate(VERTEX.fields.values()):
        GL.glEnableVertexAttribArray(location)
        GL.glVertexAttribPointer(location, 3, GL.GL_FLOAT, GL.GL_FALSE, VERTEX.itemsize, offset)
    return vao, buffer


# The bind pose: a tube along x with round ends. Each weight hands over to the next about a joint.
rest = np.zeros(RINGS * SIDES, VERTEX)
for n, (ring, spoke) in enumerate(np.ndindex(RINGS, SIDES)):
    x, angle = ring / (RINGS - 1) * (LENGTH + 2 * RADIUS) - RADIUS, 2 * np.pi * spoke / SIDES
    on_bone = min(max(x, 0), LENGTH)
    tilt = np.arcsin((x - on_bone) / RADIUS)  # 0, except on the ends
    normal = np.sin(tilt) * X + np.cos(tilt) * (np.cos(angle) * Y + np.sin(angle) * Z)
    past_elbow, past_wrist = 0.5 + 0.5 * np.tanh([2 * (x - 2), 2 * (x - 4)])  # smoothly from 0 to 1
    rest[n] = on_bone * X + RADIUS * normal, normal, (1 - past_elbow, past_elbow - past_wrist, past_wrist)
strip = np.array([(n, n + SIDES) for n in range(len(rest) - SIDES)], "u4")  # it winds round the tube
inverse_bind = np.linalg.inv(world_matrices([quaternion(Z, 0)] * 3))
keys = [[quaternion(axis, degrees) for axis, degrees in pose] for pose in KEYFRAMES]

if not glfw.init():
    sys.exit("No window can be opened, because GLFW found no display.")
glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)  # macOS insists
if not (window := glfw.create_window(720, 720, "Arm", None, None)):
    sys.exit("No window can be opened, because this driver lacks OpenGL 3.3.")
glfw.make_context_current(window)

captured = (b"skinned_position", b"skinned_normal", b"skinned_weights")  # interleaved, a VERTEX
skin_program = link({GL.GL_VERTEX_SHADER: SKIN}, captured)
display_program = link({GL.GL_VERTEX_SHADER: DISPLAY, GL.GL_FRAGMENT_SHADER: FRAGMENT})
rest_vao, _ = make_mesh(rest)
skinned_vao, skinned = make_mesh(np.zeros_like(rest))
GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, GL.glGenBuffers(1))  # skinned_vao is bound, and keeps it
GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, strip.nbytes, strip, GL.GL_STATIC_DRAW)

GL.glEnable(GL.GL_DEPTH_TEST)
GL.glClearColor(0.03, 0.04, 0.08, 1)
t = 0.0
while not (glfw.window_should_close(window) or glfw.get_key(window, glfw.KEY_ESCAPE)):
    due = time.perf_counter() + 1 / 60
    before, after = keys[int(t) % len(keys)], keys[int(t + 1) % len(keys)]
    rotations = [slerp(start, finish, t % 1) for start, finish in zip(before, after, strict=True)]
    joints = (world_matrices(rotations) @ inverse_bind).astype("f4")
    t += 1 / 60

    GL.glUseProgram(skin_program)
    # GL_TRUE transposes them: numpy stores a matrix by rows, and GL by columns.
    GL.glUniformMatrix4fv(GL.glGetUniformLocation(skin_program, "joints"), 3, GL.GL_TRUE, joints)
    GL.glBindVertexArray(rest_vao)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, skinned)
    GL.glEnable(GL.GL_RASTERIZER_DISCARD)
    GL.glBeginTransformFeedback(GL.GL_POINTS)  # as points, each keeps its place, so the strip still fits
    GL.glDrawArrays(GL.GL_POINTS, 0, len(rest))
    GL.glEndTransformFeedback()
    GL.glDisable(GL.GL_RASTERIZER_DISCARD)
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)  # or drawing from it is undefined

    width, height = glfw.get_framebuffer_size(window)  # not the window's size on a HiDPI screen
    side = min(width, height)  # a square that fits the window, so that resizing stretches nothing
    GL.glViewport((width - side) // 2, (height - side) // 2, side, side)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
    GL.glUseProgram(display_program)  # to this pass, and to any other, the arm is a static mesh
    GL.glBindVertexArray(skinned_vao)
    GL.glDrawElements(GL.GL_TRIANGLE_STRIP, strip.size, GL.GL_UNSIGNED_INT, None)
    glfw.swap_buffers(window)
    glfw.poll_events()
    time.sleep(max(due - time.perf_counter(), 0))  # or a faster screen would mean more steps
glfw.terminate()
