"""The whole particle system on the GPU: births, every updater, deaths and compaction.

Bartlomiej Filipek's article (see ports/particles.py) finds that the CPU's work and the upload are the
cost, and expects that a GPU system would be faster and less flexible. This design is ours, and keeps the
flexibility: the same descriptions of effects become a short table that the shaders follow.

The scene gives the particles that are alive, the size of their pool, and the name of an effect. An effect
is a list of emitters, whose generators set a newborn's fields, and a list of updaters for the living.

    pass    reads                     writes
    emit    table, counters           current: the newborn, after the living. It runs once an emitter
    tally   counters                  counters: how many to update, and the size of that dispatch
    update  current, table, counters  next: the survivors, packed; counters: how many they are
    draw    counters, the survivors   the picture

The host never learns how many are alive. That count stays in a buffer, from which both the update and
the draw take their size. A step uploads the table, some 1 KB, and reads nothing.

`GpuParticles` and `SpritePass` are the technique. `Show` is the staging: the scene's effect, against a plain
background. An effect with a Size, a blend or a sprite is drawn as ports/smoke.py describes. That port
also has the scenes in which these particles bounce off colliders.

Shaders: shaders/particles_gpu/, and the article's for drawing. Twin: cpu_reference/particles_gpu/twin.py.

No particle moves into a dead one's slot here, so Ageing's switch `skips_moved` does nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.inputs import NO_COLLIDERS, World
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles.look import look_in
from glports.cpu_reference.particles.scenes import BACKGROUND, Params, require_no_sizes, sprite
from glports.cpu_reference.particles.turbulence import Wave
from glports.cpu_reference.particles_gpu.inputs import WIDTHS, effect_for_step, widths_in
from glports.cpu_reference.records import groups_for, offset_of, pack, unpack
from glports.cpu_reference.scene import Scene, State, ticks
from glports.ports.shared.billboards import Billboards, HasMatrices, away_from
from glports.ports.shared.colliders import ColliderBuffers
from glports.ports.shared.depth_sort import DepthSort
from glports.ports.shared.textures import create_texture
from glports.ports.support.driver import integer, require_fit
from glports.ports.support.programs import group_size_of, locations
from glports.ports.support.readback import read_buffer
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec, Variant

STORAGE = GL.GL_SHADER_STORAGE_BUFFER
# std430 starts every vec3 on a multiple of 16 bytes. The id, a number given at birth, fills one of the gaps.
PARTICLE = np.dtype(
    [("position", "f4", 3), ("id", "u4"), ("velocity", "f4", 3), ("pad", "f4")]
    + [(name, "f4", 4) for name in ("colour", "start_colour", "end_colour", "time")]
)
SIZED_PARTICLE = np.dtype([*PARTICLE.descr, ("size", "f4", 2), ("pad_at_end", "f4", 2)])
# A row of the effect's table is one generator or updater, with its arguments in the order of effects.py.
TABLE_ROW = np.dtype([("arguments", "f4", (4, 4)), ("kind", "u4"), ("pad", "u4", 3)])
# An indirect call takes its arguments from a buffer, in an order that GL lays down. `alive` is both the
# shaders' counter and the draw's count of vertices.
DRAW_COMMAND = ("alive", "instances", "first_vertex", "first_instance")
DISPATCH_COMMAND = ("groups_x", "groups_y", "groups_z")
COUNTERS = np.dtype([(name, "u4") for name in (*DRAW_COMMAND, *DISPATCH_COMMAND, "to_update", "born")])

# One emitter's share of a step, by the names of its uniforms. Its generators are the table's rows from
# first_part up to end_part. Of all the step's births, its own are those from first_birth up to end_birth.
Span = dict[str, int]

# The place of a generator or an updater here is its `kind` in the shader.
GENERATORS = (
    effects.BoxPosition, effects.RoundPosition, effects.Colours, effects.BoxVelocity,
    effects.SphereVelocity, effects.VelocityFromPosition, effects.Life, effects.Size,
)  # fmt: skip
UPDATERS = (
    effects.Euler, effects.Floor, effects.Attractors, effects.Ageing,
    effects.ColourByAge, effects.ColourByPosition, effects.ColourByVelocity, effects.Drag, Wave,
)  # fmt: skip


def table_of(parts: Iterable[Any], kinds: Sequence[type]) -> np.ndarray:
    """A row for each generator or updater. An Attractors takes one for each of its points."""
    rows = [np.zeros(0, TABLE_ROW)]
    for part in parts:
        if type(part) not in kinds:
            raise CannotRun(f"{part!r} has no code in shaders/particles_gpu/")
        is_attractors = isinstance(part, effects.Attractors)
        for arguments in [[point] for point in part.points] if is_attractors else [part]:
            row = np.zeros(1, TABLE_ROW)
            row["kind"] = kinds.index(type(part))
            for place, value in enumerate(arguments):
                row["arguments"][0, place, : np.size(value)] = value
            rows.append(row)
    return np.concatenate(rows)


class SpritePass:
    """All that a draw of a pool needs, but for the count. It needs only OpenGL 3.3."""

    def __init__(self, shaders: ShaderSet) -> None:
        self.program = shaders.program("particles/sprite.vert", "particles/sprite.frag")
        self.at = locations(self.program, "matModelview", "matProjection")
        self.texture = create_texture(sprite())  # a small round glow
        self.vao = GL.glGenVertexArrays(1)

    def use(self, pool: int, camera: HasMatrices) -> None:
        GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)  # or gl_PointSize is ignored, and every point is one pixel
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE)  # a sum, so the slots' lack of order does not show
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glUseProgram(self.program)
        GL.glUniformMatrix4fv(self.at["matModelview"], 1, GL.GL_TRUE, camera.view)
        GL.glUniformMatrix4fv(self.at["matProjection"], 1, GL.GL_TRUE, camera.projection)
        # The two pools take turns, so the attributes are pointed at one for each draw.
        GL.glBindVertexArray(self.vao)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, pool)
        for location, name in enumerate(("position", "colour")):
            GL.glVertexAttribPointer(
                location, WIDTHS[name], GL.GL_FLOAT, GL.GL_FALSE, PARTICLE.itemsize, offset_of(PARTICLE, name)
            )
            GL.glEnableVertexAttribArray(location)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self.vao])
        GL.glDeleteTextures([self.texture])
        GL.glDeleteProgram(self.program)


class GpuParticles:
    """Two pools of particles, the counters, and the three passes of a step: emit, tally and update."""

    gpu_fields: tuple[str, ...] = (*WIDTHS, "id")  # WIDTHS maps each field of floats to how many it has

    def __init__(self, scene: Scene[Params], shaders: ShaderSet, collides: bool = False) -> None:
        self.params = scene.params
        self.tick = scene.tick
        self.seed = scene.state["seed"]
        self.capacity = int(scene.fixed["capacity"]) - 1  # the article's last slot is never used
        self.view = scene.view
        self.gpu_fields = (*widths_in(scene.state), "id")
        look = look_in(scene.fixed)  # the blend and the sprite, or None for the article's points
        self.record = SIZED_PARTICLE if look else PARTICLE
        require_room(self.capacity, self.record)
        if options := "#define HAS_SIZE\n" * bool(look) + "#define HAS_COLLIDERS\n" * collides:
            shaders.generated["particles_gpu/options.glsl"] = options
        if not collides:  # then that file is not loaded, so no check can seem to have tested it
            shaders.generated["colliders/colliders.glsl"] = ""
        self.colliders = ColliderBuffers() if collides else None
        self.emit = shaders.program("particles_gpu/emit.comp")
        self.tally = shaders.program("particles_gpu/tally.comp")
        self.update = shaders.program("particles_gpu/update.comp")
        self.births_per_group = group_size_of(self.emit)
        self.updates_per_group = group_size_of(self.update)
        self.at = {
            self.emit: locations(
                self.emit, "capacity", "seed", "first_part", "end_part", "first_birth", "end_birth"
            ),
            self.tally: locations(self.tally, "capacity", "end_birth", "group_size"),
            self.update: locations(
                self.update, "dt", "first_part", "end_part", "restitution", "collider_count"
            ),
        }
        self.sprites = Billboards(shaders, look, int(self.seed), self.record) if look else SpritePass(shaders)
        self.sort = DepthSort(shaders, self.capacity) if look and look.blend == "alpha" else None

        living = pack(self.record, scene.state)
        # The draw is of one instance, and the update's dispatch is one group high and one deep.
        counters = np.array([(len(living), 1, 0, 0, 0, 1, 1, 0, scene.state["born"])], COUNTERS)
        self.buffers = self.current, self.next, self.counters, self.table = GL.glGenBuffers(4)
        GL.glBindBuffer(STORAGE, self.counters)
        GL.glBufferData(STORAGE, counters, GL.GL_DYNAMIC_COPY)
        # Two pools: the survivors are packed into one while the other is still being read.
        for buffer in (self.current, self.next):
            GL.glBindBuffer(STORAGE, buffer)
            GL.glBufferData(STORAGE, self.capacity * self.record.itemsize, None, GL.GL_DYNAMIC_COPY)
            GL.glBufferSubData(STORAGE, 0, living.nbytes, living)
        self.table_room = 0  # in bytes; run() makes room when it knows the effect

    def use(self, program: int, **unsigned: int) -> None:
        """Use a program, and set those of its uniforms that are unsigned integers."""
        GL.glUseProgram(program)
        for name, value in unsigned.items():
            GL.glUniform1ui(self.at[program][name], value)

    def bind(self) -> None:
        for binding, buffer in enumerate((self.current, self.next, self.counters, self.table)):
            GL.glBindBufferBase(STORAGE, binding, buffer)

    def run(
        self,
        effect: effects.Effect,
        on_births: Callable[[Span], None] = lambda span: None,
        world: World = NO_COLLIDERS,
    ) -> None:
        """One step, of an effect as `effect_for_step` gives it.

        `on_births` follows each emitter, with the buffers still bound, for ports/sparks.py.
        `world` is the colliders, for a system that was made with `collides`.
        """
        if self.record == PARTICLE:
            require_no_sizes(effect)
        tables = [table_of(emitter.generators, GENERATORS) for emitter in effect.emitters]
        table = np.concatenate([*tables, table_of(effect.updaters, UPDATERS)])
        self.bind()
        # glBindBufferBase also binds a buffer for uploads. So these go to the table, which was bound last.
        if table.nbytes > self.table_room:
            self.table_room = table.nbytes
            GL.glBufferData(STORAGE, table.nbytes, None, GL.GL_STREAM_DRAW)
        GL.glBufferSubData(STORAGE, 0, table.nbytes, table)

        # Emit. The host knows how many births are wanted. The shader drops those that find the pool full.
        part = birth = 0
        for emitter, rows in zip(effect.emitters, tables, strict=True):
            wanted = min(int(self.params.dt * emitter.rate), self.capacity - birth)
            span = {
                "first_part": part,
                "end_part": part + len(rows),
                "first_birth": birth,
                "end_birth": birth + wanted,
            }
            self.use(self.emit, capacity=self.capacity, seed=int(self.seed), **span)
            GL.glDispatchCompute(groups_for(wanted, self.births_per_group), 1, 1)
            # The newborn are read by update.comp, and before that by any pass that `on_births` runs.
            GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
            on_births(span)
            part = part + len(rows)
            birth = birth + wanted

        # Tally. One invocation counts the births in, and works out the size of the next dispatch.
        self.use(self.tally, capacity=self.capacity, end_birth=birth, group_size=self.updates_per_group)
        GL.glDispatchCompute(1, 1, 1)
        # The counters have two readers: update.comp, and the indirect call that starts it.
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | GL.GL_COMMAND_BARRIER_BIT)

        # Update. The rest of the table is the updaters. The dead are not copied, and so are gone.
        self.use(self.update, first_part=part, end_part=len(table))
        GL.glUniform1f(self.at[self.update]["dt"], self.params.dt)
        if self.colliders:
            GL.glUniform1f(self.at[self.update]["restitution"], self.params.bounce)
            self.colliders.bind(world, self.at[self.update]["collider_count"])
        GL.glBindBuffer(GL.GL_DISPATCH_INDIRECT_BUFFER, self.counters)
        GL.glDispatchComputeIndirect(offset_of(COUNTERS, "groups_x"))
        # The coming readers: the next step, and the draw, which takes both its count and its vertices.
        drawing = GL.GL_COMMAND_BARRIER_BIT | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT | drawing)
        self.current, self.next = self.next, self.current
        self.tick += 1

    def draw_sprites(self, camera: HasMatrices) -> None:
        """Over whatever has been drawn."""
        if isinstance(self.sprites, SpritePass):
            self.sprites.use(self.current, camera)
            self.draw_unsorted()
        else:
            self.sort_for(camera)
            self.sprites.draw(
                self.current, camera, self.sort.draw_points if self.sort else self.draw_unsorted
            )

    def sort_for(self, camera: HasMatrices) -> None:
        if self.sort:
            self.bind()
            self.sort.run(away_from(camera))

    def draw_unsorted(self) -> None:
        GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self.counters)
        GL.glDrawArraysIndirect(GL.GL_POINTS, None)  # the command is at byte 0, and its count is `alive`

    def read(self) -> State:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # this time the reader is glGetBufferSubData
        (counters,) = read_buffer(self.counters, COUNTERS, 1)
        living = read_buffer(self.current, self.record, min(int(counters["alive"]), self.capacity))
        # A particle's slot depends on the order that the atomics took. Its id does not.
        by_id = unpack(living.take(living["id"].argsort()))
        return by_id | {"born": np.array(counters["born"]), "seed": self.seed, "tick": ticks(self.tick)}

    def byproducts(self) -> dict[str, State]:
        """For the check: the order in which the scene's own camera has the particles drawn."""
        if not self.sort:
            return {}
        self.sort_for(Camera(self.view, (1, 1)))
        keys, slots = self.sort.read()
        ids = read_buffer(self.current, self.record, len(slots))["id"]
        return {"order": {"depth": keys["depth"], "id": ids.take(slots, mode="clip")}}

    def close(self) -> None:
        self.sprites.close()
        if self.sort:
            self.sort.close()
        if self.colliders:
            self.colliders.close()
        GL.glDeleteBuffers(4, self.buffers)
        for program in self.at:
            GL.glDeleteProgram(program)

    def status(self) -> str:
        return f"room for {self.capacity:,}"


