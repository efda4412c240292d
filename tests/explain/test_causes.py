"""The bugs that a teacher of OpenGL would list, each planted in one right program."""

import re

import numpy as np
import pytest

from explain.planting import Bug, assert_names, planted
from glports.tools.sanitizer.explain.recorder import Recorder
from glports.tools.sanitizer.explain.recording.state_log import StateCall
from glports.tools.sanitizer.intercept.functions import Family

DRAW, LOOP = "GL.glDrawElements(", "for _ in range(2):"
PROJECTION, VIEW = "glm.perspective(0.8, 4 / 3, 0.1, 50)", "glm.lookAt((0, 1, 4), (0, 0, 0), (0, 1, 0))"
MODEL, POSITION = "glm.rotate(0.3, (0, 1, 0))", "projection * view * model * vec4(position, 1.0)"
SUN = 'GL.glUniform3f(GL.glGetUniformLocation(program, "sun"), 0, 0.6, 0.8)'
LAST = "GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, screen)"
FILTER = "GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)"


def before_drawing(call, cause, words="", line=""):
    return Bug(LOOP, f"{call}\n{LOOP}", cause, line or call.splitlines()[-1], words)


# With its cure, the draw of each of these gives just the pixels of the right program.
MENDABLE = {
    "doubles": Bug('corners], "f4")', "corners])", "attribute", "vertices.nbytes", "float64"),
    "size in numbers": Bug("vertices.nbytes", "vertices.size", "attribute", words="32 bytes"),
    "stride in floats": Bug(
        "False, 32, ctypes.c_void_p(offset)", "False, 8, ctypes.c_void_p(offset // 4)", "attribute"
    ),
    "not enabled": Bug("    GL.glEnableVertexAttribArray(location)\n", "", "attribute", DRAW, "not enabled"),
    "disabled": before_drawing("GL.glDisableVertexAttribArray(0)", "attribute"),
    "a divisor": before_drawing("GL.glVertexAttribDivisor(0, 1)", "attribute", "divisor", DRAW),
    "long indices": Bug('3], "u4")', '3], "i8")', "index", "indices.nbytes"),
    "indices as shorts": Bug("6, GL.GL_UNSIGNED_INT", "6, GL.GL_UNSIGNED_SHORT", "index", "indices.nbytes"),
    "indices cut short": Bug("indices.nbytes", "len(indices)", "index"),
    "misspelt": Bug('"sun"', '"Sun"', "uniform", words="`Sun`"),
    "another name": Bug('send("view"', 'send("camera"', "uniform", "glGetUniformLocation(program, name)"),
    "another program": Bug(SUN, f"GL.glUseProgram(link())\n{SUN}\nGL.glUseProgram(program)", "uniform", SUN),
    "transposed": Bug(f"{VIEW})", f"glm.transpose({VIEW}))", "matrix", words="translation"),
    "all transposed": Bug("1, GL.GL_TRUE", "1, GL.GL_FALSE", "matrix", words="look transposed"),
    "near plane at 0": Bug("0.1, 50", "0, 50", "matrix", words="near plane"),
    "order in the shader": Bug("projection * view * model", "model * view * projection", "matrix"),
    "far plane": Bug("0.1, 50", "0.1, 2", "clipped", words="far plane, which is at 2."),
    "near plane": Bug("0.1, 50", "10, 50", "clipped", words="near plane, which is at 10."),
    "winding": Bug("[0, 1, 2, 0, 2, 3]", "[0, 2, 1, 0, 3, 2]", "culled", "GL_CULL_FACE", "are clockwise"),
    "front culled": before_drawing("GL.glCullFace(GL.GL_FRONT)", "culled", "anticlockwise"),
    "both culled": before_drawing("GL.glCullFace(GL.GL_FRONT_AND_BACK)", "culled"),
    "empty viewport": Bug("glViewport(0, 0, 64, 48)", "glViewport(64, 48, 0, 0)", "viewport"),
    "viewport too large": Bug("glViewport(0, 0, 64, 48)", "glViewport(0, 0, 1024, 1024)", "viewport"),
    "cleared to 0": before_drawing("GL.glClearDepth(0)", "depth", "cleared to 0"),
    "depths kept": Bug(" | GL.GL_DEPTH_BUFFER_BIT", "", "depth", DRAW, "lacks GL_DEPTH_BUFFER_BIT"),
    "greater": before_drawing("GL.glDepthFunc(GL.GL_GREATER)", "depth", "GL_GREATER"),
    "never": before_drawing("GL.glDepthFunc(GL.GL_NEVER)", "depth"),
    "on the far plane": Bug(f"{POSITION};", f"({POSITION}).xyww;", "depth", DRAW, "GL_LEQUAL"),
    "stencil": before_drawing(
        "GL.glEnable(GL.GL_STENCIL_TEST)\nGL.glStencilFunc(GL.GL_EQUAL, 1, 255)", "stencil"
    ),
    "mask": Bug(f"    {DRAW}", f"    GL.glColorMask(0, 0, 0, 0)\n    {DRAW}", "mask", "glColorMask"),
    "no alpha": Bug("vec4(lit, 1.0) * tint", "vec4(lit, 0.0) * tint", "blend"),
    "factors": Bug("GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA", "GL.GL_ZERO, GL.GL_ONE", "blend"),
    "no filter": Bug(FILTER, "", "texture", DRAW, "mipmaps"),
    "mipmap filter": Bug("GL.GL_LINEAR)", "GL.GL_LINEAR_MIPMAP_LINEAR)", "texture"),
    "another unit": Bug("GL.GL_TEXTURE0)", "GL.GL_TEXTURE3)", "texture", '"photo"', "Unit 3"),
    "name for unit": Bug('"photo"), 0)', '"photo"), texture)', "texture", words="name of a texture"),
    "cleared": Bug(
        LAST, f"GL.glClear(GL.GL_COLOR_BUFFER_BIT)\n{LAST}", "cleared", "glClear(GL.GL_COLOR_BUFFER_BIT)"
    ),
    "no draw buffer": before_drawing(
        "GL.glClear(GL.GL_COLOR_BUFFER_BIT)\nGL.glDrawBuffer(GL.GL_NONE)", "framebuffer"
    ),
}
# These have a cure that shows something, though not just what was meant.
SHOWABLE = {
    "no matrix": Bug(f'send("model", {MODEL})', "", "uniform", DRAW, "`model` was never set"),
    "no light": Bug(SUN, "", "uniform", DRAW, "`sun` was never set"),
    "NaN": Bug("0, 0.6, 0.8", "0, 0.6, np.nan", "uniform", words="NaN"),
    "clear tint": Bug("0.9, 0.8, 1", "0.9, 0.8, 0", "uniform"),
    "scale of 0": Bug(MODEL, "glm.scale((0, 0, 0))", "matrix"),
    "order on the host": Bug(
        f'send("projection", {PROJECTION})',
        f'send("view", glm.mat4())\nsend("projection", {VIEW} * {PROJECTION})',
        "matrix",
        words="view × projection",
    ),
    "behind": Bug("(0, 1, 4), (0, 0, 0)", "(0, 1, 4), (0, 2, 8)", "clipped", words="behind"),
    "aside": Bug(MODEL, "glm.translate((9, 0, 0))", "clipped", words="to the right"),
    "tiny": Bug(MODEL, "glm.scale(glm.vec3(0.002))", "clipped", words="pixels wide"),
    "scissor": Bug(
        f"    {DRAW}",
        f"    GL.glScissor(0, 0, 2, 2)\n    GL.glEnable(GL.GL_SCISSOR_TEST)\n    {DRAW}",
        "scissor",
        "SCISSOR",
    ),
    "black texture": Bug("BYTE, texels)", 'BYTE, texels * np.array([0, 0, 0, 1], "u1"))', "texture"),
    "no texture": before_drawing("GL.glDeleteTextures([texture])", "texture", "no texture", DRAW),
}
# For these no cure can be tried, so none is offered.
OTHERS = {
    "wrong location": Bug("(0, 3, 0), (1", "(3, 3, 0), (1", "attribute", DRAW, "went to location 3"),
    "only zeros": Bug("nbytes, vertices", "nbytes, 0 * np.abs(vertices)", "attribute", words="only zeros"),
    "triangles counted": Bug("GL_TRIANGLES, 6", "GL_TRIANGLES, 2", "index", words="2 vertices"),
    "w of 0": Bug(POSITION, "vec4(position, 0.0)", "clipped", words="w is 0"),
    "times zero": Bug("= projection", "= vec4(0.0) * projection", "shader", words="computes 0"),
    "discarded": Bug("texel.a < 0.1", "texel.a > 0.1", "shader", words="discarded"),
    "lit from behind": Bug("facing), sun)", "facing), -sun)", "shader", words="`diffuse`"),
    "integer division": Bug("texel.rgb * diffuse", "texel.rgb * diffuse * (1 / 2)", "shader", words="`lit`"),
    "NaN computed": Bug("normalize(facing)", "normalize(facing - facing)", "undefined"),
    "clear colour": Bug("vec4(lit, 1.0) * tint", "vec4(0.1, 0.2, 0.3, 1.0)", "shader", words="background"),
    "rasteriser off": before_drawing(
        "GL.glClear(GL.GL_COLOR_BUFFER_BIT)\nGL.glEnable(GL.GL_RASTERIZER_DISCARD)", "mask"
    ),
    "read elsewhere": Bug("glReadPixels(0, 0, 64, 48", "glReadPixels(0, 0, 8, 8", "viewport"),
}
RIGHT = pytest.approx(710, abs=4)  # the pixels that a driver gives the right program


