"""Skinning in a compute shader: morph targets, linear or dual-quaternion blends, and crowds.

Nick Toothman's article (see ports/skinning.py) announces storage buffers, and skinning apart from
display. This builds those. One dispatch morphs and skins every vertex of every member into a buffer,
and any number of display passes then draw that. The skin pass is in ports/parts/skin_pass.py.

`--count N` makes a crowd. `--scene twist` shows the pinch that dual quaternions cure: press q.

Shaders: shaders/skinning_compute/. Twin: cpu_reference/skinning_compute/twin.py.
"""

if __name__ == "__main__":
    from _launch import launch

    launch(__file__)

from ctypes import c_void_p

from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import Scene, State, ticks
from glports.cpu_reference.skinning_compute.scenes import BACKGROUND, Params, placements
from glports.ports.parts.skin_pass import Dress, SkinPass
from glports.ports.support.shaders import ShaderSet, locations

GL_VERSION = (4, 5)
BORROWS = ("skinning/normal.glsl",)
TOGGLES = {"q": "dual_quaternion"}


class SkinningCompute:
    gpu_fields = ("position", "normal")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params, self.tick = scene.params, scene.tick
        self.skin, self.dress = SkinPass(scene, shaders), Dress(scene.fixed)
        self.program = shaders.program("skinning_compute/display.vert", "skinning_compute/display.frag")
        self.at = locations(self.program, "vertices", "model_view", "projection", "factor", "cutoff")
        GL.glProgramUniform1ui(self.program, self.at["vertices"], self.skin.crowd.vertices)

    def step(self) -> None:
        self.skin.run(self.params, self.tick)
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*BACKGROUND)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glDisable(GL.GL_BLEND)
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["projection"], 1, GL.GL_TRUE, camera.projection)
        GL.glBindVertexArray(self.dress.vao)
        self.skin.bind_result()
        # No pass skins anything: each is as cheap as drawing a static mesh.
        for placement in placements(self.dress.rig, self.params.passes):
            GL.glUniformMatrix4fv(self.at["model_view"], 1, GL.GL_TRUE, camera.view @ placement)
            for first, count in self.dress.parts(self.at):
                offset = c_void_p(12 * first)  # in bytes
                GL.glDrawElementsInstanced(
                    GL.GL_TRIANGLES, 3 * count, GL.GL_UNSIGNED_INT, offset, self.skin.crowd.members
                )

    def read(self) -> State:
        return self.skin.read() | {"tick": ticks(self.tick)}

    def close(self) -> None:
        self.skin.close()
        self.dress.close()
        GL.glDeleteProgram(self.program)

    def status(self) -> str:
        blend = "dual quaternions" if self.params.dual_quaternion else "linear blend"
        return f"{self.skin.crowd.members:,} of {self.skin.crowd.vertices:,} vertices | {blend}"


VARIANTS = {"compute": SkinningCompute}
DEFAULT_VARIANT = "compute"
