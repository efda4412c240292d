"""A skinning pipeline: skin once into a buffer, then display that buffer or read it back.

After Nick Toothman, "Skinning Pipeline", https://solaire.cs.csub.edu/aestus/untitled/amp

`SkinPass` runs every vertex through its joints, and transform feedback captures the result in the
layout of an ordinary static mesh. `DisplayPass` draws that, knowing nothing of joints. The variant
`generated` displays it by the article's other way to manage shaders, which is to generate their text.
The variant `buffer_textures` skins with OpenGL 3.3 alone, and is the default where there is no 4.5.

Shaders: shaders/skinning/. Twin: cpu_reference/skinning/twin.py. glTF: cpu_reference/gltf/.

The article announces this pipeline and ends before any skinning. The display pass is the article's;
the skin pass is ours, from the glTF specification. Departures:
- `uv` is a vec2 and is read with `texture`; as printed, the shaders do not compile.
- The normal is normalised after interpolation rather than before.
- Locations are looked up once, and an attribute that the linker dropped is skipped.
- The article hands a uniform's callback a location, and the callback uses another. Ours use the one given.

The article's shader has one texture and one light. So this port leaves out vertex colours, emission, alpha,
animated morph targets, the ground and the shadow, and says so of a model. ports/skinning_compute.py has them.
"""

from collections.abc import Callable
from ctypes import c_void_p
from functools import partial
from typing import Protocol

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.gltf.rig import Rig, textures_of
from glports.cpu_reference.records import offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State, Vec3, ticks
from glports.cpu_reference.skinning.inputs import joints_at
from glports.cpu_reference.skinning.scenes import BACKGROUND, Params
from glports.ports.shared.textures import create_model_texture
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderError, ShaderSet
from glports.ports.support.spec import PortSpec, Variant

VERTEX = np.dtype([("position", "f4", 3), ("normal", "f4", 3), ("uv", "f4", 2)])  # the article's 32 bytes
REST_VERTEX = np.dtype([*VERTEX.descr, ("influence_range", "u4", 2)])
INFLUENCE = np.dtype([("joint", "u4"), ("weight", "f4")])
ATTRIBUTES = {"position": 3, "normal": 3, "uv": 2}
Callback = Callable[[int], object]  # takes the location


class Capture:
    """Sends each vertex of the rest mesh through a vertex shader, and captures what comes out."""

    def __init__(self, rig: Rig, shaders: ShaderSet, slot: str) -> None:
        self.count = len(rig["rest_position"])
        self.program = shaders.compile(slot)
        # Interleaved, in this order, the outputs form exactly a VERTEX.
        # The names are held as bytes until the link, because NVIDIA's Windows driver makes no copy of them.
        captured = [f"skinned_{name}".encode() for name in ATTRIBUTES]
        GL.glTransformFeedbackVaryings(self.program, len(captured), captured, GL.GL_INTERLEAVED_ATTRIBS)
        shaders.link(self.program)

        self.vao = GL.glGenVertexArrays(1)
        self.rest = GL.glGenBuffers(1)
        rest = pack(REST_VERTEX, {**rig, **{name: rig[f"rest_{name}"] for name in ATTRIBUTES}})
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.rest)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, rest.nbytes, rest, GL.GL_STATIC_DRAW)
        stride = REST_VERTEX.itemsize
        for location, (name, size) in enumerate(ATTRIBUTES.items()):
            GL.glVertexAttribPointer(
                location, size, GL.GL_FLOAT, GL.GL_FALSE, stride, offset_of(REST_VERTEX, name)
            )
            GL.glEnableVertexAttribArray(location)
        # The I matters: without it the indices are converted to floats, and the shader gets those bits.
        GL.glVertexAttribIPointer(
            3, 2, GL.GL_UNSIGNED_INT, stride, c_void_p(offset_of(REST_VERTEX, "influence_range"))
        )
        GL.glEnableVertexAttribArray(3)

    def run(self, destination: int) -> None:
        GL.glUseProgram(self.program)
        GL.glBindVertexArray(self.vao)
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, destination)

        # As points, each vertex is skinned once and keeps its place, so the mesh's indices still fit.
        GL.glEnable(GL.GL_RASTERIZER_DISCARD)
        GL.glBeginTransformFeedback(GL.GL_POINTS)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
        GL.glEndTransformFeedback()
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)
        # While a buffer is still bound for capture, any other use of it is undefined.
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self.rest])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


def by_column(joints: np.ndarray) -> np.ndarray:
    """As GLSL stores a matrix."""
    return np.ascontiguousarray(joints.transpose(0, 2, 1))


class Skin(Protocol):
    """A way to get the joints and the weights to the vertex shader."""

    count: int  # of vertices

    def run(self, joints: np.ndarray, destination: int) -> None: ...
    def close(self) -> None: ...


