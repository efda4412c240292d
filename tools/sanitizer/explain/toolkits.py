"""What a toolkit that owns the main loop can tell about the program's frame."""

import linecache
import sys
import threading

from glports.tools.sanitizer.intercept.places import BINDINGS
from glports.tools.sanitizer.intercept.toolkit_swaps import QT

# These swap the buffers themselves, in C, once the program's own code has drawn.
TOOLKITS = *QT, "wx", "gi", "tkinter"


def widget_framebuffer() -> int:
    """Return the framebuffer that the QOpenGLWidget being painted shows, or 0 if there is none."""
    for binding in QT:
        contexts = getattr(sys.modules.get(f"{binding}.QtGui"), "QOpenGLContext", None)
        if contexts and (context := contexts.currentContext()):
            return context.defaultFramebufferObject()
    return 0


def is_waiting_in_glut() -> bool:
    """Say whether the main thread is in GLUT's main loop, and in none of the program's callbacks."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and BINDINGS.match(frame.f_globals.get("__name__") or ""):
        frame = frame.f_back
    return bool(frame and "glutMainLoop(" in linecache.getline(frame.f_code.co_filename, frame.f_lineno))
