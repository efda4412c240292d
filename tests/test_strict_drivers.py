"""Drivers that forgive less than Mesa does, and cases that go wrong in ways that are no mere wrong value."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, scene_of, variants
from installing import run

from glports.ports.support.shaders import ShaderSet
from glports.tools.catalog import find

pytestmark = pytest.mark.gl

# PyOpenGL's modules are generated from the Khronos registry, a version each.
RECORDER = """
import json, re, sys
from importlib import import_module
from OpenGL import GL
from OpenGL.constant import Constant

since = {}
for version in "1_0 1_1 1_2 1_3 1_4 1_5 2_0 2_1 3_0 3_1 3_2 3_3 4_0 4_1 4_2 4_3 4_4 4_5 4_6".split():
    for name in vars(import_module(f"OpenGL.raw.GL.VERSION.GL_{version}")):
        since.setdefault(name, version.replace("_", "."))
used = set()

def recorded(name, function):
    def call(*arguments):
        used.update([name, *(each.name for each in arguments if isinstance(each, Constant))])
        return function(*arguments)
    return call

for name in since.keys() & vars(GL).keys():
    if re.match("gl[A-Z]", name):
        setattr(GL, name, recorded(name, getattr(GL, name)))
from glports.tools.cli import main
codes = [main(line.split()) for line in sys.argv[2:]]
print(json.dumps([codes, len(used), sorted(name for name in used if since[name] > sys.argv[1])]))
"""
OLD = ["instancing --scene gusts", "particles --scene motes", "particles_quads --scene motes"]
OLD += [
    "mass_spring --scene patch",
    "cloth --scene rag",
    "mass_spring_volume --scene lump",
    "skinning --scene chain",
    "smoke --scene swatches",
]
NEWER = ["boids --scene few", "boids_grid --scene ties", "particles_gpu --scene motes", "cloth --scene rag"]
NEWER += ["smoke --scene swatches"]


@pytest.mark.parametrize(("version", "cases"), [("3.3", OLD), ("4.3", NEWER)])
def test_no_call_or_enum_is_newer_than_the_context(version, cases, driver, tmp_path):
    """The tools' own included. Mesa would let most of them through."""
    if sys.platform != "linux" or "Mesa" not in driver.release or driver.version < (4, 3):
        pytest.skip("needs Linux and Mesa with OpenGL 4.3, which can be told to offer less")
    limits = {"MESA_GL_VERSION_OVERRIDE": f"{version}FC", "MESA_EXTENSION_OVERRIDE": "-GL_KHR_debug"}
    lines = [
        "doctor",
        "run cloth --headless --steps 1 --screenshot a.png",
        *(f"check {each} --steps 2" for each in cases),
    ]
    command = [sys.executable, "-c", RECORDER, version, *lines]
    ran = subprocess.run(command, env=os.environ | limits, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    (printed,) = (line for line in ran.stdout.splitlines() if line.startswith("[["))  # Mesa prints too
    codes, count, newer = json.loads(printed)
    assert (set(codes), newer) == ({0}, []) and count > 150


def changed_on_the_way(monkeypatch, change):
    """Stand in for a driver that treats every shader's text so."""
    real = ShaderSet.source
    monkeypatch.setattr(
        ShaderSet,
        "source",
        lambda *arguments: [line._replace(code=change(line)) for line in real(*arguments)],
    )


def test_a_stock_shader_that_is_rejected_fails_only_its_own_case(monkeypatch, glports):
    changed_on_the_way(
        monkeypatch, lambda line: line.code.replace("main", "ma in" if "loop" in line.slot else "main")
    )
    loop, instanced = glports("check instancing --scene article --json", code=1).json["results"]
    assert re.search(r"loop.vert:\d+: error", loop["failure"]) and instanced["ok"]


def test_a_driver_that_rounds_point_sizes_is_measured_and_named(monkeypatch, glports):
    if "rounds each point" in glports("doctor").out:
        pytest.skip("not run: it needs a driver that does not round point sizes by itself")
    changed_on_the_way(
        monkeypatch, lambda line: re.sub(r"(gl_PointSize = )(.*);", r"\1round(\2);", line.code)
    )
    [result] = glports("check particles --scene motes --variant subdata --json").json["results"]
    assert "rounds each point" in result["driver_fault"] and "rounds each point" in glports("doctor").out


def test_no_capture_is_made_with_no_attribute_enabled(glports, monkeypatch):
    """On macOS that is reported to give zeros."""
    from glports.tools.sanitizer.command_run import CommandRun

    fed, send = [], CommandRun.send_to_driver

    def noting(command_run):
        if command_run.command.captures:
            fed.append(any(each.feed for each in command_run.command.snapshot.attributes.values()))
        send(command_run)

    monkeypatch.setattr(CommandRun, "send_to_driver", noting)
    for each in OLD[3:]:
        glports("check", each, "--steps 1")
    assert len(fed) >= 4 and all(fed)


def test_a_buffer_that_is_left_bound_for_capture(glports):
    source = (ROOT / "ports/mass_spring.py").read_text("utf-8")
    Path("mine.py").write_text(source.replace("for index in range(2):", "for index in ():"), "utf-8")
    assert "still bound for capture" in glports("check mine.py --scene patch", code=1).out


@pytest.mark.slow
def test_a_crash_a_hang_and_an_exception_each_fail_one_case(wheel, tmp_path):
    site = shutil.copytree(wheel, tmp_path / "site")
    path = site / "glports/ports/instancing.py"
    trouble = """    def step(self) -> None:
        import faulthandler, time
        if isinstance(self.renderer, DrawLoop):
            count = len(self.simulator.drops)
            faulthandler._sigsegv() if count == 10 else time.sleep(999) if count == 65 else 1 / 0
"""
    path.write_text(path.read_text("utf-8").replace("    def step(self) -> None:\n", trouble), "utf-8")
    flags = "check", "instancing", "--steps", "1", "--timeout", "8", "--jobs", "1", "--json"
    found = json.loads(run(site, sys.executable, "-m", "glports.tools", *flags, cwd=tmp_path, code=1))
    results, [large] = found["results"], found["not_run"]
    assert [each["ok"] for each in results] == [False, True] * 3 and "withheld" in large["why"]
    for result, named in zip(results[::2], ("ZeroDivisionError", "crashed", "hung"), strict=False):
        assert named in result["failure"] and "instancing.py:" in result["failure"]


def test_a_bug_that_needs_many_elements_is_found_by_default(glports, edited):
    flag = edited(
        "mass_spring_volume/step.vert", "velocities, gl_VertexID)", "velocities, gl_VertexID & 0xFFFF)"
    )
    results = glports("check mass_spring_volume --steps 1 --json", flag, code=1).json["results"]
    assert [each["large"] for each in results if not each["ok"]] == [True]


def test_a_driver_with_no_storage_blocks_in_the_vertex_stage(glports, needs, monkeypatch):
    from OpenGL import GL

    needs("skinning_compute")
    ask = GL.glGetInteger64v
    limit = GL.GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS
    monkeypatch.setattr(GL, "glGetInteger64v", lambda name, out: name == limit or ask(name, out))
    assert limit.name in glports("run boids --headless --steps 1", code=2).err
    assert "buffer_textures" in glports("run skinning --headless --scene chain --steps 1").err
    found = glports("check --scene octopus --steps 1 --json").json
    assert [each["variant"] for each in found["results"]] == ["buffer_textures"]
    assert len(found["not_run"]) == 5 and all(limit.name in each["why"] for each in found["not_run"])


@pytest.mark.parametrize(("port", "variant"), variants())
def test_a_variant_says_how_many_storage_blocks_its_vertex_shaders_read(port, variant, needs, gl_context):
    needs(port, variant)
    entry = find(port)
    shaders = entry.shader_set()
    entry.variant(variant).build(scene_of(port, count=4), shaders).close()
    sources = [shaders.source(slot) for slot in shaders.compiled if slot.endswith(".vert")]
    most = max((sum(" buffer " in line.code for line in lines) for lines in sources), default=0)
    assert most <= entry.variant(variant).vertex_storage_blocks


def test_a_large_case_that_does_not_fit_the_device_is_not_run(glports, monkeypatch):
    from OpenGL import GL

    ask = GL.glGetInteger64v
    limit = GL.GL_MAX_TEXTURE_BUFFER_SIZE
    monkeypatch.setattr(
        GL, "glGetInteger64v", lambda name, out: out.fill(65_536) if name == limit else ask(name, out)
    )
    found = glports("check skinning --variant buffer_textures --steps 1 --json").json
    assert len(found["results"]) == 3 and limit.name in found["not_run"][0]["why"]
