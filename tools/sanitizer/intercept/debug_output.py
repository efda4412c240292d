"""Ask the driver why it has refused a call.

A call that raises a GL error does nothing else, so it can be made a second time, with a debug callback of our
own in place. A call that succeeds thus costs nothing. The program's callback and log get each message once.
"""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.declarations import FUNCTION_TYPE
from glports.tools.sanitizer.intercept.gl import GL, integer, query_array

DEBUG_CALLBACK = FUNCTION_TYPE(None, *[ctypes.c_uint] * 4, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)


def reason_for_refusal(context: Context, repeat: Callable[[], Any]) -> str:
    """Repeat a refused call, and return the driver's message about it. That is empty if it gives none."""
    if not context.has("debug"):
        return ""
    messages: list[bytes] = []

    def collect(source: int, kind: int, number: int, severity: int, size: int, text: bytes, _: Any) -> None:
        if kind == GL.GL_DEBUG_TYPE_ERROR:
            messages.append(text)

    callback = DEBUG_CALLBACK(collect)
    with context.errors_hidden(), ExitStack() as undo:
        if integer(GL.GL_DEBUG_GROUP_STACK_DEPTH) >= integer(GL.GL_MAX_DEBUG_GROUP_STACK_DEPTH):
            return ""
        pointers = GL.GL_DEBUG_CALLBACK_FUNCTION, GL.GL_DEBUG_CALLBACK_USER_PARAM
        theirs = [query_array(GL.glGetPointerv, each, count=1, kind=ctypes.c_void_p)[0] for each in pointers]
        GL.glDebugMessageCallback(ctypes.cast(callback, ctypes.c_void_p), None)
        undo.callback(GL.glDebugMessageCallback, *theirs)
        # When the group is popped, the program gets its own choice of messages back.
        GL.glPushDebugGroup(GL.GL_DEBUG_SOURCE_THIRD_PARTY, 0, -1, b"")
        undo.callback(GL.glPopDebugGroup)
        GL.glDebugMessageControl(*[GL.GL_DONT_CARE] * 3, 0, None, True)
        for capability in (GL.GL_DEBUG_OUTPUT_SYNCHRONOUS, GL.GL_DEBUG_OUTPUT):
            if not GL.glIsEnabled(capability):
                GL.glEnable(capability)
                undo.callback(GL.glDisable, capability)
        repeat()
    return messages[0].decode(errors="replace").strip() if messages else ""