class SkinPass:
    """Runs each vertex through its joints, which the shader reads from storage buffers."""

    def __init__(self, rig: Rig, shaders: ShaderSet) -> None:
        # GL 4.5 promises storage blocks to compute shaders, but none to a vertex shader.
        why = "GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS; --variant buffer_textures needs none"
        require_fit(
            "storage blocks in a vertex shader", 2, integer(GL.GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS), why
        )
        joints = len(rig["joint_node"])
        limit = "GL_MAX_SHADER_STORAGE_BLOCK_SIZE"
        room = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE)
        require_fit("joints", joints, room // 64, limit)
        require_fit("influences", len(rig["influence_joint"]), room // INFLUENCE.itemsize, limit)
        self.capture = Capture(rig, shaders, "skinning/skin.vert")
        self.count = self.capture.count

        self.influences, self.joints = GL.glGenBuffers(2)
        influences = pack(INFLUENCE, {"joint": rig["influence_joint"], "weight": rig["influence_weight"]})
        GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, self.influences)
        GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, influences.nbytes, influences, GL.GL_STATIC_DRAW)
        GL.glBindBuffer(GL.GL_SHADER_STORAGE_BUFFER, self.joints)
        GL.glBufferData(GL.GL_SHADER_STORAGE_BUFFER, 64 * joints, None, GL.GL_STREAM_DRAW)

    def run(self, joints: np.ndarray, destination: int) -> None:
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self.joints)
        GL.glBufferSubData(GL.GL_SHADER_STORAGE_BUFFER, 0, joints.nbytes, by_column(joints))
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, self.influences)
        self.capture.run(destination)

    def close(self) -> None:
        GL.glDeleteBuffers(2, [self.influences, self.joints])
        self.capture.close()


class BufferTextureSkinPass:
    """The same in OpenGL 3.3, where a vertex shader can read a buffer only through a texture."""

    def __init__(self, rig: Rig, shaders: ShaderSet) -> None:
        joints = len(rig["joint_node"])
        texels = integer(GL.GL_MAX_TEXTURE_BUFFER_SIZE)
        require_fit("joints", joints, texels // 4, "GL_MAX_TEXTURE_BUFFER_SIZE")
        require_fit("influences", len(rig["influence_joint"]), texels, "GL_MAX_TEXTURE_BUFFER_SIZE")
        self.capture = Capture(rig, shaders, "skinning/fetched.vert")
        self.count = self.capture.count

        samplers = {
            "joints": (np.zeros((joints, 4, 4), np.float32), GL.GL_RGBA32F, GL.GL_STREAM_DRAW),
            "influence_joints": (rig["influence_joint"], GL.GL_R32UI, GL.GL_STATIC_DRAW),
            "influence_weights": (rig["influence_weight"], GL.GL_R32F, GL.GL_STATIC_DRAW),
        }
        self.buffers = GL.glGenBuffers(3)
        self.textures = GL.glGenTextures(3)
        GL.glUseProgram(self.capture.program)
        for unit, (name, (contents, texel, usage)) in enumerate(samplers.items()):
            GL.glBindBuffer(GL.GL_TEXTURE_BUFFER, self.buffers[unit])
            GL.glBufferData(GL.GL_TEXTURE_BUFFER, contents.nbytes, contents, usage)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.textures[unit])
            GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, texel, self.buffers[unit])
            # Apple's driver may crash if any buffer changes while a buffer texture is bound.
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)
            GL.glUniform1i(GL.glGetUniformLocation(self.capture.program, name), unit)

    def run(self, joints: np.ndarray, destination: int) -> None:
        GL.glBindBuffer(GL.GL_TEXTURE_BUFFER, self.buffers[0])
        GL.glBufferSubData(GL.GL_TEXTURE_BUFFER, 0, joints.nbytes, by_column(joints))
        GL.glFlush()  # GL does not ask for this, but Mesa's softpipe would go on reading the old matrices
        for unit, texture in enumerate(self.textures):
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, texture)
        self.capture.run(destination)
        for unit in reversed(range(len(self.textures))):  # the next run changes a buffer, so none stays bound
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)

    def close(self) -> None:
        GL.glDeleteTextures(self.textures)
        GL.glDeleteBuffers(3, self.buffers)
        self.capture.close()


class Display(Protocol):
    """A way to draw the skinned buffer."""

    def draw(self, camera: Camera, light: Vec3) -> None: ...
    def close(self) -> None: ...


