"""Tessellates the skinned mesh and captures the triangles, for ports/skinning_deferred.py.

Captured, they are smoothed once however many passes draw them, and they can be read back and judged.
"""

import numpy as np
from OpenGL import GL

from glports.cpu_reference.records import offset_of, unpack
from glports.cpu_reference.scene import State
from glports.cpu_reference.skinning_deferred.scenes import Params, pieces
from glports.ports.parts.skin_pass import Dress, SkinPass
from glports.ports.support.driver import require_fit
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet, locations

SIZES = {"position": 3, "normal": 3, "uv": 2, "colour": 4, "coord": 3}
SMOOTH = np.dtype([(name, "f4", size) for name, size in SIZES.items()])
MOST_BYTES = 1 << 30


class SmoothPass:
    def __init__(self, shaders: ShaderSet, skin: SkinPass, dress: Dress) -> None:
        self.skin, self.dress, self.triangles = skin, dress, len(dress.rig["triangles"])
        self.program = shaders.compile(
            *(f"skinning_deferred/smooth.{stage}" for stage in ("vert", "tesc", "tese"))
        )
        GL.glTransformFeedbackVaryings(self.program, len(SIZES), list(SIZES), GL.GL_INTERLEAVED_ATTRIBS)
        shaders.link(self.program)
        self.at = locations(self.program, "vertices", "joint", "level", "roundness")
        GL.glProgramUniform1ui(self.program, self.at["vertices"], skin.crowd.vertices)

        self.count = self.room = 0  # of vertices
        self.query = int(GL.glGenQueries(1)[0])
        self.vao, self.buffer = GL.glGenVertexArrays(1), GL.glGenBuffers(1)
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        for location, (name, size) in enumerate(SIZES.items()):
            GL.glVertexAttribPointer(
                location, size, GL.GL_FLOAT, GL.GL_FALSE, SMOOTH.itemsize, offset_of(SMOOTH, name)
            )
            GL.glEnableVertexAttribArray(location)

    def run(self, params: Params) -> None:
        members = self.skin.crowd.members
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
        self.skin.bind_result()
        GL.glBindVertexArray(self.dress.vao)
        GL.glPatchParameteri(GL.GL_PATCH_VERTICES, 3)
        GL.glEnable(GL.GL_RASTERIZER_DISCARD)
        GL.glBeginQuery(GL.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, self.query)
        GL.glBeginTransformFeedback(GL.GL_TRIANGLES)  # what the tessellator gives, not what the draw does
        GL.glDrawElementsInstanced(GL.GL_PATCHES, 3 * self.triangles, GL.GL_UNSIGNED_INT, None, members)
        GL.glEndTransformFeedback()
        GL.glEndQuery(GL.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN)
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)

    def draw(self, first: int, count: int) -> None:
        """The pieces of these triangles of the mesh, in every member. Patches were captured in order."""
        members = self.skin.crowd.members
        each = self.count // max(members * self.triangles, 1)
        firsts = each * (first + self.triangles * np.arange(members, dtype=np.int32))
        GL.glBindVertexArray(self.vao)
        GL.glMultiDrawArrays(GL.GL_TRIANGLES, firsts, np.full(members, each * count, np.int32), members)

    def read(self) -> State:
        written = int(GL.glGetQueryObjectuiv(self.query, GL.GL_QUERY_RESULT))
        return unpack(read_buffer(self.buffer, SMOOTH, 3 * written))

    def close(self) -> None:
        GL.glDeleteQueries(1, [self.query])
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteBuffers(1, [self.buffer])
        GL.glDeleteProgram(self.program)