def test_the_state_log_knows_every_call_that_it_is_given():
    patterns = Family.FIXED_STATE.value + Family.BIND_FRAMEBUFFER.value
    assert set(re.findall(r"[A-Z]\w+", patterns)) == {each.value for each in StateCall}


def test_a_bug_of_our_own_keeps_its_traceback(explain, tmp_path, monkeypatch):
    monkeypatch.setattr(Recorder, "is_in_toolkit", lambda self: 1 / 0 if self.is_over else False)
    with pytest.raises(AssertionError, match=r"(?s)Traceback.*ZeroDivisionError"):
        explain(planted(tmp_path, "quad.py"))


def test_the_right_program_has_no_cause(explain, tmp_path):
    result = explain(planted(tmp_path, "quad.py"))
    assert (result["blank"], result["causes"], result["lost"], result["findings"]) == (False, [], None, [])
    assert [each["pixels"] for each in result["draws"]] == [RIGHT, RIGHT]


@pytest.mark.parametrize("name", [*MENDABLE, *SHOWABLE, *OTHERS])
def test_the_cause_comes_first_and_a_cure_is_measured(name, explain, tmp_path):
    bug = (MENDABLE | SHOWABLE | OTHERS)[name]
    result = explain(planted(tmp_path, "quad.py", bug))
    assert result["blank"] and result["causes"], result
    assert_names(result["causes"][0], bug)
    pixels = next((each["pixels"] for each in result["causes"] if each["pixels"]), None)
    assert pixels == RIGHT if name in MENDABLE else bool(pixels) == (name in SHOWABLE), result["causes"]


