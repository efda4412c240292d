"""A user of moderngl, pyglet, arcade or vispy is told a cure that they can type."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from glports.tools.sanitizer.intercept.places import Library, python_place
from glports.tools.sanitizer.spellings import SPELLINGS, spelt_for
from sanitizer.test_bindings import PROGRAMS, require_the_old_functions


@pytest.fixture
def context():
    """These programs make their own."""


@pytest.mark.parametrize("library", ["moderngl", "pyglet", "vispy"])
def test_each_spelling_has_its_effect(library, display, driver):
    if library == "vispy":
        require_the_old_functions()
    environment = (os.environ if library == "moderngl" else display) | {"PYOPENGL_DISPATCH": "ctypes"}
    command = [sys.executable, "spelt.py", library]
    ran = subprocess.run(command, cwd=PROGRAMS, env=environment, capture_output=True, text=True)
    assert "all had their effect" in ran.stdout, ran.stderr


@pytest.mark.gl
def test_that_program_tries_every_row_of_the_table(monkeypatch):
    monkeypatch.syspath_prepend(PROGRAMS)
    cases = runpy.run_path(str(PROGRAMS / "spelt.py"))["CASES"]
    del sys.modules["shaders"]
    assert [row for row in SPELLINGS if not any(re.search(row.pattern, case[0]) for case in cases)] == []


def test_the_cure_is_spelt_rather_than_the_fault_and_pyopengl_needs_no_spelling():
    cure, message = "With glFrontFace(GL_CW), it draws.", "glEnable(GL_CULL_FACE) removes it."
    assert spelt_for(Library.MODERNGL, cure, message) == ['glFrontFace in moderngl: ctx.front_face = "cw"']
    assert spelt_for(Library.ARCADE, "", message) == [
        "glEnable in arcade: from pyglet import gl; gl.glEnable(gl.GL_CULL_FACE)"
    ]
    assert spelt_for(Library.NONE, cure, message) == []
    assert spelt_for(Library.PYGLET, "", "glDrawArrays uses GL_LINEAR_MIPMAP_LINEAR") == []


@pytest.mark.parametrize(
    ("modules", "library"),
    [
        ("OpenGL.wrapper", ""),
        ("pyglet.graphics arcade.gl.context", "arcade"),
        ("OpenGL.wrapper vispy.gloo.glir contextlib", "vispy"),
        ("pyglet.window moderngl_window.context", "moderngl"),
    ],
)
def test_a_call_belongs_to_the_outermost_library_and_to_the_line_that_called_that(modules, library):
    call = python_place
    for module in modules.split():
        call = eval("lambda: inner()", {"__name__": module, "inner": call})
    place = call()
    assert (place.file, place.library) == (__file__, library)


MODERNGL = """import sys, moderngl
ctx = moderngl.create_context(standalone=True, **({"backend": "egl"} if sys.platform == "linux" else {}))
"""
DISPATCHES = """ctx.buffer(bytes(4)).bind_to_storage_buffer(0)
shader = ctx.compute_shader('''#version 430
layout(local_size_x = 1) in; layout(binding = 0) buffer B { uint n; }; void main() { n++; }''')
for _ in range(2):
    shader.run()
    # the cure
"""
CULLED = """from shaders import *
ctx.simple_framebuffer((8, 8)).use()
ctx.clear()
ctx.enable(moderngl.CULL_FACE)
corners = ctx.buffer(__import__("array").array("f", sum(CORNERS[::-1], ())))
# the cure
ctx.vertex_array(ctx.program(VERTEX, FRAGMENT), corners, "corner").render()
ctx.fbo.read()
"""


@pytest.mark.parametrize(
    ("command", "program", "key"), [("sanitize", DISPATCHES, "findings"), ("explain", CULLED, "causes")]
)
def test_to_type_what_is_printed_mends_the_program(command, program, key, glports, opengl, monkeypatch):
    opengl(4, 3)
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS), prepend=os.pathsep)
    Path("mine.py").write_text(MODERNGL + program)
    line = glports(command, "--json mine.py mended", code=1).json[key][0]["spellings"][0]
    assert f"\n    {line}\n" in glports(command, "mine.py mended", code=1).out
    Path("mine.py").write_text(MODERNGL + program.replace("# the cure", line.partition(" in moderngl: ")[2]))
    glports(command, "mine.py mended")


def test_a_call_of_pyglets_own_binding_is_known_though_it_leaves_no_frame(display, driver):
    program = """import pyglet
from glports.tools.sanitizer.intercept import functions, loaders
window = pyglet.window.Window(8, 8)
with loaders.intercepted(lambda call: print(call.place.library), {functions.Family.CLEAR}):
    pyglet.gl.glClear(pyglet.gl.GL_COLOR_BUFFER_BIT)"""
    ran = subprocess.run([sys.executable, "-c", program], env=display, capture_output=True, text=True)
    assert ran.stdout.endswith("pyglet\n"), ran.stderr
