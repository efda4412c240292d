"""A mass-spring sheet, simulated in a vertex shader by transform feedback.

After Muhammad Mobeen Movania, "Mass spring system in OpenGL 3.3" (2011),
http://mmmovania.blogspot.com/2011/01/mass-spring-system-in-opengl-33.html

Each mass is a vertex. The shader reads one copy of the state, transform feedback captures its outputs
into the other, and the two change places. A buffer texture lets a mass read its neighbours.

Shaders: shaders/mass_spring/. Twin: cpu_reference/mass_spring/twin.py.

The article prints host calls only. The step is that of Graham Sellers' OpenGL SuperBible sample, and
the look and the picking are ours. Departures from the two:
- The copies are named by role. The article reads from `writeID` and writes to `readID`.
- The new copy is drawn, not the one before the step.
- An edit starts from the GPU's value. The article's starts from a host copy that is never updated.
- Indices grow to 32 bits past 65,536 masses, and a spring of no length pulls on nothing.
- A step is cut into as many substeps as its stiffness needs. step() is one of those.
"""

from typing import NamedTuple

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.mass_spring.inputs import pace_of
from glports.cpu_reference.mass_spring.scenes import BACKGROUND, Params
from glports.cpu_reference.scene import Scene, State, ticks
from glports.ports.shared.masses import require_room
from glports.ports.support.programs import locations
from glports.ports.support.protocol import Pointer
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

ARROWS = {"left": (0, -1), "right": (0, 1), "down": (1, -1), "up": (1, 1)}  # axis and direction
PICK_RADIUS = 12  # pixels

VEC4 = np.dtype(("f4", 4))
CONSTANTS = ("stiffness", "damping", "rest_length")


class Copy(NamedTuple):
    """The GL names of one of the state's two copies."""

    positions: int  # x, y, z, mass
    velocities: int
    texture: int  # a view of `positions`, with no storage of its own
    update_vao: int
    render_vao: int


def strip_through(columns: int, rows: int) -> np.ndarray:
    """One triangle strip for the whole grid. Each band's ends are doubled: those triangles have no
    area, and carry the strip to the next band unseen."""
    index = np.arange(columns * rows).reshape(rows, columns)
    bands = np.stack([index[1:], index[:-1]], axis=-1).reshape(rows - 1, 2 * columns)
    strip = np.hstack([bands[:, :1], bands, bands[:, -1:]]).ravel()
    return strip.astype(np.uint16 if index.size <= 1 << 16 else np.uint32)