def test_a_buffer_that_was_never_filled_is_named_whatever_the_driver_has_left_in_it(explain, tmp_path):
    result = explain(planted(tmp_path, "quad.py", Bug("nbytes, vertices", "nbytes, None", "")))
    assert any("never filled" in each["message"] for each in result["findings"])
    assert not result["blank"] or "never filled" in result["causes"][0]["message"]


def test_an_address_that_is_given_as_an_offset_is_named_with_the_number_that_lies_there(explain, tmp_path):
    offset = "ctypes.c_void_p((kept := np.array([offset], 'u4')).ctypes.data if location == 2 else offset)"
    bug = Bug("ctypes.c_void_p(offset)", offset, "attribute", words="address of the number 20")
    result = explain(planted(tmp_path, "quad.py", bug))
    assert_names(result["causes"][0], bug)
    assert result["causes"][0]["pixels"] == RIGHT


def test_a_cure_that_uncovers_a_second_fault_is_followed_up(explain, tmp_path):
    bugs = [MENDABLE[each] for each in ("doubles", "front culled", "no filter")]
    causes = explain(planted(tmp_path, "quad.py", *bugs))["causes"]
    for cause, bug in zip(causes, bugs, strict=True):
        assert_names(cause, bug)
    assert [each["pixels"] for each in causes] == [None, None, RIGHT]


