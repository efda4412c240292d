"""The whole programs of examples/chapters run alone, are clean under the sanitizer, and agree with the twins.

They hold nothing for these tests. WATCHER runs one, and notes its variables, buffers and picture at a swap.
"""

import ast
import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, slow
from numpy.testing import assert_array_equal

from glports.cpu_reference.boids import scenes as boids
from glports.cpu_reference.boids import twin as boids_twin
from glports.cpu_reference.bounded import outcomes
from glports.cpu_reference.expectation import Expectation, compare
from glports.cpu_reference.gltf import animation
from glports.cpu_reference.gltf import rig as rigs
from glports.cpu_reference.instancing import scenes as instancing
from glports.cpu_reference.instancing import twin as instancing_twin
from glports.cpu_reference.mass_spring import scenes as mass_spring
from glports.cpu_reference.mass_spring import twin as mass_spring_twin
from glports.cpu_reference.particles import effects
from glports.cpu_reference.particles import twin as particles_twin
from glports.cpu_reference.scene import Scene, View, ticks
from glports.cpu_reference.skinning import twin as skinning_twin

FOLDER = ROOT / "examples/chapters"
ANIMATED = "rain", "fountain", "flock", "sheet", "arm"
PROGRAMS = *ANIMATED, "first_dispatch"
WITH_COMPUTE = "flock", "first_dispatch"
COVERED_ROWS = 16  # at a window's foot, which a desktop may hide and a driver then need not keep

WATCHER = """
import json, pickle, runpy, sys, time

sys.modules["glports"] = None  # so that importing it fails

import glfw
import numpy as np
from OpenGL import GL

program, frames, ending, size = json.loads(sys.argv[1])
seen, frame, swap = {}, 0, glfw.swap_buffers


def contents(buffer):
    GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, buffer)
    data = np.zeros(GL.glGetBufferParameteriv(GL.GL_COPY_READ_BUFFER, GL.GL_BUFFER_SIZE), np.uint8)
    GL.glGetBufferSubData(GL.GL_COPY_READ_BUFFER, 0, data.nbytes, data)
    return data


def plain(value):
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    return value if isinstance(value, (np.ndarray, np.generic, np.dtype, int, float, list, tuple)) else None


def watch(window):
    global frame
    frame += 1
    if frame in frames:
        variables = sys._getframe(1).f_globals
        if "COMPUTE" in variables:
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)  # no other bit, which could hide a fault
        width, height = glfw.get_framebuffer_size(window)
        pixels = GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
        now = {name: plain(value) for name, value in variables.items()}
        now["picture"] = np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[..., :3]
        now["buffers"] = {name: contents(name) for name in range(1, 32) if GL.glIsBuffer(name)}
        seen[frame] = pickle.loads(pickle.dumps(now))
        swap(window)
    if size and frame == frames[0]:
        glfw.set_window_size(window, *size)
    if frame == frames[-1] and ending == "close":
        glfw.set_window_should_close(window, True)
    assert frame <= frames[-1], "the program went on"
    # Frames that nobody looks at fill no pixels, which would take most of the time.
    GL.glScissor(0, 0, 0, 0)
    (GL.glDisable if frame + 1 in frames else GL.glEnable)(GL.GL_SCISSOR_TEST)


glfw.swap_buffers = watch
glfw.get_key = lambda _, key: ending == "escape" and key == glfw.KEY_ESCAPE and frame == frames[-1]
time.sleep = lambda _: None
runpy.run_path(program, run_name="__main__")
with open("seen.pickle", "wb") as file:
    pickle.dump(seen, file)
"""


