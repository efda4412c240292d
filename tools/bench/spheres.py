"""A frame of the size that a small game has: 200 draws of a lit sphere, each with two large textures."""

from collections.abc import Callable
from itertools import count

import numpy as np
from OpenGL import GL
from pyglm import glm

from glports.ports.support.shaders import ShaderSet
from glports.tools.bench.gl_sides import FRAME

DRAWS, SEGMENTS, TEXTURES, TEXTURE_SIDE = 200, 16, 4, 1024
VERTEX = """#version 330
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 coordinate;
uniform mat4 model, view_projection;
out vec3 world_normal;
out vec2 uv;
void main() {
    world_normal = transpose(inverse(mat3(model))) * normal;
    uv = coordinate;
    gl_Position = view_projection * (model * vec4(position, 1.0));
}"""
FRAGMENT = """#version 330
uniform sampler2D albedo, gloss;
in vec3 world_normal;
in vec2 uv;
out vec4 colour;
void main() {
    vec3 facing = max(normalize(world_normal), 0.0);
    float highlight = texture(gloss, uv).r * pow(facing.z, 32.0);
    colour = vec4((0.2 + facing.y) * texture(albedo, uv).rgb + highlight, 1.0);
}"""


def bind_sphere() -> int:
    """Bind a sphere of latitudes and longitudes, and return its number of indices."""
    side = SEGMENTS + 1
    uv = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 2), axis=2).reshape(-1, 2)
    longitude, polar = 2 * np.pi * uv[:, 0], np.pi * uv[:, 1]
    ring = np.sin(polar)
    points = np.column_stack([ring * np.cos(longitude), np.cos(polar), ring * np.sin(longitude)])
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1]
    indices = np.add.outer(corners, [0, 1, side, 1, side + 1, side]).astype(np.uint32)
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    for location, values in enumerate((points, points, uv)):
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_ARRAY_BUFFER, values.astype(np.float32), GL.GL_STATIC_DRAW)
        GL.glVertexAttribPointer(location, values.shape[1], GL.GL_FLOAT, False, 0, None)
        GL.glEnableVertexAttribArray(location)
    GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, indices, GL.GL_STATIC_DRAW)
    return indices.size


def noise_texture(random: np.random.Generator) -> int:
    size, texels = (TEXTURE_SIDE,) * 2, random.integers(40, 256, (TEXTURE_SIDE, TEXTURE_SIDE, 4), np.uint8)
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, *size, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, texels)
    GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
    return texture


def textured_spheres() -> Callable[[], None]:
    """Return a function that draws the next frame. The camera moves a little in each."""
    shaders = ShaderSet()
    shaders.texts = {"sphere.vert": VERTEX, "sphere.frag": FRAGMENT}
    GL.glUseProgram(program := shaders.program(*shaders.texts))
    GL.glUniform1i(GL.glGetUniformLocation(program, "gloss"), 1)
    GL.glEnable(GL.GL_DEPTH_TEST)
    GL.glEnable(GL.GL_CULL_FACE)
    random, index_count, frames = np.random.default_rng(0), bind_sphere(), count()
    centres = random.uniform((-4, -3, -4), (4, 2, 1), (DRAWS, 3)).tolist()
    textures = [noise_texture(random) for _ in range(TEXTURES)]
    projection = glm.perspective(np.radians(60), FRAME[0] / FRAME[1], 0.1, 100)

    def set_matrix(name: str, matrix: glm.mat4) -> None:
        GL.glUniformMatrix4fv(GL.glGetUniformLocation(program, name), 1, False, glm.value_ptr(matrix))

    def frame() -> None:
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        eye = glm.vec3(1 + 0.01 * next(frames), 1.5, 4)
        set_matrix("view_projection", projection @ glm.lookAt(eye, glm.vec3(0), glm.vec3(0, 1, 0)))
        for number, centre in enumerate(centres):
            for unit in range(2):
                GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
                GL.glBindTexture(GL.GL_TEXTURE_2D, textures[(number + unit) % TEXTURES])
            set_matrix("model", glm.scale(glm.translate(glm.vec3(centre)), glm.vec3(0.3)))
            GL.glDrawElements(GL.GL_TRIANGLES, index_count, GL.GL_UNSIGNED_INT, None)
        GL.glFinish()

    return frame