class Show(GpuParticles):
    """The staging: the effect that the scene names, against a plain background."""

    def __init__(self, scene: Scene[Params], shaders: ShaderSet) -> None:
        super().__init__(scene, shaders)
        self.effect = scene.name

    def step(self) -> None:
        # An effect is a function of time, so it is asked afresh for its emitters and updaters.
        self.run(effect_for_step(self.effect, self.params, self.tick, self.capacity + 1))

    def draw(self, camera: Camera) -> None:
        GL.glClearColor(*(camera.backdrop or BACKGROUND))
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glDisable(GL.GL_DEPTH_TEST)
        self.draw_sprites(camera)


def require_room(count: int, record: np.dtype = PARTICLE) -> None:
    """Past the size of a buffer, a driver gives wrong results and no error. So refuse such a count."""
    most = integer(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) // record.itemsize
    require_fit("particles", count, most, "GL_MAX_SHADER_STORAGE_BLOCK_SIZE")


PORT: PortSpec[Params] = PortSpec(
    reference="particles_gpu",
    gl_version=(4, 3),
    variants={"compute": Variant(Show)},
    default_variant="compute",
    shaders=("particles_gpu/*", "particles/sprite.frag", "particles/sprite.vert"),
    require_room=require_room,
    software_count=60_000,
)

if __name__ == "__main__":
    from glports.tools.cli import run

    run(PORT)
