"""Each row of the chapters' "Without" tables: that omission, planted in a copy of the port, has that symptom.

What GL defines is read from the driver. What it leaves undefined goes through the check, which must name it.
"""

import re
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pytest
from helpers import ROOT, running, scene_of, stepped
from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.instancing.scenes import DROP
from glports.cpu_reference.records import pack
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning.inputs import joints_at
from glports.ports.support.driver import describe_error
from glports.ports.support.target import drawn
from glports.tools.catalog import Entry, find
from glports.tools.chapters.figures import Bug, planted
from glports.tools.check.cases import CPU, Case
from glports.tools.check.portcheck import check_port
from glports.tools.run.headless import started
from glports.tools.system.contexts import offscreen

SIZE = (160, 90)
GROUP = 256  # boids
LOST = 5  # masses that a buffer has no room for


def with_state(scene, **fields):
    return replace(scene, state=scene.state | fields)


def motes(*which):
    """Of two sprites that overlap, the near one is drawn first."""
    scene = scene_of("particles", "motes", count=40)
    with running("particles", scene, CPU) as simulator:
        state = stepped(simulator, 12)
    state["position"][:2] = (-0.0003, 0.0, 0.001, 1.0), (0.001, 0.0003, 0.0, 1.0)
    state["colour"][:2] = 1.0
    return with_state(scene, **{name: rows[list(which)] for name, rows in state.items() if rows.ndim})


SCENES = {  # by chapter, with its port
    "instancing": ("instancing", lambda: scene_of("instancing", "article", seed=3, width=160.0, height=90.0)),
    "particles": ("particles", lambda: motes(0, 1)),
    "boids": ("boids", lambda: scene_of("boids", "crowd", count=GROUP + 44)),
    "springs": ("mass_spring", lambda: scene_of("mass_spring", "tattered")),
    "skinning": ("skinning", lambda: scene_of("skinning", "chain", count=60, time=1.0)),
}


@dataclass
class Trial:
    """A copy of a port. Each look at it has a new context, where nothing is left over to hide an omission."""

    entry: Entry
    scene: Scene

    @contextmanager
    def port(self, scene=None):
        with offscreen(), closing(started(self.entry, self.variant, scene or self.scene, {})) as port:
            yield port

    @property
    def variant(self):
        return self.entry.spec.default_variant

    def after(self, steps):
        with self.port() as port:
            return stepped(port, steps)["position"]

    def picture(self, scene=None):
        """The light on a black backdrop, and which pixels were drawn at all. The top row is first."""
        with self.port(scene) as port:
            pixels = drawn(port, Camera(self.scene.view, SIZE, backdrop=(0, 0, 0, 0)), True, GL.GL_RGBA8)
        return pixels[..., :3].sum(axis=2), pixels[..., 3] > 0

    def error(self):
        try:
            self.after(1)
        except (GLError, CannotRun) as error:
            return describe_error(error) if isinstance(error, GLError) else str(error)
        return ""

    def hazards(self):
        with offscreen():
            result = check_port(Case(self.entry, self.variant, self.scene, 1), size=(16, 10)).result
        return "\n".join(finding.brief for finding in result.findings)


# Symptoms. Each takes a Trial, and says whether it has that symptom.


def stops(pattern):
    return lambda trial: re.search(pattern, trial.error())


class Named(NamedTuple):
    """The check names this hazard."""

    pattern: str

    def __call__(self, trial):
        return re.search(self.pattern, trial.hazards())


def drawn_as(**fields):
    """The drops cover what the stock port's do, if each of these fields is a function of the records."""

    def symptom(trial):
        drops = pack(DROP, trial.scene.state)
        changed = {name: np.full_like(drops[name], value(drops)) for name, value in fields.items()}
        stock = Trial(find("instancing"), with_state(trial.scene, **changed))
        return np.array_equal(trial.picture()[1], stock.picture()[1])

    return symptom


def side_by_side(drops):
    return drops.view("f4").reshape(-1, 2)[: len(drops)]


def one_strip_between_four_drops(trial):
    drops = trial.scene.state
    corners = drops["position"][:4] + drops["size"][:4, None] * [(-1, 1), (-1, -1), (1, 1), (1, -1)] / 2
    centres = np.dstack(np.meshgrid(*map(np.arange, SIZE))) + 0.5

    def depth_in(triangle):
        """How far each pixel is inside the nearest edge."""
        normals = (np.roll(triangle, -1, axis=0) - triangle) @ [(0, 1), (-1, 0)]
        normals *= np.sign(normals[0] @ (triangle[2] - triangle[0])) / np.hypot(*normals.T)[:, None]
        return ((centres[:, :, None] - triangle) * normals).sum(axis=3).min(axis=2)

    depth = np.maximum(depth_in(corners[:3]), depth_in(corners[1:]))
    return (trial.picture()[1] == (depth > 0))[np.abs(depth) > 0.5].all()