def test_with_no_cause_it_says_where_the_picture_was_lost(explain, tmp_path):
    bug = Bug("[0, 1, 2, 0, 2, 3]", "[0, 1, 1, 0, 2, 2]", "")
    result = explain(path := planted(tmp_path, "quad.py", bug))
    assert result["blank"] and not result["causes"] and "does not know why" in result["lost"]["message"]
    assert DRAW in path.read_text().splitlines()[result["lost"]["line"] - 1]


def test_a_draw_that_adds_nothing_to_a_picture_is_listed_and_is_no_fault(explain, tmp_path):
    second_draw = f"{DRAW}GL.GL_TRIANGLES, 6, GL.GL_UNSIGNED_INT, None)"
    more = f'send("model", glm.translate((9, 0, 0)))\n{second_draw}\n{LAST}'
    result = explain(planted(tmp_path, "quad.py", Bug(LAST, more, "")))
    assert (result["blank"], result["causes"]) == (False, [])
    assert (result["draws"][-1]["pixels"], result["draws"][-1]["reason"]) == (0, "it is outside the view")


def test_a_shader_that_multiplies_row_vectors_is_right(explain, tmp_path):
    order = Bug(POSITION, "vec4(position, 1.0) * model * view * projection", "")
    result = explain(planted(tmp_path, "quad.py", order, Bug("1, GL.GL_TRUE", "1, GL.GL_FALSE", "")))
    assert (result["blank"], result["causes"]) == (False, [])


def test_a_pixels_history_has_each_fragment_and_ends_in_the_drivers_colour(explain, tmp_path):
    again = f"{DRAW}GL.GL_TRIANGLES, 6, GL.GL_UNSIGNED_INT, None)"
    more = f"""send("model", glm.translate((0, 0, -1)))\n{again}\nsend("model", glm.translate((0, 0, 1)))
GL.glUniform4f(GL.glGetUniformLocation(program, "tint"), 1, 0, 0, 0.5)\n{again}\n{LAST}"""
    pixel = explain(planted(tmp_path, "quad.py", Bug(LAST, more, "")), pixel=(34, 22))["pixel"]
    *_, clear, first, hidden, glass = pixel["history"]
    assert [each["kind"] for each in (clear, first, hidden, glass)] == ["clear", *["fragment"] * 3]
    assert [each["stopped_by"] for each in (first, hidden, glass)] == [None, "depth test", None]
    assert hidden["depth"] > hidden["held_depth"] and hidden["before"] == hidden["after"]
    blended = (np.array(glass["colour"]) + glass["before"])[:3] / 2
    assert glass["after"][:3] == pytest.approx(blended, abs=1 / 255)
    assert pixel["colour"] == pytest.approx(pixel["driver"], abs=1.5 / 255)
    assert pixel["origin"] == "bottom left" and any("diffuse = 0.8" in line for line in pixel["trace"])
