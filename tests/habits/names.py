"""The one list of the habits. The library's `enum habit` is generated from it."""

from collections.abc import Iterable
from typing import NamedTuple

MAC, OTHER = "mac", "other"


class Habit(NamedTuple):
    set_name: str | None  # None for one that is tested alone
    what: str


HABITS = {
    "version-4-1": Habit(MAC, "Every context is OpenGL 4.1 and forward-compatible"),
    "few-extensions": Habit(MAC, "The extensions that a Mac lacks are missing"),
    "no-egl": Habit(MAC, "The EGL library does not load, so a context needs a window"),
    "newer-queries-refused": Habit(MAC, "A query that is newer than the context is an error"),
    "four-subpixel-bits": Habit(MAC, "GL_SUBPIXEL_BITS is 4"),
    "buffer-texture-r8": Habit(MAC, "Every buffer texture's format is reported as GL_R8"),
    "buffer-texture-crash": Habit(MAC, "Changing any buffer while a buffer texture is bound is a crash"),
    "points-rounded-to-whole": Habit(MAC, "A point's size is rounded to the nearest whole number"),
    "points-cut-to-whole": Habit(None, "A point's size is rounded down to a whole number"),
    "points-rounded-to-eighths": Habit(None, "A point's size is rounded to the nearest eighth"),
    "points-cut-to-eighths": Habit(OTHER, "A point's size is rounded down to an eighth"),
    "point-granularity-eighth": Habit(OTHER, "GL_POINT_SIZE_GRANULARITY is 1/8"),
    "short-point-range": Habit(OTHER, "GL_POINT_SIZE_RANGE ends before the aliased range does"),
    "polygon-mode-refused": Habit(OTHER, "Asking a core context for GL_POLYGON_MODE is an error"),
    "top-level-stride": Habit(OTHER, "A plain array in a storage block has a top-level stride"),
    "unowned-pixels": Habit(OTHER, "A window's lowest rows read as zeros"),
    "zeros-outside-window": Habit(OTHER, "A read past a window's edge gives zeros"),
    "window-reported-linear": Habit(OTHER, "A window that converts to sRGB is reported as linear"),
    "rough-sine": Habit(OTHER, "sin and cos are off by almost all that Direct3D allows"),
    "wrong-sine": Habit(None, "sin and cos are off by more than Direct3D allows"),
    "rough-normalize": Habit(OTHER, "normalize and length are off by a unit in the last place"),
    "reversed-invocations": Habit(OTHER, "A dispatch runs its last invocation first"),
    "rubbish-in-new-buffers": Habit(OTHER, "A buffer that is given no data holds rubbish"),
    "dangling-varying-names": Habit(OTHER, "The names of captured outputs are not copied until the link"),
    "prints-to-stdout": Habit(OTHER, "The driver prints to standard output from C"),
}
SETS = {
    set_name: frozenset(name for name, habit in HABITS.items() if habit.set_name == set_name)
    for set_name in (MAC, OTHER)
}
# A driver can have only one habit from each of these groups.
EXCLUSIVE = (
    {"points-rounded-to-whole", "points-cut-to-whole", "points-rounded-to-eighths", "points-cut-to-eighths"},
    {"rough-sine", "wrong-sine"},
)


def expanded(names: Iterable[str]) -> frozenset[str]:
    """Return the habits that some names stand for. Each is the name of a habit or of a set."""
    habits: set[str] = set()
    for name in names:
        if name not in HABITS and name not in SETS:
            raise ValueError(f"there is no habit or set called {name!r}")
        habits |= SETS.get(name, {name})
    return frozenset(habits)


def chosen(*names: str, without: Iterable[str] = ()) -> frozenset[str]:
    """Return the habits that are named, if one driver can have them all."""
    habits = expanded(names) - expanded(without)
    for group in EXCLUSIVE:
        if len(rivals := sorted(group & habits)) > 1:
            raise ValueError(f"{' and '.join(rivals)} exclude each other")
    return habits