def sprites(symptom):
    """A symptom of three pictures: of the near sprite alone, of the far one alone, and of both."""
    return lambda trial: symptom(trial.picture(motes(0)), trial.picture(motes(1)), trial.picture())


@sprites
def one_pixel_each(near, far, both):
    return [covered.sum() for _, covered in (near, far, both)] == [1, 1, 2]


@sprites
def adds_no_light(near, far, both):
    light, covered = both
    return covered.any() and not light.any()


def is_cut_by(front, back, both):
    """Where one sprite's square is black and the other glows, the picture is black."""
    hole = front[1] & (front[0] == 0) & (back[0] > 0)
    return hole.any() and not both[0][hole].any()


near_cuts_far = sprites(is_cut_by)
later_replaces_earlier = sprites(lambda near, far, both: is_cut_by(far, near, both))


def still(which, steps):
    """Just these elements are where they started, after each of these numbers of steps."""

    def symptom(trial):
        start = trial.scene.state["position"]
        wanted = np.zeros(len(start), bool)
        wanted[which] = True
        return all(np.array_equal((trial.after(n) == start).all(axis=1), wanted) for n in steps)

    return symptom


def slots_follow_the_indices(trial):
    """Slot n holds the vertex of the n-th index, for as many whole triangles as fit."""
    right = Trial(find("skinning"), trial.scene).after(1)
    indices = trial.scene.fixed["triangles"][: len(right) // 3].ravel()
    return np.allclose(trial.after(1)[: len(indices)], right[indices], atol=1e-2)


def some_mass_is_captured_twice(trial):
    captured = trial.after(1)
    return len(np.unique(captured, axis=0)) < len(captured)


def turned_back_and_not_moved(trial):
    rig = trial.scene.fixed
    turns = joints_at(rig, trial.scene.params, 0)[rig["influence_joint"], :3, :3]
    weighted = turns * rig["influence_weight"][:, None, None]
    backwards = np.array([weighted[first:end].sum(axis=0).T for first, end in rig["influence_range"]])
    return np.allclose(trial.after(1), np.einsum("nij,nj->ni", backwards, rig["rest_position"]), atol=1e-2)


class Without(NamedTuple):
    """An omission and its symptom. `given` is what else the symptom takes, and is planted in both copies."""

    omission: Bug | list[Bug]
    symptom: Callable[[Trial], object]
    given: tuple[Bug, ...] = ()


def cut(start):
    """Takes out the line that starts so."""
    return Bug(start, f"pass  # {start}")


NEXT = "\n        "  # line of a method
NO_SWAP = cut("self.current, self.next = self.next, self.current")
NO_DISCARD = cut("GL.glEnable(GL.GL_RASTERIZER_DISCARD)")
TRIANGLES = Bug("Feedback(GL.GL_POINTS)", "Feedback(GL.GL_TRIANGLES)")
POINTS = f"GL.glDrawArrays(GL.GL_POINTS, 0, self.count){NEXT}GL.glEnd"
# The check names an integer that is fed as a float, but the driver would still use its bits as an index.
NO_VERTICES = Bug(POINTS, POINTS.replace("self.count", "0"))

NO_BIND = cut("GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)  #")
ANOTHER_BOUND = Bug(
    "self.count = self.allocated = 0",
    "self.count = self.allocated = 0; GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1)); "
    "GL.glBufferData(GL.GL_ARRAY_BUFFER, np.full(1000, 20, 'f4'), GL.GL_STATIC_DRAW)",
)

# The filter is set in another file, whose text takes the place of its import.
TEXTURES = Bug(
    "from glports.ports.shared.textures import create_texture",
    (ROOT / "ports/shared/textures.py").read_text("utf-8"),
)
DEPTH_TEST_ON = Bug("self.timer = GpuTimer()", "self.timer = GpuTimer(); GL.glEnable(GL.GL_DEPTH_TEST)")

BINDS = (
    f"GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, self.current){NEXT}"
    "GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, self.next)"
)

NO_QUERY = Bug("(written := GL.glGetQueryObjectuiv(self.query, GL.GL_QUERY_RESULT)) != self.count", "False")
TOO_SMALL = Bug(
    "Base(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, self.next.positions)",
    f"Range(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, self.next.positions, 0, 16 * (self.count - {LOST}))",
)
THE_STRIP = Bug(
    POINTS,
    "GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, self.indices); "
    f"GL.glDrawElements(GL.GL_TRIANGLE_STRIP, self.index_count, self.index_type, 0){NEXT}GL.glEnd",
)

INDICES_BOUND = Bug(
    "GL.glEnableVertexAttribArray(3)",
    "GL.glEnableVertexAttribArray(3); self.triangles = rig['triangles']; "
    "GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, GL.glGenBuffers(1)); "
    "GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, self.triangles, GL.GL_STATIC_DRAW)",
)
THE_MESH = Bug(
    POINTS, f"GL.glDrawElements(GL.GL_TRIANGLES, self.triangles.size, GL.GL_UNSIGNED_INT, 0){NEXT}GL.glEnd"
)

captures_nothing = stops("glBeginTransformFeedback failed with GL_INVALID_OPERATION")
has_no_position = Named("the output gl_Position was never set")

ROWS = {
    "instancing": {
        "`glBindVertexArray`": [
            Without(
                cut(f"GL.glBindVertexArray(self.vao){NEXT}GL.glBindBuffer"),
                stops("(glEnableVertexAttribArray|glVertexAttribPointer) failed with GL_INVALID_OPERATION"),
            )
        ],
        "`glBindBuffer`, before the pointers": [
            Without(NO_BIND, stops("glVertexAttribPointer failed with GL_INVALID_OPERATION")),
            Without(NO_BIND, drawn_as(position=lambda _: 20, size=lambda _: 20), given=(ANOTHER_BOUND,)),
        ],
        "`glEnableVertexAttribArray`": [
            Without(cut("GL.glEnableVertexAttribArray(0)"), drawn_as(position=lambda _: 0)),
            Without(cut("GL.glEnableVertexAttribArray(1)"), drawn_as(size=lambda _: 0)),
        ],
        "The stride (0 in its place)": [
            Without(
                Bug('DROP.itemsize, offset_of(DROP, "position")', '0, offset_of(DROP, "position")'),
                drawn_as(position=side_by_side),
            )
        ],
        "`glVertexAttribDivisor`": [
            Without([cut(f"GL.glVertexAttribDivisor({n}, 1)") for n in (0, 1)], one_strip_between_four_drops)
        ],
    },
    "particles": {
        "`glBufferData` with `None`": [
            Without(
                cut("GL.glBufferData(GL.GL_ARRAY_BUFFER, VEC4.itemsize * system.capacity,"),
                stops("glBufferSubData failed with GL_INVALID_VALUE"),
            )
        ],
        "`GL_PROGRAM_POINT_SIZE`": [Without(cut("GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)"), one_pixel_each)],
        "A texture filter that needs no mipmaps": [
            Without(
                cut("GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)"),
                adds_no_light,
                given=(TEXTURES,),
            )
        ],
        "Turning off the depth test": [
            Without(cut("GL.glDisable(GL.GL_DEPTH_TEST)"), near_cuts_far, given=(DEPTH_TEST_ON,))
        ],
        "`GL_BLEND`": [Without(cut("GL.glEnable(GL.GL_BLEND)"), later_replaces_earlier)],
    },
    "boids": {
        "`glBindBufferBase`": [
            Without(Bug(BINDS, "pass"), Named("the block Next is at binding 1, and no buffer is")),
            # Bound for the first step alone, the second writes the same buffer, and swaps back to the start.
            Without(Bug(BINDS, "if not self.tick: " + BINDS.replace(NEXT, "; ")), still(np.s_[:], steps=[2])),
        ],
        "Rounding `self.groups` up": [
            Without(
                Bug("groups_for(self.count, group_size_of", "(self.count // group_size_of"),
                still(np.s_[GROUP:], steps=[1, 2]),
            )
        ],
        "`glMemoryBarrier`": [
            Without(
                cut(f"GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT){NEXT}self.current"),
                Named("missing barrier: .*GL_SHADER_STORAGE_BARRIER_BIT"),
            )
        ],
        "The swap": [Without(NO_SWAP, still(np.s_[:], steps=[1, 2]))],
        "The second buffer": [
            Without(
                Bug(", self.next = GL.glGenBuffers(2)", " = self.next = GL.glGenBuffers(1)"),
                Named("race: current.* is read here .* and written"),
            )
        ],
    },
    "springs": {
        "`glTransformFeedbackVaryings`, before linking": [
            Without(cut("GL.glTransformFeedbackVaryings("), captures_nothing)
        ],
        "`glVertexAttribIPointer`, for the links": [
            Without(
                Bug("IPointer(2, 4, GL.GL_INT,", "Pointer(2, 4, GL.GL_INT, GL.GL_FALSE,"),
                Named("the attribute links .* needs glVertexAttribIPointer"),
                given=(NO_VERTICES, NO_QUERY),
            )
        ],
        "`glTexBuffer`": [Without(cut("GL.glTexBuffer("), Named("sampler positions.* has no buffer"))],
        "A second copy": [
            Without(
                Bug("self.next = self.make_copy(scene.state)", "self.next = self.current"),
                Named("feedback loop: .* both as the attribute position_mass and as the capture"),
            )
        ],
        "`GL_RASTERIZER_DISCARD`": [Without(NO_DISCARD, has_no_position)],
        "`GL_POINTS`": [
            Without([TRIANGLES, THE_STRIP], some_mass_is_captured_twice, given=(NO_QUERY,)),
            Without([TRIANGLES, THE_STRIP], stops("captured 21 of 63 masses")),
        ],
        "Unbinding the two outputs": [
            Without(
                cut("GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, 0)"),
                Named("still bound for capture: glDrawElements"),
            )
        ],
        "The query": [
            Without(
                NO_QUERY,
                lambda trial: not trial.error() and still(np.s_[-LOST:], steps=[1])(trial),
                given=(TOO_SMALL,),
            )
        ],
        "The swap": [Without(NO_SWAP, still(np.s_[:], steps=[1, 2]))],
    },
    "skinning": {
        "`glTransformFeedbackVaryings`, before linking": [
            Without(cut("GL.glTransformFeedbackVaryings("), captures_nothing)
        ],
        "`glVertexAttribIPointer`, in place of `glVertexAttribPointer` for `influence_range`": [
            Without(
                Bug(
                    f"IPointer({NEXT}    3, 2, GL.GL_UNSIGNED_INT,",
                    "Pointer(3, 2, GL.GL_UNSIGNED_INT, False,",
                ),
                Named("the attribute influence_range .* needs glVertexAttribIPointer"),
                given=(NO_VERTICES,),
            )
        ],
        "`by_column`": [Without(Bug("joints.transpose(0, 2, 1)", "joints"), turned_back_and_not_moved)],
        "`GL_RASTERIZER_DISCARD`": [Without(NO_DISCARD, has_no_position)],
        "`GL_POINTS`": [Without([TRIANGLES, THE_MESH], slots_follow_the_indices, given=(INDICES_BOUND,))],
        "Unbinding the destination": [
            Without(
                cut("GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)"),
                Named("still bound for capture: glDrawElements"),
            )
        ],
    },
}
CASES = [
    pytest.param(chapter, case, id=f"{chapter}-{'_'.join(re.findall(r'[A-Za-z_]+', row))}-{n}")
    for chapter, rows in ROWS.items()
    for row, cases in rows.items()
    for n, case in enumerate(cases, 1)
]


@pytest.mark.parametrize("chapter", ROWS)
def test_each_row_has_a_case_and_each_case_a_row(chapter):
    page = (ROOT / "docs" / f"{chapter}.md").read_text("utf-8")
    tables = re.findall(r"^\| Without \| What happens \|\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    rows = [line.split("|")[1].strip() for table in tables for line in table.splitlines()]
    assert sorted(rows) == sorted(row for row, cases in ROWS[chapter].items() if cases)


@pytest.mark.parametrize(("chapter", "case"), CASES)
def test_an_omission_has_its_symptom_and_the_port_has_not(chapter, case, needs, request, tmp_path):
    port, scene = SCENES[chapter]
    needs(port)
    if isinstance(case.symptom, Named):
        request.getfixturevalue("guarded")

    def trial(name, *bugs):
        text = find(port).path.read_text("utf-8")
        for bug in bugs:
            text = planted(text, bug.old, bug.new)
        (tmp_path / name).write_text(text, "utf-8")
        return Trial(Entry(tmp_path / name), scene())

    omission = case.omission if isinstance(case.omission, list) else [case.omission]
    assert not case.symptom(trial("right.py", *case.given))
    assert case.symptom(trial("wrong.py", *case.given, *omission))
