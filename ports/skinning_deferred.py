"""The skinned mesh smoothed by tessellation, drawn into a G-buffer, and lit in a second pass.

Nick Toothman's article (see ports/skinning.py) announces geometry and tessellation stages, G-buffers and
rendering to textures, and shows none of them. This design is ours.

The scene gives a *rig*, which is a model as a dict of arrays, and the places of a crowd's members. A step
is the first two of these passes, and a draw is the rest:

    pass                   reads                   writes
    skin (compute)         the rig, the joints     skinned: each member's positions and normals
    smooth (tessellation)  skinned                 smoothed: finer, rounder triangles, by capture
    shadow map             smoothed                the depths that the sun sees
    G-buffer               smoothed, materials     five textures that describe each pixel's nearest surface
    ground                 shadow map, sky         the picture
    light                  G-buffer, those two     the picture and its depths
    blended parts          smoothed, those two     the picture
    lines (geometry)       smoothed, or the bones  the picture

The skin pass is that of ports/skinning_compute.py, and ends with the only barrier that a frame needs. The
other passes write by capture or into a framebuffer, and GL itself orders those writes before later reads.

A G-buffer holds one surface a pixel, so the parts that can be seen through are drawn afterwards, as that port
draws them. `--set show=normal` shows an attachment, and `--attachments F.npz` saves them all.

Shaders: shaders/skinning_deferred/. Twin: cpu_reference/skinning_deferred/.
"""

from collections.abc import Iterable

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.records import offset_of, unpack
from glports.cpu_reference.scene import Scene, State, Vec3, ticks
from glports.cpu_reference.skinning_compute.inputs import (
    Batch,
    Batches,
    Sun,
    crowd_in_words,
    ground_of,
    sun_of,
)
from glports.cpu_reference.skinning_deferred.inputs import bones_at, lamp_colours, lights_at, pieces
from glports.cpu_reference.skinning_deferred.scenes import BACKGROUND, BONE, LAMPS, VIEWS, WIRE, Params
from glports.ports.shared.buffers import create_buffer
from glports.ports.shared.daylight import DAYLIGHT, Ground, ShadowMap
from glports.ports.shared.materials import MATERIAL, Materials, blending, set_options
from glports.ports.skinning_compute import SkinPass
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

# The G-buffer's textures. A position needs full floats, a normal a sign, and a colour only bytes, unless it
# is a light's, which may pass 1. The alphas of the first three hold occlusion, roughness and metalness.
ATTACHMENTS = {
    "position": (GL.GL_COLOR_ATTACHMENT0, GL.GL_RGBA32F),
    "normal": (GL.GL_COLOR_ATTACHMENT1, GL.GL_RGBA16F),
    "albedo": (GL.GL_COLOR_ATTACHMENT2, GL.GL_RGBA8),
    "emission": (GL.GL_COLOR_ATTACHMENT3, GL.GL_RGBA16F),
    "depth": (GL.GL_DEPTH_ATTACHMENT, GL.GL_DEPTH_COMPONENT32F),
}
UNITS = {"position": 0, "normal": 1, "albedo": 2, "depth": 3, "emission": 4}  # where light.frag reads them
# A captured vertex: the outputs of smooth.tese, and the floats in each. `coord` is its place in its triangle.
SIZES = {"position": 3, "normal": 3, "uv": 2, "colour": 4, "coord": 3, "tangent": 4, "second_uv": 2}
SMOOTH = np.dtype([(name, "f4", size) for name, size in SIZES.items()])
MOST_BYTES = 1 << 30  # of captured vertices