class DisplayPass:
    """The article's static mesh, except that its vertex buffer is the one that the skin pass fills."""

    def __init__(self, rig: Rig, shaders: ShaderSet, vertices: int) -> None:
        self.parts = list(
            zip(rig["part_range"].tolist(), rig["part_colour"], rig["part_texture"], strict=True)
        )
        self.program = shaders.program("skinning/display.vert", "skinning/display.frag")
        self.at = locations(self.program, "mvp", "normalMatrix", "diffuseColor", "lightDirection")

        self.vao = GL.glGenVertexArrays(1)
        self.indices = GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)
        GL.glBufferData(
            GL.GL_ELEMENT_ARRAY_BUFFER, rig["triangles"].nbytes, rig["triangles"], GL.GL_STATIC_DRAW
        )
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, vertices)
        for name, size in ATTRIBUTES.items():
            if (location := GL.glGetAttribLocation(self.program, name)) != -1:
                GL.glVertexAttribPointer(
                    location, size, GL.GL_FLOAT, GL.GL_FALSE, 32, offset_of(VERTEX, name)
                )
                GL.glEnableVertexAttribArray(location)

        self.textures = [create_model_texture(texture) for texture in textures_of(rig)]

    def draw(self, camera: Camera, light: Vec3) -> None:
        GL.glBindVertexArray(self.vao)
        GL.glUseProgram(self.program)
        # The vertices are in world space, so there is no model matrix. And the view only turns and
        # moves them, so its upper 3 x 3 is its own inverse transpose.
        GL.glUniformMatrix4fv(self.at["mvp"], 1, GL.GL_TRUE, camera.view_projection)
        GL.glUniformMatrix3fv(self.at["normalMatrix"], 1, GL.GL_TRUE, camera.view[:3, :3].copy())
        GL.glUniform3f(self.at["lightDirection"], *light)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        for (first, end), colour, texture in self.parts:
            GL.glUniform3f(self.at["diffuseColor"], *colour[:3])
            GL.glBindTexture(GL.GL_TEXTURE_2D, self.textures[texture])
            GL.glDrawElements(GL.GL_TRIANGLES, 3 * (end - first), GL.GL_UNSIGNED_INT, 12 * first)  # in bytes

    def close(self) -> None:
        GL.glDeleteTextures(self.textures)
        GL.glDeleteBuffers(1, [self.indices])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


class GeneratedProgram:
    """The article's second way to manage shaders: generate their text.

    With shader files, a uniform is written down twice, in the GLSL and in the host, and nothing keeps the
    two in step. Here one call gives the GLSL declaration and records the callback that sets it. The files
    generated.vert and generated.frag hold only what is left, and `#include` the declarations.
    """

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
    """Draws what `DisplayPass` does, through a `GeneratedProgram`."""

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

        self.vao = GL.glGenVertexArrays(1)
        self.indices = GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)
        GL.glBufferData(
            GL.GL_ELEMENT_ARRAY_BUFFER, rig["triangles"].nbytes, rig["triangles"], GL.GL_STATIC_DRAW
        )
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, vertices)
        shader.link(shaders, "skinning/generated.vert", "skinning/generated.frag")
        self.ranges = rig["part_range"].tolist()
        self.textures = [create_model_texture(texture) for texture in textures_of(rig)]

    def draw(self, camera: Camera, light: Vec3) -> None:
        self.camera = camera
        self.light = light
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


class Skinning:
    """The two passes, and the buffer between them."""

    gpu_fields = VERTEX.names or ()

    def __init__(
        self,
        scene: Scene[Params],
        shaders: ShaderSet,
        display: Callable[[Rig, ShaderSet, int], Display],
        skin: Callable[[Rig, ShaderSet], Skin] = SkinPass,
    ) -> None:
        self.params = scene.params
        self.rig = scene.fixed
        self.tick = scene.tick
        self.skin = skin(self.rig, shaders)

        # The one link between the two passes. COPY tells the driver that the GPU both fills and reads it.
        vertices = pack(VERTEX, scene.state)
        self.skinned = GL.glGenBuffers(1)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.skinned)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices.nbytes, vertices, GL.GL_DYNAMIC_COPY)
        self.display = display(self.rig, shaders, self.skinned)

    def step(self) -> None:
        self.skin.run(joints_at(self.rig, self.params, self.tick), self.skinned)
        self.tick += 1

    def refresh(self) -> None:
        self.skin.run(joints_at(self.rig, self.params, max(self.tick - 1, 0)), self.skinned)

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)  # a mirrored joint turns its triangles over
        self.display.draw(camera, self.params.light)

    def read(self) -> State:
        return unpack(read_buffer(self.skinned, VERTEX, self.skin.count)) | {"tick": ticks(self.tick)}

    def close(self) -> None:
        self.display.close()
        self.skin.close()
        GL.glDeleteBuffers(1, [self.skinned])

    def status(self) -> str:
        return f"{self.skin.count:,} vertices, {len(self.rig['joint_node']):,} joints"


PORT: PortSpec[Params] = PortSpec(
    reference="skinning",
    gl_version=(4, 5),
    variants={
        "feedback": Variant(partial(Skinning, display=DisplayPass), vertex_storage_blocks=2),
        "generated": Variant(partial(Skinning, display=GeneratedDisplay), vertex_storage_blocks=2),
        "buffer_textures": Variant(
            partial(Skinning, display=DisplayPass, skin=BufferTextureSkinPass), gl_version=(3, 3)
        ),
    },
    default_variant="feedback",
    shaders=("skinning/*",),
    scrubs="time",
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