class MassSpring:
    """A sheet in two copies. Transform feedback steps one into the other."""

    gpu_fields = ("position", "mass", "velocity")

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.count = len(scene.state["position"])
        self.columns = int(scene.fixed["columns"])
        self.selected = int(scene.state["selected"])
        self.write = "float"
        self.lightest = float(scene.state["mass"].min())
        require_room(self.count)

        self.step_program = shaders.compile("mass_spring/step.vert")
        # Before linking, or it has no effect. "Separate" sends each output to a buffer of its own.
        # The names are held as bytes until the link, because NVIDIA's Windows driver makes no copy of them.
        captured = [b"out_position_mass", b"out_velocity"]
        GL.glTransformFeedbackVaryings(self.step_program, 2, captured, GL.GL_SEPARATE_ATTRIBS)
        shaders.link(self.step_program)
        self.strip_program = shaders.program("mass_spring/strip.vert", "mass_spring/strip.frag")
        self.mass_program = shaders.program("mass_spring/mass.vert", "mass_spring/mass.frag")
        self.step_at = locations(self.step_program, "dt", "gravity", *CONSTANTS)
        self.strip_at = locations(self.strip_program, "MVP", "columns")
        self.mass_at = locations(self.mass_program, "MV", "MVP", "selected_index", "pixels_per_unit")

        # Links and indices never change, so both copies share them.
        links = scene.fixed["links"]
        strip = strip_through(self.columns, self.count // self.columns)
        self.index_count = len(strip)
        self.index_type = GL.GL_UNSIGNED_SHORT if strip.dtype == np.uint16 else GL.GL_UNSIGNED_INT
        self.links, self.indices = GL.glGenBuffers(2)
        for buffer, contents in ((self.links, links), (self.indices, strip)):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, contents.nbytes, contents, GL.GL_STATIC_DRAW)

        # Two copies: GL forbids capturing into a buffer that is being read.
        self.current = self.make_copy(scene.state)
        self.next = self.make_copy(scene.state)
        self.query = int(GL.glGenQueries(1)[0])

    def make_copy(self, state: State) -> Copy:
        copy = Copy._make([*GL.glGenBuffers(2), GL.glGenTextures(1), *GL.glGenVertexArrays(2)])
        positions = np.column_stack([state["position"], state["mass"]]).astype(np.float32)
        velocities = np.pad(state["velocity"], ((0, 0), (0, 1))).astype(np.float32)

        GL.glBindVertexArray(copy.update_vao)
        for location, (buffer, contents) in enumerate(
            [(copy.positions, positions), (copy.velocities, velocities)]
        ):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, contents.nbytes, contents, GL.GL_DYNAMIC_COPY)
            GL.glVertexAttribPointer(location, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
            GL.glEnableVertexAttribArray(location)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.links)
        # The I matters: without it the links are converted to floats, and the shader gets those bits.
        GL.glVertexAttribIPointer(2, 4, GL.GL_INT, 0, None)
        GL.glEnableVertexAttribArray(2)

        GL.glBindVertexArray(copy.render_vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, copy.positions)
        GL.glVertexAttribPointer(0, 4, GL.GL_FLOAT, GL.GL_FALSE, 0, 0)
        GL.glEnableVertexAttribArray(0)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices)

        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, copy.texture)
        GL.glTexBuffer(GL.GL_TEXTURE_BUFFER, GL.GL_RGBA32F, copy.positions)
        # Apple's driver may crash if any buffer changes while a buffer texture is bound.
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)
        return copy

    @property
    def substeps(self) -> int:
        return pace_of(self.params, self.lightest).substeps

    def step(self) -> None:
        GL.glUseProgram(self.step_program)
        GL.glUniform1f(self.step_at["dt"], pace_of(self.params, self.lightest).dt)
        GL.glUniform3f(self.step_at["gravity"], *self.params.gravity)
        for name in CONSTANTS:
            GL.glUniform1f(self.step_at[name], getattr(self.params, name))
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, self.current.texture)
        GL.glBindVertexArray(self.current.update_vao)
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, self.next.positions)
        GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 1, self.next.velocities)

        GL.glEnable(GL.GL_RASTERIZER_DISCARD)  # the vertex stage is all that we want
        GL.glBeginTransformFeedback(GL.GL_POINTS)
        GL.glBeginQuery(GL.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN, self.query)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
        GL.glEndQuery(GL.GL_TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN)
        GL.glEndTransformFeedback()
        for index in range(2):  # a buffer's values are undefined to all else for as long as it is bound here
            GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, 0)
        GL.glBindTexture(GL.GL_TEXTURE_BUFFER, 0)
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)
        # A full buffer drops the rest without an error; only this count tells. Asking waits for the GPU.
        if (written := GL.glGetQueryObjectuiv(self.query, GL.GL_QUERY_RESULT)) != self.count:
            raise CannotRun(f"transform feedback captured {written} of {self.count} masses")

        # No barrier: unlike a storage buffer's writes, captured ones are ordered by GL itself.
        self.current, self.next = self.next, self.current
        self.tick += 1

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glDisable(GL.GL_BLEND)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glBindVertexArray(self.current.render_vao)

        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LESS)
        GL.glUseProgram(self.strip_program)
        GL.glUniformMatrix4fv(self.strip_at["MVP"], 1, GL.GL_TRUE, camera.view_projection)
        GL.glUniform1i(self.strip_at["columns"], self.columns)
        GL.glDrawElements(GL.GL_TRIANGLE_STRIP, self.index_count, self.index_type, 0)

        GL.glDisable(GL.GL_DEPTH_TEST)  # a mass lies in the sheet, which would hide half of its disc
        GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)
        GL.glUseProgram(self.mass_program)
        GL.glUniformMatrix4fv(self.mass_at["MV"], 1, GL.GL_TRUE, camera.view)
        GL.glUniformMatrix4fv(self.mass_at["MVP"], 1, GL.GL_TRUE, camera.view_projection)
        GL.glUniform1i(self.mass_at["selected_index"], self.selected)
        GL.glUniform1f(self.mass_at["pixels_per_unit"], camera.pixels_per_unit)
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)

    def read(self) -> State:
        positions = read_buffer(self.current.positions, VEC4, self.count)
        return {
            "position": positions[:, :3].copy(),
            "mass": positions[:, 3].copy(),
            "velocity": read_buffer(self.current.velocities, VEC4, self.count)[:, :3].copy(),
            "selected": np.array(self.selected, np.int64),
            "tick": ticks(self.tick),
        }

    def close(self) -> None:
        for copy in (self.current, self.next):
            GL.glDeleteVertexArrays(2, [copy.update_vao, copy.render_vao])
            GL.glDeleteTextures([copy.texture])
            GL.glDeleteBuffers(2, [copy.positions, copy.velocities])
        GL.glDeleteBuffers(2, [self.links, self.indices])
        GL.glDeleteQueries(1, [self.query])
        for program in (self.step_program, self.strip_program, self.mass_program):
            GL.glDeleteProgram(program)

    # Interaction

    def move(self, mass: int, axis: int, distance: float) -> None:
        positions = read_buffer(self.current.positions, VEC4, self.count)
        positions[mass, axis] += distance
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.current.positions)
        WRITES[self.write](positions, mass, axis)

    def select(self, x: float, y: float, camera: Camera) -> None:
        """Select the mass drawn nearest to a pixel, or none if all are far from it."""
        positions = read_buffer(self.current.positions, VEC4, self.count)
        distance = np.linalg.norm(camera.pixels_of(positions[:, :3]) - (x, y), axis=1)
        self.selected = int(distance.argmin()) if distance.min() <= PICK_RADIUS else -1

    def on_pointer(self, pointer: Pointer, camera: Camera) -> bool:
        if pointer.just_pressed and pointer.button == "left":
            self.select(pointer.x, pointer.y, camera)
        return False

    def on_key(self, key: str) -> bool:
        if key in ARROWS and self.selected >= 0:
            axis, direction = ARROWS[key]
            self.move(self.selected, axis, direction * self.params.nudge)
        elif key in ("1", "2", "3"):
            self.write = list(WRITES)[int(key) - 1]
        elif key in ("-", "+", "="):  # = is + without the shift key
            longer = self.params.rest_length + (-0.05 if key == "-" else 0.05)
            self.params = self.params._replace(rest_length=max(longer, 0.0))
        else:
            return False
        return True

    def status(self) -> str:
        chosen = f"mass {self.selected}" if self.selected >= 0 else "nothing"
        return f"rest length {self.params.rest_length:.2f} | {chosen} selected | writes one {self.write}"


# The article's three ways to send one changed coordinate. They differ only in how many bytes travel.


def write_array(positions: np.ndarray, mass: int, axis: int) -> None:
    GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, positions.nbytes, positions)


def write_record(positions: np.ndarray, mass: int, axis: int) -> None:
    GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 16 * mass, 16, positions[mass])


def write_float(positions: np.ndarray, mass: int, axis: int) -> None:
    GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 16 * mass + 4 * axis, 4, positions[mass, axis : axis + 1])


WRITES = {"array": write_array, "record": write_record, "float": write_float}


PORT: PortSpec[Params] = PortSpec(
    reference="mass_spring",
    gl_version=(3, 3),
    variants={"feedback": Variant(MassSpring)},
    default_variant="feedback",
    shaders=("mass_spring/*",),
    require_room=require_room,
    steps_per_frame=16,
    keys={
        "click": "select a mass",
        "arrows": "move it",
        "1, 2, 3": "write the move as the whole array, one record or one float",
        "-, +": "shorten or lengthen the springs",
    },
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