class SmoothPass:
    """Tessellates the skinned mesh, and captures the triangles.

    Captured, they are smoothed once however many passes draw them, and they can be read back and judged.
    """

    def __init__(self, shaders: ShaderSet, skin: SkinPass, materials: Materials) -> None:
        self.skin = skin
        self.materials = materials
        self.triangles = len(materials.rig["triangles"])
        self.program = shaders.compile(
            "skinning_deferred/smooth.vert", "skinning_deferred/smooth.tesc", "skinning_deferred/smooth.tese"
        )
        # Before linking. Interleaved, in this order, the outputs form exactly a SMOOTH record.
        # The names are held as bytes until the link, because NVIDIA's Windows driver makes no copy of them.
        captured = [name.encode() for name in SIZES]
        GL.glTransformFeedbackVaryings(self.program, len(captured), captured, GL.GL_INTERLEAVED_ATTRIBS)
        shaders.link(self.program)
        self.at = locations(
            self.program, "vertices", "target_count", "has_tangents", "joint", "level", "roundness"
        )
        GL.glProgramUniform1i(self.program, self.at["has_tangents"], bool(skin.tangents))
        GL.glProgramUniform1ui(self.program, self.at["vertices"], skin.crowd.vertices)
        GL.glProgramUniform1ui(self.program, self.at["target_count"], len(materials.rig["target_weight"]))

        self.count = self.room = 0  # of vertices
        self.query = int(GL.glGenQueries(1)[0])
        # This vertex array is for the passes that draw the result. run() gives the buffer its storage.
        self.vao = GL.glGenVertexArrays(1)
        self.buffer = GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        for location, (name, size) in enumerate(SIZES.items()):
            GL.glVertexAttribPointer(
                location, size, GL.GL_FLOAT, GL.GL_FALSE, SMOOTH.itemsize, offset_of(SMOOTH, name)
            )
            GL.glEnableVertexAttribArray(location)

    def run(self, params: Params) -> None:
        members = self.skin.crowd.members
        # pieces() is how many triangles the tessellator cuts one into. A capture shares no vertices.
        count = 3 * pieces(params.level) * self.triangles * members
        require_fit(
            "smoothed vertices", count, MOST_BYTES // SMOOTH.itemsize, "1 GiB; lower level or --count"
        )
        self.count = count
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, self.buffer)
        if count >= self.room:
            self.room = count + 3  # a spare triangle, so that one too many would be counted
            GL.glBufferData(
                GL.GL_TRANSFORM_FEEDBACK_BUFFER, self.room * SMOOTH.itemsize, None, GL.GL_DYNAMIC_COPY
            )

        GL.glUseProgram(self.program)
        GL.glUniform1i(self.at["joint"], params.joint)
        GL.glUniform1f(self.at["level"], params.level)
        GL.glUniform1f(self.at["roundness"], params.roundness)
        self.skin.bind_result()  # the skinned vertices, as storage buffers for smooth.vert
        GL.glBindVertexArray(self.materials.vao)
        GL.glPatchParameteri(GL.GL_PATCH_VERTICES, 3)  # each triangle of the mesh is one patch
        GL.glEnable(GL.GL_RASTERIZER_DISCARD)  # nothing is drawn yet
        GL.glBeginQuery(GL.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, self.query)
        GL.glBeginTransformFeedback(GL.GL_TRIANGLES)  # what the tessellator gives, not what the draw does
        GL.glDrawElementsInstanced(GL.GL_PATCHES, 3 * self.triangles, GL.GL_UNSIGNED_INT, None, members)
        GL.glEndTransformFeedback()
        GL.glEndQuery(GL.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN)
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)
        # While a buffer is still bound for capture, any other use of it is undefined.
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)

    def draw(self, first: int, count: int, members: range | None = None) -> None:
        """The pieces of these triangles of the mesh, in some members or all. They were captured in order."""
        everyone = self.skin.crowd.members
        each = self.count // max(everyone * self.triangles, 1)  # captured vertices for one triangle
        firsts = each * (first + self.triangles * np.array(members or range(everyone), np.int32))
        GL.glBindVertexArray(self.vao)
        GL.glMultiDrawArrays(GL.GL_TRIANGLES, firsts, np.full_like(firsts, each * count), len(firsts))

    def read(self) -> State:
        written = int(GL.glGetQueryObjectuiv(self.query, GL.GL_QUERY_RESULT))
        return unpack(read_buffer(self.buffer, SMOOTH, 3 * written))

    def close(self) -> None:
        GL.glDeleteQueries(1, [self.query])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(1, [self.buffer])
        GL.glDeleteProgram(self.program)


