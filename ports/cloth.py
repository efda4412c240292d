"""Verlet cloth, with stretch, shear and bend springs, by transform feedback or in a compute shader.

After Muhammad Mobeen Movania and Lin Feng, "Real-Time Physically Based Deformation Using Transform
Feedback", OpenGL Insights (2012), chapter 17: the cloth that the article of ports/mass_spring.py points to.
The ellipsoid is from Movania's OpenCloth. The compute form, the wind, the lighting and the controls are ours.

The scene gives a grid of masses, and says which are pinned. Verlet's method keeps no velocity, so one copy
of the state is two buffers: the positions, and the positions of one step before. There are two copies.
A mass finds its twelve springs from its place in the grid, so there is no list of them.

    pass  reads                                  writes
    step  current: a mass and its neighbours     next; then the two copies change places
    draw  current's positions, as a texture      the picture

`Feedback` and `Compute` are two ways to run the step. Both include the same arithmetic, verlet.glsl.

Shaders: shaders/cloth/. Twin: cpu_reference/cloth/twin.py. Shared with the volume, in ports/shared/:
masses.py (the buffers), surfaces.py (drawing) and controls.py (the mouse and keys).

Departures from the original:
- Its two samplers both end up on unit 0, so no neighbour seems to move. Here each has its own unit.
- Any mass can be pinned, not only two corners, and a spring of no length pulls on nothing.
- A step is cut into as many substeps as its stiffness needs. step() is one of those.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.cloth.inputs import Inputs, Stepping
from glports.cpu_reference.cloth.scenes import Params, surfaces_of
from glports.cpu_reference.records import groups_for
from glports.cpu_reference.scene import Scene, State
from glports.ports.shared import controls, masses
from glports.ports.shared.masses import Masses
from glports.ports.shared.surfaces import Surfaces
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant


class Solver(Protocol):
    """A way to run verlet.glsl on every mass. Its program is in use, and its uniforms set, before run()."""

    program: int

    def run(self, source: Masses, destination: Masses) -> None: ...
    def close(self) -> None: ...


MakeSolver = Callable[[ShaderSet, int, list[Masses]], Solver]  # from the count and the two copies


class Feedback:
    """The original's way: each mass is a vertex, and its outputs are captured."""

    def __init__(self, shaders: ShaderSet, count: int, copies: list[Masses]) -> None:
        self.count = count
        self.program = shaders.compile("cloth/step.vert")
        # Before linking, or it has no effect. "Separate" sends each output to a buffer of its own.
        # The names are held as bytes until the link, because NVIDIA's Windows driver makes no copy of them.
        captured = [b"out_position_mass", b"out_prev_position"]
        GL.glTransformFeedbackVaryings(self.program, 2, captured, GL.GL_SEPARATE_ATTRIBS)
        shaders.link(self.program)
        # After linking, which sets every uniform back to 0. That is the original's slip.
        GL.glUseProgram(self.program)
        GL.glUniform1i(GL.glGetUniformLocation(self.program, "previous_positions"), 1)

        # A vertex array for each copy gives a vertex its own mass. It is found by the copy's first buffer.
        self.vaos = {copy.buffers[0]: GL.glGenVertexArrays(1) for copy in copies}
        for copy in copies:
            GL.glBindVertexArray(self.vaos[copy.buffers[0]])
            for location, buffer in enumerate(copy.buffers):
                GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
                GL.glVertexAttribPointer(location, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
                GL.glEnableVertexAttribArray(location)

    def run(self, source: Masses, destination: Masses) -> None:
        GL.glBindVertexArray(self.vaos[source.buffers[0]])
        # Number 0 is the positions and 1 the previous positions, both as a texture unit and as an output.
        for n in range(2):
            GL.glActiveTexture(GL.GL_TEXTURE0 + n)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, source.textures[n])
            GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, n, destination.buffers[n])
        GL.glEnable(GL.GL_RASTERIZER_DISCARD)  # the vertex stage is all that we want
        GL.glBeginTransformFeedback(GL.GL_POINTS)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
        GL.glEndTransformFeedback()
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)
        for n in range(2):
            # What is read from a buffer that is still bound for capture is undefined, and the draw reads it.
            GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, n, 0)
            # Apple's driver may crash if any buffer changes while a buffer texture is bound.
            GL.glActiveTexture(GL.GL_TEXTURE0 + n)
            GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)
        # No barrier: unlike a storage buffer's writes, captured ones are ordered by GL itself.

    def close(self) -> None:
        GL.glDeleteVertexArrays(2, list(self.vaos.values()))
        GL.glDeleteProgram(self.program)


