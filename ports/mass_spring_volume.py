"""A block of jelly: the mass-spring system in three dimensions, by transform feedback.

The article of ports/mass_spring.py calls a volume trivial. The loop is, but two things change. Springs
along the axes alone let a block fold flat, so each mass has twelve diagonals too. And the sheet's step
needs heavy damping to stay stable, which would stop all wobble, so this one is symplectic Euler: it
changes the velocity first, and moves by the new one.

The scene gives a lattice of masses, and says which are pinned. One copy of the state is two buffers, the
positions and the velocities, and there are two copies.

    pass  reads                                      writes
    step  current, as two textures                   next, by capture; then the two change places
    draw  current's positions on the block's faces   the picture

Shaders: shaders/mass_spring_volume/. Twin: cpu_reference/mass_spring_volume/twin.py. Shared with the
cloth, in ports/shared/: masses.py (the buffers), surfaces.py (drawing) and controls.py (the mouse and keys).
"""

from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.mass_spring_volume.inputs import paced
from glports.cpu_reference.mass_spring_volume.scenes import Params, surfaces_of
from glports.cpu_reference.scene import Scene, State, ticks
from glports.ports.shared import controls, masses
from glports.ports.shared.surfaces import SURFACE_SHADERS, Surfaces
from glports.ports.support.programs import locations
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

CONSTANTS = ("dt", "stiffness", "damper", "damping", "rest_length", "bounce", "slip")


class Volume:
    """A block in two copies. Transform feedback steps one into the other."""

    gpu_fields = ("position", "velocity", "mass", "pinned")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.script = scene.fixed["script"]
        self.count = len(scene.state["mass"])
        self.lightest = float(scene.state["mass"].min())  # it vibrates fastest, so it limits dt
        # Two copies: GL forbids capturing into a buffer that is being read.
        # upload() makes one copy: two buffers of vec4, and a buffer texture that views each.
        self.current = masses.upload(scene.state, "velocity")
        self.next = masses.upload(scene.state, "velocity")

        self.program = shaders.compile("mass_spring_volume/step.vert")
        # Before linking, or it has no effect. "Separate" sends each output to a buffer of its own.
        # The names are held as bytes until the link, because NVIDIA's Windows driver makes no copy of them.
        captured = [b"out_position_mass", b"out_velocity"]
        GL.glTransformFeedbackVaryings(self.program, 2, captured, GL.GL_SEPARATE_ATTRIBS)
        shaders.link(self.program)
        self.at = locations(self.program, "shape", "velocities", "gravity", "floor_height", *CONSTANTS)
        GL.glUseProgram(self.program)
        GL.glUniform3i(self.at["shape"], *scene.fixed["shape"])
        GL.glUniform1i(self.at["velocities"], 1)  # its texture unit; `positions` stays on unit 0
        self.vao = GL.glGenVertexArrays(1)

        self.surfaces = Surfaces(shaders, surfaces_of(scene))  # the block's faces, and the floor
        self.controls = controls.MassControls(self)  # it edits the buffers of `current`

    @property
    def substeps(self) -> int:
        """How many calls of step() the window makes for one of its own. Stiffer springs need more."""
        return paced(self.script, self.tick, self.params, self.lightest)[1].substeps

    def step(self) -> None:
        # A scene may have a script of drags and pins, which stands in for the mouse in the check.
        self.controls.follow(self.script, self.tick)
        # paced() gives the parameters as the script has changed them, with a dt that is stable.
        p, _ = paced(self.script, self.tick, self.params, self.lightest)
        GL.glUseProgram(self.program)
        GL.glUniform3f(self.at["gravity"], *p.gravity)
        GL.glUniform1f(self.at["floor_height"], p.floor)
        for name in CONSTANTS:
            GL.glUniform1f(self.at[name], getattr(p, name))
        # Number 0 is the positions and 1 the velocities, both as a texture unit and as an output.
        for n, (texture, buffer) in enumerate(zip(self.current.textures, self.next.buffers, strict=True)):
            GL.glActiveTexture(GL.GL_TEXTURE0 + n)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, texture)
            GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, n, buffer)

        # A vertex gets its own position as an attribute. It could fetch that as it does its neighbours',
        # but with no attribute enabled, a capture is reported to give zeros on macOS.
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.current.buffers[0])
        GL.glVertexAttribPointer(0, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, None)
        GL.glEnableVertexAttribArray(0)

        GL.glEnable(GL.GL_RASTERIZER_DISCARD)  # the vertex stage is all that we want
        GL.glBeginTransformFeedback(GL.GL_POINTS)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
        GL.glEndTransformFeedback()
        for n in range(2):
            # A buffer's values are undefined to all else for as long as it is bound for capture.
            GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, n, 0)
            # Apple's driver may crash if any buffer changes while a buffer texture is bound.
            GL.glActiveTexture(GL.GL_TEXTURE0 + n)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)

        # No barrier: unlike a storage buffer's writes, captured ones are ordered by GL itself.
        self.current, self.next = self.next, self.current
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        self.surfaces.draw(
            camera, ("jelly", "floor"), self.current.textures[0], self.params.wireframe, self.params.shadow
        )

    def read(self) -> State:
        return masses.download(self.current, self.count) | {"tick": ticks(self.tick)}

    def close(self) -> None:
        self.surfaces.close()
        masses.delete(self.current)
        masses.delete(self.next)
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteProgram(self.program)


PORT: PortSpec[Params] = PortSpec(
    reference="mass_spring_volume",
    gl_version=(3, 3),
    variants={"feedback": Variant(Volume)},
    default_variant="feedback",
    shaders=("mass_spring_volume/*", "cloth/spring.glsl", *SURFACE_SHADERS),
    require_room=masses.require_room,
    keys=controls.KEYS,
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
