"""Contexts of other kinds than the fixture's: with the old functions, for OpenGL ES, or sharing objects."""

import ctypes
from contextlib import contextmanager

from OpenGL import EGL

CORE, COMPATIBLE = 1, 2


def wishes(*numbers):
    return (ctypes.c_int * (len(numbers) + 1))(*numbers, EGL.EGL_NONE)


@contextmanager
def other_context(profile=CORE, is_es=False, shared=False):
    """On the current display. Yields a function that makes it current again."""
    display, previous = EGL.eglGetCurrentDisplay(), EGL.eglGetCurrentContext()

    def make_current(context):
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)

    asked = wishes(0x3098, 3) if is_es else wishes(0x3098, 3, 0x30FB, 3, 0x30FD, profile)
    EGL.eglBindAPI(EGL.EGL_OPENGL_ES_API if is_es else EGL.EGL_OPENGL_API)
    made = EGL.eglCreateContext(display, EGL.EGLConfig(), previous if shared else EGL.EGL_NO_CONTEXT, asked)
    make_current(made)
    try:
        yield lambda is_own=True: make_current(made if is_own else previous)
    finally:
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        make_current(previous)
        EGL.eglDestroyContext(display, made)