class Compute:
    """The same mathematics with no vertex array, texture or capture. The price is the barrier."""

    def __init__(self, shaders: ShaderSet, count: int, copies: list[Masses]) -> None:
        most = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // masses.VEC4.itemsize
        require_fit("masses", count, most, "GL_MAX_SHADER_STORAGE_BLOCK_SIZE")
        self.count = count
        self.program = shaders.program("cloth/step.comp")
        self.groups = groups_for(count, group_size_of(self.program))

    def run(self, source: Masses, destination: Masses) -> None:
        # The shader reads bindings 0 and 1, and writes 2 and 3.
        for binding, buffer in enumerate(source.buffers + destination.buffers):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer)
        GL.glDispatchCompute(self.groups, 1, 1)
        # The coming readers: the next step, the draw (through a texture), and an edit or a readback.
        others = GL.GL_TEXTURE_FETCH_BARRIER_BIT | GL.GL_BUFFER_UPDATE_BARRIER_BIT
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | others)

    def close(self) -> None:
        GL.glDeleteProgram(self.program)


class ClothPass:
    """A cloth in two copies, with the solver that steps one into the other. ports/cape.py uses it too."""

    def __init__(self, scene: Scene[Any], shaders: ShaderSet, solver: MakeSolver) -> None:
        self.count = len(scene.state["mass"])
        # Two copies: a mass must see its neighbours as they were before this step.
        # upload() makes one copy: two buffers of vec4, and a buffer texture that views each.
        self.current = masses.upload(scene.state, "previous")
        self.next = masses.upload(scene.state, "previous")
        self.solver = solver(shaders, self.count, [self.current, self.next])
        self.at = locations(self.solver.program, "shape", "floor_height", *Inputs._fields)
        GL.glUseProgram(self.solver.program)
        GL.glUniform2i(self.at["shape"], *scene.fixed["shape"])

    def run(self, u: Inputs) -> None:
        """One substep. `u` holds this moment's uniforms, which verlet.glsl describes."""
        GL.glUseProgram(self.solver.program)
        for name in ("dt", "last_dt", "damping", "sail"):
            GL.glUniform1f(self.at[name], getattr(u, name))
        for name in ("stiffness", "dampers", "gravity", "wind"):
            GL.glUniform3f(self.at[name], *getattr(u, name))
        GL.glUniform1f(self.at["floor_height"], u.floor)
        GL.glUniform2f(self.at["spacing"], *u.spacing)
        GL.glUniformMatrix4x3fv(self.at["to_ball"], 1, GL.GL_TRUE, u.to_ball)
        GL.glUniformMatrix3fv(self.at["from_ball"], 1, GL.GL_TRUE, u.from_ball)
        self.solver.run(self.current, self.next)
        self.current, self.next = self.next, self.current

    def read(self) -> State:
        return masses.download(self.current, self.count)

    def close(self) -> None:
        self.solver.close()
        masses.delete(self.current)
        masses.delete(self.next)


class Cloth:
    """The cloth, with its scenery and its controls."""

    gpu_fields = ("position", "previous", "mass", "pinned")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, solver: MakeSolver) -> None:
        self.params = scene.params
        # Stepping is the clock, on the host. It picks a stable dt, and works out the wind for each substep.
        self.stepping = Stepping(scene)
        self.sheet = ClothPass(scene, shaders, solver)
        self.count = self.sheet.count
        self.surfaces = Surfaces(shaders, surfaces_of(scene))  # the cloth, the floor and the ellipsoid
        self.controls = controls.MassControls(self)  # it edits the buffers of `current`

    @property
    def current(self) -> Masses:
        return self.sheet.current

    @property
    def substeps(self) -> int:
        """How many calls of step() the window makes for one of its own. Stiffer springs need more."""
        return self.stepping.pace(self.params).substeps

    def step(self) -> None:
        # A scene may have a script of drags and pins, which stands in for the mouse in the check.
        self.controls.follow(self.stepping.fixed["script"], self.stepping.tick)
        self.sheet.run(self.stepping.next(self.params))

    def draw(self, camera: Camera) -> None:
        shown = ("cloth", "floor", "ellipsoid") if self.params.ellipsoid else ("cloth", "floor")
        self.surfaces.draw(camera, shown, self.current.textures[0], self.params.wireframe, self.params.shadow)

    def read(self) -> State:
        return self.sheet.read() | self.stepping.read()

    def close(self) -> None:
        self.surfaces.close()
        self.sheet.close()


PORT: PortSpec[Params] = PortSpec(
    reference="cloth",
    gl_version=(3, 3),
    variants={
        "feedback": Variant(partial(Cloth, solver=Feedback)),
        "compute": Variant(partial(Cloth, solver=Compute), gl_version=(4, 3)),
    },
    default_variant="feedback",
    shaders=("cloth/*", "lighting/shadow.glsl"),
    require_room=masses.require_room,
    keys=controls.KEYS,
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
