"""Particles as quads from a geometry shader, each with its own angle and its own tile of an atlas.

A point sprite cannot turn, has a largest size, and vanishes when its centre leaves the screen.
Bartlomiej Filipek's article (see ports/particles.py) names quads and an atlas as future work; this design
is ours. The system is the article's, and still runs on the CPU.

The scene gives an effect, and the atlas: one image that holds all the shapes, as a grid of tiles.
`--atlas IMAGE --set columns=C --set rows=R` draws your own tiles.

    pass       reads                       writes
    upload     the CPU's living particles  four buffers: position, colour, angle and tile
    quad.vert  those four                  a point in the eye's space
    quad.geom  that point                  four corners round it, each with its place in the atlas
    quad.frag  the atlas                   a colour, which is added to the picture

There is no barrier. No shader writes to a buffer, and GL itself orders an upload before a later draw.

An effect with a Size, a blend or a sprite is drawn as ports/smoke.py describes, though still from the atlas.

Shaders: shaders/particles_quads/. Twin: cpu_reference/particles_quads/twin.py.
"""

from dataclasses import replace

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.particles_quads.inputs import look_of, sizes_of
from glports.cpu_reference.particles_quads.scenes import BACKGROUND, Params
from glports.cpu_reference.scene import Scene, State
from glports.ports.shared.billboards import UploadedBillboards
from glports.ports.shared.textures import create_texture
from glports.ports.support.programs import locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

# One buffer each, at locations 0 to 3.
ATTRIBUTES = {
    "position": np.dtype(("f4", 4)),
    "colour": np.dtype(("f4", 4)),
    "angle": np.dtype("f4"),
    "tile": np.dtype("u4"),
}


class Quads:
    """The particle system on the CPU, uploaded as points that a geometry shader grows into quads."""

    gpu_fields = tuple(ATTRIBUTES)

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        # The simulator steps the article's particle system, and gives each particle an angle and a tile.
        # It is not imported at the top, because numba is slow to load and `glports list` has no use for it.
        from glports.cpu_reference.particles_quads.simulator import Simulator

        self.params = scene.params
        self.simulator = Simulator(scene)
        self.system = self.simulator.system
        self.scene = scene
        self.program, self.uploaded = 0, None
        if look := look_of(scene):
            self.uploaded = UploadedBillboards(shaders, look, self.system.seed, self.system.capacity)
        else:
            self.program = shaders.program(
                "particles_quads/quad.vert", "particles_quads/quad.geom", "particles_quads/quad.frag"
            )
            self.at = locations(self.program, "view", "projection", "size", "tiles")
        # A plain RGBA texture with a linear filter. It is clamped, since an atlas does not repeat.
        self.atlas = create_texture(scene.fixed["atlas"], (GL.GL_CLAMP_TO_EDGE, GL.GL_CLAMP_TO_EDGE))

        self.vao = GL.glGenVertexArrays(1)
        self.buffers = GL.glGenBuffers(4)
        GL.glBindVertexArray(self.vao)
        for location, record in enumerate(ATTRIBUTES.values()):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffers[location])
            # Room for a full pool, once. STREAM tells the driver that the contents last one frame.
            GL.glBufferData(
                GL.GL_ARRAY_BUFFER, record.itemsize * self.system.capacity, None, GL.GL_STREAM_DRAW
            )
            GL.glEnableVertexAttribArray(location)
            if record == np.uint32:
                # The I matters: without it the tile is converted to a float.
                GL.glVertexAttribIPointer(location, 1, GL.GL_UNSIGNED_INT, 0, None)
            else:
                GL.glVertexAttribPointer(location, record.itemsize // 4, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
        self.upload()

    def upload(self) -> None:
        living = self.system.living  # packed at the front of each array, so there is nothing to gather
        fields = living.position, living.colour, self.simulator.angle, self.simulator.tile
        for buffer, values in zip(self.buffers, fields, strict=True):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, values.nbytes, values)

    def step(self) -> None:
        self.simulator.params = self.params
        self.simulator.step()
        self.upload()

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        if self.uploaded and (look := look_of(replace(self.scene, params=self.params))):
            fields = self.system.fields
            self.uploaded.upload(fields | {"size": sizes_of(fields["size"], self.params)})
            self.uploaded.billboards.look = look  # its parameters may have changed
            self.uploaded.draw(camera)
            return
        # The quads add their light. A sum is the same in any order, so they need no sorting and no depth.
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE)
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.atlas)  # one texture for all the shapes, so one draw
        GL.glUseProgram(self.program)
        # Two matrices, not their product: the corners are added between them, where a quad faces the eye.
        GL.glUniformMatrix4fv(self.at["view"], 1, GL.GL_TRUE, camera.view)
        GL.glUniformMatrix4fv(self.at["projection"], 1, GL.GL_TRUE, camera.projection)
        GL.glUniform1f(self.at["size"], self.params.size)
        GL.glUniform2ui(self.at["tiles"], self.params.columns, self.params.rows)
        GL.glBindVertexArray(self.vao)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.system.alive)  # still one vertex a particle

    def read(self) -> State:
        buffers = zip(ATTRIBUTES.items(), self.buffers, strict=True)
        on_gpu = {name: read_buffer(buffer, record, self.system.alive) for (name, record), buffer in buffers}
        return self.simulator.read() | on_gpu

    def close(self) -> None:
        if self.uploaded:
            self.uploaded.close()
        GL.glDeleteBuffers(4, self.buffers)
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteTextures([self.atlas])
        GL.glDeleteProgram(self.program)

    def status(self) -> str:
        return f"{self.system.alive:,} alive"


PORT: PortSpec[Params] = PortSpec(
    reference="particles_quads",
    gl_version=(3, 3),
    variants={"geometry": Variant(Quads)},
    default_variant="geometry",
    shaders=("particles_quads/*",),
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