@pytest.fixture
def python(display, opengl, tmp_path):
    """`python(name, *words)` runs Python in a folder that holds only that program, with `edits` made."""

    def run(name, *words, edits=(), environment=display, code=0):
        if name in WITH_COMPUTE:
            opengl(4, 3)
        shutil.rmtree(folder := tmp_path / "alone", ignore_errors=True)
        folder.mkdir()
        source = (FOLDER / f"{name}.py").read_text("utf-8")
        for old, new in edits:
            assert old in source
            source = source.replace(old, new, 1)
        (folder / f"{name}.py").write_text(source, "utf-8")
        ran = subprocess.run(
            [sys.executable, *words],
            cwd=folder,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert ran.returncode == code, ran.stdout + ran.stderr
        return ran

    return run


@pytest.fixture
def watched(python, tmp_path):
    """`watched(name, 1, 2)` gives what WATCHER saw in those frames. Each has a picture, and they differ."""

    def run(name, *frames, ending="close", size=None, edits=()):
        python(name, "-c", WATCHER, json.dumps([f"{name}.py", frames, ending, size]), edits=edits)
        seen = pickle.loads((tmp_path / "alone/seen.pickle").read_bytes())
        assert tuple(seen) == frames
        assert all(lit(each).any() and not lit(each)[COVERED_ROWS:].all() for each in seen.values())
        assert not np.array_equal(seen[frames[0]]["picture"], seen[frames[-1]]["picture"])
        return list(seen.values())

    return run


def lit(frame):
    """The pixels that are not background, bottom row first. Every background is darker than this."""
    return frame["picture"].max(axis=2) > 32


def assert_drawn_at(frame, clip):
    """Within a pixel of each of these points of clip space that is in view, something is drawn."""
    mask = lit(frame)
    size = np.array(mask.shape[::-1])
    pixel = np.floor((size + size.min() * clip) / 2).astype(int)
    in_view = (np.abs(clip) < 0.95).all(axis=1) & (pixel[:, 1] > COVERED_ROWS)
    assert in_view.mean() > 0.5
    assert all(mask[y - 1 : y + 2, x - 1 : x + 2].any() for x, y in pixel[in_view])


def assert_agrees(expected, **got):
    """Each of these fields is within the twin's own bounds."""
    judged = replace(expected, bounded={name: expected.bounded[name] for name in got}, exact={})
    verdict = compare(judged, got)
    assert verdict.mismatch is None, str(verdict.mismatch)


def test_every_program_is_tested():
    assert sorted(path.stem for path in FOLDER.glob("*.py")) == sorted(PROGRAMS)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_imports_only_the_three_libraries(name):
    nodes = list(ast.walk(ast.parse((FOLDER / f"{name}.py").read_text("utf-8"))))
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert modules - sys.stdlib_module_names == {"glfw", "numpy", "OpenGL"}


def test_the_first_dispatch_moves_the_three_boids(python):
    ran = python("first_dispatch", "-c", WATCHER, json.dumps(["first_dispatch.py", [], "close", None]))
    moved = np.array([(0, 0, 0), (3, 4, 0), (-9, -4, 0)]) + 0.4 * np.array([(1, 0, 0), (0, 2, 0), (1, 0, 0)])
    # Six digits are printed, and no rounding of float32 reaches the sixth. A driver may print lines too.
    printed = [line for line in ran.stdout.splitlines() if line.startswith("boid")]
    assert printed == [f"boid {i} is at ({x:g}, {y:g}, {z:g})" for i, (x, y, z) in enumerate(moved)]


def test_the_rain_agrees_with_the_twin_and_fills_its_squares(watched):
    before, after = watched("rain", 100, 101)
    old, new = before["drops"], after["buffers"][1].view(after["DROP"])
    state = instancing.new_drops(old["position"], old["mass"], old["size"])
    state |= {"velocity": old["velocity"].copy(), "tick": ticks()}
    params = instancing.Params(push=(16.0, 48.0), width=720.0, height=720.0, wrap=True)
    expected = instancing_twin.expect(Scene(params, state))
    assert_agrees(expected, position=new["position"], velocity=new["velocity"])
    assert (new["position"] < old["position"]).any(axis=0).all(), "no drop wrapped round"

    # GL may move a corner by a 16th of a pixel, so a pixel that near an edge may go either way.
    mask = lit(after)[::-1]
    centres, scale = np.arange(len(mask)) + 0.5, len(mask) / 720
    must, may = np.zeros((2, *mask.shape), bool)
    for (x, y), size in zip(scale * new["position"], scale * new["size"], strict=True):
        for pixels, reach in ((must, size / 2 - 1 / 16), (may, size / 2 + 1 / 16)):
            pixels[np.ix_(abs(centres - y) < reach, abs(centres - x) < reach)] = True
    assert not (must & ~mask)[:-COVERED_ROWS].any() and not (mask & ~may).any()


def test_the_fountain_agrees_with_the_twin_and_keeps_its_pool_packed(watched):
    early, before, after = watched("fountain", 100, 139, 140)
    assert early["alive"] == 100 * 2500 // 60  # none has died yet, and no fraction of a birth was lost
    old = before["pool"][: before["alive"]]
    new = after["buffers"][1].view(after["PARTICLE"])[: after["alive"]]

    # Neither vx nor vz ever changes, so the two name a particle wherever it is moved to.
    slot_of = {(vx, vz): slot for slot, (vx, _, vz) in enumerate(new["velocity"].tolist())}
    slots = np.array([slot_of.get((vx, vz), -1) for vx, _, vz in old["velocity"].tolist()])
    lives = slots >= 0
    assert_array_equal(lives, old["life"] >= np.float32(1 / 60))
    assert not lives.all() and len(slot_of) == len(new)
    assert len(new) - lives.sum() == 140 * 2500 // 60 - 139 * 2500 // 60
    assert (slots != np.arange(len(old)))[lives].sum() <= (~lives).sum()  # a death costs one copy
    old, new = old[lives], new[slots[lives]]
    assert (new["position"][:, 1] == 0).any(), "none bounced"

    fields = {
        name: np.zeros((len(old), 4), np.float32)
        for name in ("position", "velocity", "acceleration", "colour", "start_colour", "end_colour", "time")
    }
    fields["position"][:, :3], fields["velocity"][:, :3] = old["position"], old["velocity"]
    fields["start_colour"][:], fields["end_colour"][:] = after["START"], after["END"]
    fields["time"][:, 0], fields["time"][:, 1] = old["life"], old["full_life"]
    living = particles_twin.particles_of(fields, np.arange(len(old), dtype=np.uint32))
    # The twin multiplies by 1 / full life, where the program divides. GLSL allows a division 2.5 ulp.
    inverse = living.fields["time"][:, 3]
    inverse["value"] = 1 / old["full_life"].astype(float)
    inverse["radius"] = 2.5 * np.spacing(1 / old["full_life"])
    for updater in effects.Ageing(), effects.ColourByAge(), effects.Euler((0.0, -6.0, 0.0)), effects.Floor():
        particles_twin.update(updater, living, 1 / 60)
    bounds = {name: living.fields[name][:, :3] for name in ("position", "velocity")}
    bounds |= {"colour": living.fields["colour"], "life": living.fields["time"][:, :1]}
    assert_agrees(Expectation(living.slot, bounds), **{name: new[name] for name in bounds})

    eye = new["position"][new["colour"][:, 3] > 0.5] - (0, 1, 4)  # those that are still bright
    assert_drawn_at(after, 2.2 * eye[:, :2] / -eye[:, 2:])
    assert (after["picture"] == 255).all(axis=2).any()  # no particle is white, but a sum of them is


@pytest.mark.slow
def test_a_crowded_pool_holds_only_the_living(watched):
    """As it stands the pool never fills, and its last slots hold newborns, which do not die."""
    edits = ("= 8000,", "= 50,"), ("uniform(2, 3,", "uniform(0.001, 0.06,")
    for frame in watched("fountain", *range(1, 9), edits=edits):
        living = frame["pool"][: frame["alive"]]
        assert (living["life"] >= 0).all() and len(set(living["full_life"])) == len(living)
    assert len(frame["born"]) < frame["births"]


# So early, no boid reaches the speed limit unless it starts fast.
FAST_BOIDS = "uniform(-0.5, 0.5,", "uniform(-9, 9,"


@pytest.mark.parametrize("frame, edits", [(30, []), slow(1, [FAST_BOIDS])])
def test_the_flock_agrees_with_the_twin(watched, frame, edits):
    before, after = watched("flock", frame, frame + 1, edits=edits)
    old, new = (each["buffers"][each["current_buffer"]].view(each["BOID"]) for each in (before, after))
    assert len(new) % 256
    scene = boids.flock_of(
        boids.Params(alignment=0.3, max_speed=3.0), old["position"], old["velocity"], View()
    )
    scene.state["tick"] = ticks(frame)
    assert_agrees(boids_twin.expect(scene), position=new["position"], velocity=new["velocity"])
    assert_drawn_at(after, new["position"][:, :2] / 130)


def test_the_sheet_agrees_with_the_twin(watched):
    _, frame = watched("sheet", 1, 20)
    # The copy that is to be written next still holds the state before the last step.
    (old, old_velocity), (new, new_velocity) = (
        [
            frame["buffers"][frame[copy][name]].view("f4").reshape(-1, 4)
            for name in ("positions", "velocities")
        ]
        for copy in ("next_copy", "current_copy")
    )
    links = mass_spring.grid_links(33, 33)
    links[[0, 8, 16, 24, 32]] = mass_spring.NO_LINK
    params = mass_spring.Params(gravity=tuple(map(float, frame["gravity"])))
    scene = mass_spring.sheet(params, 33, links, old[:, :3], old_velocity[:, :3], 1.0)
    assert_agrees(mass_spring_twin.expect(scene), position=new[:, :3], velocity=new_velocity[:, :3])
    assert_array_equal(new[:, 3], 1)
    eye = new[:, :3] - (0, -17, 65)
    assert_drawn_at(frame, 2.5 * eye[:, :2] / -eye[:, 2:])


def rig_of_the_arm(keyframes):
    """As a glTF file would hold it. The first keyframe comes again at the end."""
    nodes = rigs.nodes_at_rest([-1, 0, 1])
    nodes["node_trs"][1:, 0, 0] = 2
    inverse_bind = np.tile(np.identity(4), (3, 1, 1))
    inverse_bind[:, 0, 3] = 0, -2, -4
    channels = []
    for joint, keys in enumerate(zip(*keyframes, keyframes[0], strict=True)):
        halves = [(axis, degrees * np.pi / 360) for axis, degrees in keys]
        values = np.array([(*(axis * np.sin(half)), np.cos(half)) for axis, half in halves])
        channels.append(rigs.Channel(joint, "rotation", np.arange(len(keys), dtype=float), values))
    skeleton = {"joint_node": np.arange(3), "inverse_bind": inverse_bind, "target_weight": np.zeros(0)}
    return nodes | skeleton | rigs.clip_arrays(channels)


def test_the_arm_agrees_with_gltf_and_the_twin(watched):
    numbers = 20, 100, 140, 200, 250  # between each two keyframes, and once more after the loop
    for number, frame in zip(numbers, watched("arm", *numbers), strict=True):
        times = np.array([(number - 1) / 60])
        [joints], _ = animation.poses(rig_of_the_arm(frame["KEYFRAMES"]), times, loop=True)
        # Both work in float64, and the program then rounds once.
        assert np.abs(frame["joints"] - joints).max() <= np.spacing(np.float32(np.abs(joints).max()))

        rest, skinned = frame["rest"], frame["buffers"][frame["skinned"]].view(frame["VERTEX"])
        weights = rest["weights"]
        assert weights.min() >= 0 and abs(weights.sum(axis=1, dtype=float) - 1).max() <= np.finfo("f4").eps
        influences = skinning_twin.Influences(
            rigs.ranges([3] * len(rest)).astype("u4"),
            np.arange(weights.size, dtype="u4") % 3,
            weights.ravel(),
        )
        inputs = rest["position"].copy(), rest["normal"].copy(), influences, frame["joints"]
        expected = outcomes(skinning_twin.skin, len(rest), {"position": 3, "normal": 3}, *inputs)
        assert_agrees(expected, position=skinned["position"], normal=skinned["normal"])
        assert_array_equal(skinned["weights"], weights)
        assert_drawn_at(frame, (skinned["position"][:, :2] - (2.5, 1.5)) / 4)


# Enough for three frames, so that each of two copies is written, read and written again.
COMMANDS = {"rain": 3, "fountain": 3, "flock": 6, "sheet": 99, "arm": 6, "first_dispatch": 1}


@pytest.mark.parametrize("name", [slow(name) for name in PROGRAMS])
def test_the_sanitizer_finds_nothing(python, guarded, name):
    limit = ["--commands", str(COMMANDS[name])] if name in ANIMATED else []  # the other ends by itself
    ran = python(name, "-m", "glports.tools", "sanitize", "--json", *limit, f"{name}.py")
    report = json.loads(ran.stdout)
    assert report["commands"] == COMMANDS[name] and report["compared"]
    assert not report["findings"] and not report["not_run"]


@pytest.mark.parametrize("name", [slow(name) for name in ANIMATED])
def test_the_picture_follows_a_resize_and_escape_ends_it(watched, name):
    *_, frame = watched(name, 1, 2, 3, 4, ending="escape", size=(900, 500))
    height, width, _ = frame["picture"].shape
    assert width * 500 == height * 900
    side = width if name == "rain" else height
    assert (frame["width"], frame["height"], frame["side"]) == (width, height, side)
    columns = np.flatnonzero(lit(frame).any(axis=0))
    assert (width - side) / 2 <= columns.min() and columns.max() < (width + side) / 2


@pytest.mark.parametrize("name", [slow(name) for name in PROGRAMS])
def test_a_shader_that_does_not_compile_shows_its_log(python, name):
    ran = python(name, f"{name}.py", edits=[("void main() {", "void main() { misspelt = 1;")], code=1)
    assert "misspelt" in ran.stderr and "Traceback" not in ran.stderr


@pytest.mark.parametrize("name", [slow(name) for name in PROGRAMS])
def test_with_no_window_it_ends_in_a_sentence(python, linux, name):
    nowhere = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    ran = python(name, f"{name}.py", environment=nowhere | {"XDG_SESSION_TYPE": "x11"}, code=1)
    assert ran.stderr.endswith("GLFW found no display.\n")
    ran = python(name, f"{name}.py", edits=[("VERSION_MAJOR, ", "VERSION_MAJOR, 9")], code=1)
    assert ran.stderr.endswith(f"lacks OpenGL {4.3 if name in WITH_COMPUTE else 3.3}.\n")
