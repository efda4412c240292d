"""Which GL calls each port makes: none newer than it claims, and nothing needless in a frame."""

import re
from importlib import import_module

import pytest
from helpers import running, scene_of, variants
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.tools.catalog import find

VERSIONS = (
    [(1, n) for n in range(6)] + [(2, 0), (2, 1)] + [(3, n) for n in range(4)] + [(4, n) for n in range(7)]
)
SINCE = {
    name: version
    for version in reversed(VERSIONS)
    for name in vars(import_module("OpenGL.raw.GL.VERSION.GL_{}_{}".format(*version)))
    if re.fullmatch(r"gl[A-Z]\w+", name)
}
NEEDLESS = re.compile(
    r"glGet\w*(Location|SubData|Image)|glReadPixels|glFinish|gl(Gen|Create)[A-Z]\w+|gl\w*Buffer(Data|Storage)"
)


@pytest.fixture
def calls(monkeypatch, gl_context):
    made = []

    def noting(name, function):
        return lambda *arguments: made.append((name, arguments)) or function(*arguments)

    for name in SINCE.keys() & vars(GL).keys():
        monkeypatch.setattr(GL, name, noting(name, getattr(GL, name)))
    return made


@pytest.mark.parametrize(("port", "variant"), variants())
def test_calls(port, variant, calls, needs):
    """Mesa lets a 3.3 context make newer calls, which macOS would not. So the names are compared."""
    needs(port, variant)
    scene = scene_of(port, count=50)
    with running(port, scene, variant) as made:
        for _ in range(3):
            frame = len(calls)
            made.step()
            made.draw(Camera(scene.view, (16, 16)))
        in_a_frame = {name for name, _ in calls[frame:]} - {"glClearBufferData"}
        made.read()
    claimed = find(port).gl_version(variant)
    assert [name for name, _ in calls if SINCE[name] > claimed] == []
    assert "glClear" in in_a_frame and list(filter(NEEDLESS.fullmatch, in_a_frame)) == []


def test_the_gpu_particles_upload_nothing_for_each_particle(calls, needs):
    needs("particles_gpu")
    with running("particles_gpu", scene_of("particles_gpu", count=50_000)) as port:
        calls.clear()
        port.step()
        assert sum(arguments[2] for name, arguments in calls if name == "glBufferSubData") < 2048
        assert "glDispatchComputeIndirect" in dict(calls) and not any("Get" in name for name, _ in calls)


def test_drops_grow_the_buffer_only_when_they_must(calls):
    with running("instancing", scene_of("instancing", "article")) as port:
        calls.clear()
        port.step()
        port.add_drops([(1.0, 2.0)] * 5, mass=0.0)  # float64, as a user would pass them
        uploads = [name for name, _ in calls if "Data" in name]
        state = port.read()
    assert uploads == ["glBufferSubData", "glBufferData"]
    assert state["position"][10:].tolist() == [[1, 2]] * 5 and state["inv_mass"][-1] == 100
