"""The skinning article's second way to manage shaders: generate their text.

With shader files, a uniform is written down twice, in the GLSL and in the host, and nothing keeps the two
in step. Here one call gives the GLSL declaration and records the callback that sets it. The files
generated.vert and generated.frag hold only what is left, and `#include` the declarations.

In the article a uniform's callback is handed a location and uses another. These use the one handed in.
"""

from collections.abc import Callable

from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import Rig
from glports.cpu_reference.scene import Vec3
from glports.ports.parts.textures import create_texture
from glports.ports.support.shaders import ShaderError, ShaderSet

Callback = Callable[[int], object]  # takes the location


class GeneratedProgram:
    def __init__(self) -> None:
        self.text: dict[str, str] = {}  # by stage
        self.attributes: dict[str, Callback] = {}
        self.uniforms: dict[str, Callback] = {}

    def declare(self, stage: str, line: str) -> None:
        self.text[stage] = self.text.get(stage, "") + line + "\n"

    def attribute(self, glsl_type: str, name: str, callback: Callback) -> None:
        self.declare("vert", f"in {glsl_type} {name};")
        self.attributes[name] = callback

    def uniform(self, stage: str, glsl_type: str, name: str, callback: Callback) -> None:
        self.declare(stage, f"uniform {glsl_type} {name};")
        self.uniforms[name] = callback

    def link(self, shaders: ShaderSet, *slots: str) -> None:
        """Then set up the attributes, in the vertex array that is bound."""
        shaders.generated |= {f"declarations.{stage}": text for stage, text in self.text.items()}
        self.program = program = shaders.program(*slots)
        # Only the linker knows what is really used, and all of that must have a callback.
        attributes = active(program, GL.GL_ACTIVE_ATTRIBUTES, GL.glGetActiveAttrib)
        uniforms = active(program, GL.GL_ACTIVE_UNIFORMS, GL.glGetActiveUniform)
        if unbound := sorted((attributes - self.attributes.keys()) | (uniforms - self.uniforms.keys())):
            GL.glDeleteProgram(program)
            files = " or ".join(str(shaders.path(slot)) for slot in slots)
            raise ShaderError(f"{files} declares what nothing binds: {', '.join(unbound)}")
        for name in attributes:
            GL.glEnableVertexAttribArray(location := GL.glGetAttribLocation(program, name))
            self.attributes[name](location)
        self.setters = [(self.uniforms[name], GL.glGetUniformLocation(program, name)) for name in uniforms]

    def use(self) -> None:
        GL.glUseProgram(self.program)
        for callback, location in self.setters:
            callback(location)


def active(program: int, kind: int, describe: Callable[[int, int], tuple[bytes, int, int]]) -> set[str]:
    names = (describe(program, index)[0].decode() for index in range(GL.glGetProgramiv(program, kind)))
    return {name for name in names if not name.startswith("gl_")}


class GeneratedDisplay:
    """Draws what `DisplayPass` in ports/skinning.py does."""

    camera: Camera
    light: Vec3
    part: int

    def __init__(self, rig: Rig, shaders: ShaderSet, vertices: int) -> None:
        def floats(count: int, offset: int) -> Callback:
            return lambda at: GL.glVertexAttribPointer(at, count, GL.GL_FLOAT, GL.GL_FALSE, 32, offset)

        def texture(at: int) -> None:
            GL.glUniform1i(at, 0)
            GL.glBindTextureUnit(0, self.textures[rig["part_texture"][self.part]])

        self.shader = shader = GeneratedProgram()
        shader.attribute("vec3", "position", floats(3, 0))
        shader.attribute("vec3", "normal", floats(3, 12))
        shader.attribute("vec2", "uv", floats(2, 24))
        shader.uniform(
            "vert",
            "mat4",
            "mvp",
            lambda at: GL.glUniformMatrix4fv(at, 1, GL.GL_TRUE, self.camera.view_projection),
        )
        shader.uniform(
            "vert",
            "mat3",
            "normalMatrix",
            lambda at: GL.glUniformMatrix3fv(at, 1, GL.GL_TRUE, self.camera.view[:3, :3].copy()),
        )
        shader.uniform("frag", "sampler2D", "tex", texture)
        shader.uniform(
            "frag", "vec3", "diffuseColor", lambda at: GL.glUniform3f(at, *rig["part_colour"][self.part, :3])
        )
        shader.uniform("frag", "vec3", "lightDirection", lambda at: GL.glUniform3f(at, *self.light))

        self.vao, self.indices = GL.glGenVertexArrays(1), GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)
        GL.glBufferData(
            GL.GL_ELEMENT_ARRAY_BUFFER, rig["triangles"].nbytes, rig["triangles"], GL.GL_STATIC_DRAW
        )
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, vertices)
        shader.link(shaders, "skinning/generated.vert", "skinning/generated.frag")
        self.ranges = rig["part_range"].tolist()
        self.textures = [
            create_texture(rig[f"texture_{n}"], wrap) for n, wrap in enumerate(rig["texture_wrap"])
        ]

    def draw(self, camera: Camera, light: Vec3) -> None:
        self.camera, self.light = camera, light
        GL.glBindVertexArray(self.vao)
        for part, (first, end) in enumerate(self.ranges):
            self.part = part
            self.shader.use()
            GL.glDrawElements(GL.GL_TRIANGLES, 3 * (end - first), GL.GL_UNSIGNED_INT, 12 * first)  # in bytes

    def close(self) -> None:
        GL.glDeleteTextures(self.textures)
        GL.glDeleteBuffers(1, [self.indices])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.shader.program)