class GBuffer:
    """A framebuffer whose attachments are textures, for the light pass to read."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self.textures = np.zeros(len(ATTACHMENTS), np.uint32)
        name = np.zeros(1, np.uint32)
        GL.glCreateFramebuffers(1, name)
        GL.glCreateTextures(GL.GL_TEXTURE_2D, len(ATTACHMENTS), self.textures)
        self.framebuffer = int(name[0])
        for texture, (attachment, storage) in zip(self.textures, ATTACHMENTS.values(), strict=True):
            GL.glTextureStorage2D(texture, 1, storage, *size)
            GL.glNamedFramebufferTexture(self.framebuffer, attachment, texture, 0)
        # Without this, only the first of the fragment shader's outputs is kept.
        GL.glNamedFramebufferDrawBuffers(self.framebuffer, 4, [each for each, _ in ATTACHMENTS.values()][:4])

    def read(self) -> State:
        found = {}
        for name, texture in zip(ATTACHMENTS, self.textures, strict=True):
            channels, layout = (1, GL.GL_DEPTH_COMPONENT) if name == "depth" else (4, GL.GL_RGBA)
            found[name] = pixels = np.empty((*self.size[::-1], channels), np.float32)
            GL.glGetTextureImage(texture, 0, layout, GL.GL_FLOAT, pixels.nbytes, pixels)
        sharing = "position", "normal", "albedo"
        material = np.dstack([found[name][..., 3] for name in sharing])
        return found | {name: found[name][..., :3] for name in sharing} | {"material": material}

    def close(self) -> None:
        GL.glDeleteFramebuffers(1, [self.framebuffer])
        GL.glDeleteTextures(self.textures)


class SkinningDeferred:
    """The passes, in order."""

    gpu_fields = ("position", "normal")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.rig = scene.fixed
        self.materials = Materials(self.rig)  # the indices, uvs, colours and textures, on the GPU
        set_options(shaders, self.rig)  # a model with no maps gets shaders that read none
        self.skin = SkinPass(scene, shaders)
        self.batches = Batches(self.rig)  # it lists the draws; a batch is one material of some members
        self.shadow_map = ShadowMap()  # a framebuffer with only a depth texture
        self.ground = Ground(shaders)
        self.smooth = SmoothPass(shaders, self.skin, self.materials)
        self.smooth.run(self.params)

        here = "skinning_deferred/"
        self.fill = shaders.program(here + "gbuffer.vert", here + "gbuffer.frag")
        self.shadow = shaders.program(here + "gbuffer.vert", "skinning_compute/shadow.frag")
        self.forward = shaders.program(here + "gbuffer.vert", "skinning_compute/display.frag")
        self.light = shaders.program(here + "light.vert", here + "light.frag")
        self.lines = shaders.program(here + "lines.vert", here + "lines.geom", "boids/boid.frag")
        # MATERIAL and DAYLIGHT are the names of the uniforms in material.glsl and daylight.glsl.
        self.fill_at = locations(self.fill, "view", "projection", *MATERIAL)
        self.shadow_at = locations(self.shadow, "view", "projection", *MATERIAL)
        self.forward_at = locations(self.forward, "view", "projection", *MATERIAL, *DAYLIGHT)
        self.light_at = locations(
            self.light, "light_count", "lights", "lamps", "radius", "distance", "near", "show", *DAYLIGHT
        )
        self.lines_at = locations(
            self.lines, "view", "projection", "spike", "size", "width", "edges", "normals", "tint"
        )
        self.gbuffer = GBuffer((1, 1))  # draw() remakes it at the picture's size

        # One triangle covers the screen with no seam down the diagonal.
        self.screen = create_buffer(np.array([(-1, -1, 0), (3, -1, 0), (-1, 3, 0)], np.float32))
        # bones_at() gives a narrow triangle from each joint to its parent, for the skeleton's lines.
        self.bones = create_buffer(
            bones_at(self.skin.crowd, self.params, self.tick), GL.GL_DYNAMIC_STORAGE_BIT
        )
        self.points = GL.glGenVertexArrays(1)  # for either of those
        GL.glBindVertexArray(self.points)
        GL.glVertexAttribFormat(0, 3, GL.GL_FLOAT, GL.GL_FALSE, 0)
        GL.glEnableVertexAttribArray(0)

    def step(self) -> None:
        self.skin.run(self.params, self.tick)
        self.smooth.run(self.params)
        self.tick += 1

    def refresh(self) -> None:
        """Take the last step again, so that a changed parameter shows while the window is paused."""
        self.skin.run(self.params, max(self.tick - 1, 0))
        self.smooth.run(self.params)

    def draw(self, camera: Camera) -> None:
        if self.gbuffer.size != camera.size:
            self.gbuffer.close()
            self.gbuffer = GBuffer(camera.size)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        p = self.params
        joints = self.skin.pose.matrices
        sun = sun_of(self.rig, camera, p.shadow)  # a second camera, which sees the whole crowd
        if sun.shadows:
            with self.shadow_map.drawing(sun):  # binds the map's framebuffer, and then ours again
                GL.glUseProgram(self.shadow)
                self.draw_mesh(self.shadow_at, sun.view, sun.projection, self.batches.casting(len(joints)))

        # The caller's framebuffer need not be the window's, so it is asked for and put back.
        destination = integer(GL.GL_DRAW_FRAMEBUFFER_BINDING)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self.gbuffer.framebuffer)
        self.fill_gbuffer(camera)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, destination)

        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        is_lit = VIEWS[p.show] == "lit"  # an attachment is shown alone
        if is_lit and p.ground:
            self.ground.draw(camera, ground_of(self.rig), self.shadow_map, sun)
        self.light_gbuffer(camera, sun)
        if is_lit:
            with blending():  # alpha blending on, and writes of depth off
                GL.glUseProgram(self.forward)
                self.shadow_map.use(self.forward_at, sun)
                batches = self.batches.blended(joints, camera.view)
                self.draw_mesh(self.forward_at, camera.view, camera.projection, batches)

        if p.wireframe or p.normals:
            self.use_lines(camera, p.wireframe, p.normals, WIRE)
            self.smooth.draw(0, self.smooth.triangles)
        if p.skeleton:
            bones = bones_at(self.skin.crowd, p, self.tick)
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.bones)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, bones.nbytes, bones)
            GL.glDisable(GL.GL_DEPTH_TEST)  # they are inside the mesh
            self.use_lines(camera, True, False, BONE)
            GL.glBindVertexArray(self.points)
            GL.glBindVertexBuffer(0, self.bones, 0, 12)
            GL.glDrawArrays(GL.GL_TRIANGLES, 0, len(bones))

    def draw_mesh(
        self, at: dict[str, int], view: np.ndarray, projection: np.ndarray, batches: Iterable[Batch]
    ) -> None:
        """Draw the smoothed triangles with the program that is in use."""
        GL.glUniformMatrix4fv(at["view"], 1, GL.GL_TRUE, view)
        GL.glUniformMatrix4fv(at["projection"], 1, GL.GL_TRUE, projection)
        # each() binds the batch's textures, and sets its material's uniforms.
        for batch in self.materials.each(batches, at):
            if self.params.joint >= 0:  # the weights' colours, and nothing over them
                GL.glBindTextureUnit(0, self.materials.white)
                GL.glUniform4f(at["factor"], 1, 1, 1, 1)
                GL.glUniform1f(at["metallic"], 0)
            self.smooth.draw(batch.first, batch.triangles, batch.members)

    def fill_gbuffer(self, camera: Camera) -> None:
        """Record each pixel's nearest solid surface. Nothing is lit yet, so hidden ones cost no lighting."""
        GL.glClearColor(0, 0, 0, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glUseProgram(self.fill)
        self.draw_mesh(
            self.fill_at, camera.view, camera.projection, self.batches.solid(self.skin.pose.matrices)
        )

    def light_gbuffer(self, camera: Camera, sun: Sun) -> None:
        """Run light.frag once for each pixel, with the G-buffer's attachments as its textures."""
        GL.glUseProgram(self.light)
        for name, texture in zip(ATTACHMENTS, self.gbuffer.textures, strict=True):
            GL.glBindTextureUnit(UNITS[name], texture)
        self.shadow_map.use(self.light_at, sun)  # binds the map and the sky, and sets their uniforms
        GL.glUniform1i(self.light_at["light_count"], self.params.lights)
        # The lamps circle the crowd. lights_at() gives their places at this tick, in the eye's space.
        GL.glUniform3fv(self.light_at["lights"], len(LAMPS), lights_at(self.rig, camera.view, self.tick))
        GL.glUniform3fv(self.light_at["lamps"], len(LAMPS), lamp_colours(self.params))
        GL.glUniform1f(self.light_at["radius"], self.rig["sphere"][3])  # of a sphere round the crowd
        GL.glUniform1f(self.light_at["distance"], camera.distance)
        GL.glUniform1f(self.light_at["near"], camera.place.near)
        GL.glUniform1i(self.light_at["show"], self.params.show)
        GL.glBindVertexArray(self.points)
        GL.glBindVertexBuffer(0, self.screen, 0, 12)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
        GL.glBindTextures(0, len(UNITS), None)  # the next frame draws into them

    def use_lines(self, camera: Camera, edges: bool, normals: bool, tint: Vec3) -> None:
        """Use the program whose geometry shader turns each triangle into its edges, its normals or both."""
        GL.glUseProgram(self.lines)
        GL.glUniformMatrix4fv(self.lines_at["view"], 1, GL.GL_TRUE, camera.view)
        GL.glUniformMatrix4fv(self.lines_at["projection"], 1, GL.GL_TRUE, camera.projection)
        GL.glUniform1f(self.lines_at["spike"], 0.06 * self.rig["sphere"][3])
        GL.glUniform2f(self.lines_at["size"], *camera.size)
        GL.glUniform1f(self.lines_at["width"], self.params.line_width)
        GL.glUniform1i(self.lines_at["edges"], edges)
        GL.glUniform1i(self.lines_at["normals"], normals)
        GL.glUniform3f(self.lines_at["tint"], *tint)

    def read(self) -> State:
        return self.skin.read() | {"tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        return {"smoothing": self.smooth.read()}

    def attachments(self) -> State:
        return self.gbuffer.read()

    def close(self) -> None:
        for part in (self.gbuffer, self.smooth, self.materials, self.skin, self.shadow_map, self.ground):
            part.close()
        GL.glDeleteBuffers(2, [self.screen, self.bones])
        GL.glDeleteVertexArrays(1, [self.points])
        for program in (self.fill, self.shadow, self.forward, self.light, self.lines):
            GL.glDeleteProgram(program)

    def status(self) -> str:
        crowd = crowd_in_words(self.skin.crowd.members, self.skin.crowd.vertices)
        return f"{crowd} | {self.smooth.count // 3:,} triangles in all | {VIEWS[self.params.show]}"


PORT: PortSpec[Params] = PortSpec(
    reference="skinning_deferred",
    gl_version=(4, 5),
    variants={"gbuffer": Variant(SkinningDeferred, vertex_storage_blocks=5)},
    default_variant="gbuffer",
    shaders=(
        "skinning_deferred/*",
        "boids/boid.frag",
        "lighting/*",
        "skinning/normal.glsl",
        "skinning_compute/*.comp",
        "skinning_compute/*.glsl",
        "skinning_compute/*.frag",
        "skinning_compute/ground.vert",
    ),
    has_attachments=True,
    takes_all_maps=True,
    toggles={
        "q": "dual_quaternion",
        "g": "show",
        "w": "wireframe",
        "o": "normals",
        "b": "skeleton",
        "j": "joint",
        "t": "level",
    },
    scrubs="time",
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
