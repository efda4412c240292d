"""The picture of a QOpenGLWidget. Qt is no test dependency, so a stand-in names the widget's framebuffer."""

import sys
from types import SimpleNamespace

import pytest

from explain.planting import Bug, assert_names, planted

LOOP = "for _ in range(2):"
UNREAD = Bug("GL.glReadPixels(0, 0, 64, 48, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)", "", "")
WIDGET = Bug("program = link()", "__import__('PyQt6').framebuffer = screen\nprogram = link()", "")
# Qt clears the widget by a call that is not recorded. A texture of one colour stands in for that.
TINTED = """GL.glBindTexture(GL.GL_TEXTURE_2D, tinted := GL.glGenTextures(1))
GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, 64, 48, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, b"@" * 12288)
GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, tinted, 0)
GL.glBindTexture(GL.GL_TEXTURE_2D, texture)"""
ANOTHER = """GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, another := GL.glGenFramebuffers(1))
GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, store := GL.glGenRenderbuffers(1))
GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA8, 64, 48)
GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, store)"""


@pytest.fixture(autouse=True)
def qt(monkeypatch):
    package = SimpleNamespace(framebuffer=0, __spec__=None)
    context = SimpleNamespace(defaultFramebufferObject=lambda: package.framebuffer)
    contexts = SimpleNamespace(currentContext=lambda: context)
    monkeypatch.setitem(sys.modules, "PyQt6", package)
    monkeypatch.setitem(sys.modules, "PyQt6.QtGui", SimpleNamespace(QOpenGLContext=contexts))


def test_a_draw_into_the_widget_shows(explain, tmp_path):
    result = explain(planted(tmp_path, "quad.py", UNREAD, WIDGET, Bug(LOOP, "if True:", "")))
    assert (result["blank"], result["causes"]) == (False, [])


def test_a_draw_into_another_framebuffer_leaves_the_widget_blank(explain, tmp_path):
    bug = Bug(LOOP, f"{TINTED}\n{ANOTHER}\nif True:", "framebuffer", "another :=", "nothing reads that")
    result = explain(planted(tmp_path, "quad.py", UNREAD, WIDGET, bug))
    assert result["blank"]
    assert_names(result["causes"][0], bug)
