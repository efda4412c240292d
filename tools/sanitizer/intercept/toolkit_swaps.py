"""See the swaps that pygame and Qt make from C, where no hook on the window system's function gets them."""

import sys
from collections.abc import Callable
from functools import partial, wraps
from types import FrameType, ModuleType
from typing import Any

from glports.tools.sanitizer.intercept.declarations import Signature
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.hooks import make_hook
from glports.tools.sanitizer.intercept.places import calling_frames

QT = "PyQt5", "PyQt6", "PySide2", "PySide6"
PYGAME_OPENGL = 2  # the flag of a display
PAINT = "paintGL"


def hooked_swap(swap: Callable[..., Any], name: str, is_gl: Callable[[], Any] = lambda: True) -> Any:
    """Wrap a toolkit's function, so that the handlers see each call of it as a swap."""

    @wraps(swap)
    def hooked(*given: Any, **named: Any) -> None:
        errors: list[Exception] = []  # these are the program's, so no handler may catch them

        def real() -> None:
            try:
                swap(*given, **named)
            except Exception as error:
                errors.append(error)

        (make_hook(Signature(name, (), (None,)), Family.SWAP, real) if is_gl() else real)()
        if errors:
            raise errors.pop()

    return hooked


def hook_pygame(display: Any) -> None:
    def is_gl() -> bool:
        return bool((surface := display.get_surface()) and surface.get_flags() & PYGAME_OPENGL)

    display.flip = hooked_swap(display.flip, "pygame.display.flip", is_gl)


def hook_qt(class_name: str, module: ModuleType) -> None:
    if owner := getattr(module, class_name, None):  # Qt 6 has no QGLWidget
        owner.swapBuffers = hooked_swap(owner.swapBuffers, f"{class_name}.swapBuffers")


TOOLKIT_HOOKS: dict[str, Callable[[Any], None]] = {  # by the module that each is given
    "pygame.display": hook_pygame,
    **{f"{each}.QtGui": partial(hook_qt, "QOpenGLContext") for each in QT},
    **{f"{each}.QtOpenGL": partial(hook_qt, "QGLWidget") for each in QT},
}


def paint_under_way() -> FrameType | None:
    """Return the frame of the paintGL() that Qt has called, if there is one. Qt swaps once that returns."""
    if not any(each in sys.modules for each in QT):
        return None
    for frame in calling_frames():
        if frame.f_code.co_name == PAINT and not (frame.f_back and PAINT in frame.f_back.f_code.co_names):
            return frame
    return None
