"""A finding quotes a line that its file has, however the shader's text was put together."""

import sys
from pathlib import Path
from types import ModuleType

import pytest

from glports.cpu_reference.softgpu.program import Stage
from glports.tools.sanitizer.snapshot.origins import ShaderSource

HELPERS = [f"float helper{n}(float x) {{ return x * {n}.5 + sin(x); }}" for n in range(40)]
MAIN = [
    "void main() {",
    "float cover = edge(distance);",
    "if (cover <= 0) discard;",
    "tint = vec4(cover);",
    "}",
]


@pytest.fixture
def context():
    """No driver is needed."""


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A shader of a large file, which the program has opened beside another, and of a library's string."""
    (tmp_path / "helpers.glsl").write_text("\n".join(HELPERS))
    (tmp_path / "other.glsl").write_text("if (cover == 0) discard;\nfloat strength = falloff(radius) * 3.0;")
    (tmp_path / "library.py").write_text('MAIN = """\n{}\n"""'.format("\n".join(MAIN)))
    monkeypatch.setitem(sys.modules, "library", library := ModuleType("library"))
    library.__file__ = str(tmp_path / "library.py")

    def make(lines):
        made = ShaderSource(Stage.FRAGMENT, "\n".join(HELPERS + lines))
        made.files = [str(tmp_path / name) for name in ("helpers.glsl", "other.glsl")]
        return made

    return make


def test_a_line_is_found_in_a_module_though_an_opened_file_has_a_similar_one(source):
    place = source(MAIN).place(len(HELPERS) + 3)
    assert (Path(place.file).name, place.line, place.text) == ("library.py", 4, MAIN[2])


def test_a_rewritten_line_is_quoted_as_its_file_has_it_and_as_it_was_compiled(source):
    place = source([line.replace("edge(", "edge_2(") for line in MAIN]).place(len(HELPERS) + 2)
    quoted, compiled = map(str.strip, place.quotation.splitlines())
    assert (Path(place.file).name, place.line, quoted) == ("library.py", 3, MAIN[1])
    assert compiled == "compiled as: float cover = edge_2(distance);"


def test_a_generated_line_is_not_given_to_a_file_that_has_only_a_similar_one(source):
    line = " ".join(["float", "strength", "=", "falloff(radius)", "*", "7.0;"])
    assert source([*MAIN, line]).place(len(HELPERS) + 6)[:3] == ("<fragment shader>", len(HELPERS) + 6, line)


def test_a_generated_line_does_not_take_the_place_of_an_unrelated_statement(source):
    line = " ".join(["int", "k", "=", "7;"])
    place = source([MAIN[0], line, *MAIN[2:]]).place(len(HELPERS) + 2)
    assert place[:3] == ("<fragment shader>", len(HELPERS) + 2, line)
