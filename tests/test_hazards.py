"""Faults that a lenient driver forgives. Each is planted in a port's source, and must be named."""

from dataclasses import replace

import pytest
from helpers import ROOT, case_of

from glports.tools.catalog import find
from glports.tools.check.portcheck import check_port

STORAGE_BARRIER = "GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)"

FAULTS = {
    "no barrier after the dispatch": ("boids", STORAGE_BARRIER, "pass", "GL_SHADER_STORAGE_BARRIER_BIT"),
    "the wrong reader's bit": (
        "boids",
        STORAGE_BARRIER,
        "GL.glMemoryBarrier(GL.GL_UNIFORM_BARRIER_BIT)",
        "missing barrier",
    ),
    "no barrier before the readback": (
        "boids",
        "GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)",
        "pass",
        "GL_BUFFER_UPDATE_BARRIER_BIT",
    ),
    "vec3 fields packed tight": (
        "boids",
        '[0, 16, 32],\n        "itemsize": 48',
        '[0, 12, 24], "itemsize": 36',
        "stride of 48",
    ),
    "two fields in the wrong order": (
        "boids",
        "[0, 16, 32]",
        "[0, 32, 16]",
        "the host has velocity at byte 32",
    ),
    "buffers never swapped": ("boids", "= self.next, self.current", "= self.current, self.next", "element"),
    "one buffer read and captured": (
        "mass_spring",
        "0, self.next.positions)",
        "0, self.current.positions)",
        "feedback loop",
    ),
    "integers fed as floats": (
        "mass_spring",
        "IPointer(2, 4, GL.GL_INT, 0, None)",
        "Pointer(2, 4, GL.GL_INT, False, 0, 0)",
        "it needs glVertexAttribIPointer",
    ),
    "a leaked query": ("mass_spring", "GL.glDeleteQueries(1, [self.query])", "pass", "1 for glDeleteQueries"),
    "a leaked texture": (
        "particles",
        "GL.glDeleteTextures([self.texture])",
        "pass",
        "1 for glDeleteTextures",
    ),
    "a call that the core profile lacks": (
        "particles",
        "GL.glEnable(GL.GL_BLEND)",
        "GL.glEnable(GL.GL_TEXTURE_2D)",
        "GL_INVALID_ENUM",
    ),
    "a texture that needs mipmaps": ("particles", "FILTER, GL.GL_LINEAR", "FILTER, 0x2703", "pixel"),
    "no point size": ("particles", "GL.glEnable(GL.GL_PROGRAM_POINT_SIZE)", "pass", "pixel"),
    "no divisor": ("instancing", "GL.glVertexAttribDivisor(1, 1)", "pass", "pixel"),
    "a wrong stride": (
        "instancing",
        "1, GL.GL_FLOAT, GL.GL_FALSE, DROP.itemsize",
        "1, GL.GL_FLOAT, False, 32",
        "stride of 32",
    ),
    "no depth test": ("skinning", "GL.glEnable(GL.GL_DEPTH_TEST)", "GL.glDisable(GL.GL_DEPTH_TEST)", "pixel"),
    "no wait on the fence": (
        "particles persistent",
        "if fence := self.fences[self.part]:",
        "if False:",
        "missing fence",
    ),
    "a ring of one part": (
        "particles persistent",
        "(self.part + 1) % RING\n        if fence := self.fences[self.part]",
        "0\n        if fence := self.fences[1]",
        "missing fence",
    ),
    "an unsynchronised map": (
        "particles mapped",
        "GL.GL_MAP_INVALIDATE_RANGE_BIT",
        "GL.GL_MAP_UNSYNCHRONIZED_BIT",
        "missing fence",
    ),
    "a colour that is not rounded": (
        "particles persistent",
        "living.colour)\n",
        "living.colour - 0.5 / 255)\n",
        "packed: element",
    ),
    "no barrier before an indirect dispatch": (
        "particles_gpu",
        " | GL.GL_COMMAND_BARRIER_BIT)",
        ")",
        "GL_COMMAND_BARRIER_BIT",
    ),
    "no barrier before a vertex fetch": (
        "particles_gpu",
        " | GL.GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT",
        "",
        "GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT",
    ),
    "no barrier before a texel fetch": (
        "cloth compute",
        "GL.GL_TEXTURE_FETCH_BARRIER_BIT | ",
        "",
        "GL_TEXTURE_FETCH_BARRIER_BIT",
    ),
    "the original cloth's two samplers on one unit": (
        "cloth",
        '"previous_positions"), 1)',
        '"previous_positions"), 0)',
        "element",
    ),
    "a prefix sum that stops short": ("boids_grid", "self.cells + 1)  #", "self.cells)  #", "element"),
    "normals kept in bytes": ("skinning_deferred", "GL.GL_RGBA16F", "GL.GL_RGBA8_SNORM", "G-buffer: pixel"),
}


@pytest.fixture
def failure_with(needs, gl_context, guarded, tmp_path):
    """The fault goes into a copy of the port. For one in a texture, the copy gets its own create_texture."""

    def run(port, old, new):
        port, _, variant = port.partition(" ")
        needs(port, variant)
        source = (ROOT / "ports" / f"{port}.py").read_text("utf-8")
        if old not in source:
            textures = (ROOT / "ports/shared/textures.py").read_text("utf-8")
            source = source.replace("from glports.ports.shared.textures import create_texture", textures)
        assert old in source
        (copy := tmp_path / "faulty.py").write_text(source.replace(old, new, 1), "utf-8")
        case = replace(case_of(port, variant, count=130, steps=5), entry=find(str(copy)))
        return check_port(case).result.failure

    return run


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_names_a_fault_in_the_calls(fault, failure_with):
    *change, named = FAULTS[fault]
    assert named in (failure_with(*change) or "")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("if (i < count)", "if (true)", "out_of_range"),
        ("vec3 velocity;", "float extra; vec2 more; vec3 velocity;", "stride of 64"),
        ("binding = 1", "binding = 5", "is at binding 5"),
    ],
)
def test_the_check_names_a_fault_in_a_shaders_layout(old, new, named, glports, edited, needs, guarded):
    needs("boids")
    flag = edited("boids/flock.comp", old, new)
    if "extra" in new:
        path = ROOT / str(flag).split("=")[2]
        path.write_text(path.read_text().replace("velocity, mix(", "velocity, 0.0, vec2(0.0), mix("))
    assert named in glports("check boids --scene few --variant batched", flag, code=1).out
