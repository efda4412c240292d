"""The C signature of each GL function, and the number of each constant, from PyOpenGL's own tables.

They are not public, so setup.cfg limits its version, and tests/sanitizer/test_bindings.py reads them.
"""

import ctypes
import marshal
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from glports.tools.sanitizer.intercept.functions import CONTEXT_RELEASES, SWAPS, VENDOR_SUFFIX
from glports.tools.system.requirements import require_pyopengl
from glports.tools.system.search_path import PYOPENGL_TABLE

SCALARS = {
    "None": None,
    "GLenum GLuint GLbitfield GLhandleARB": ctypes.c_uint,
    "GLint GLsizei GLfixed GLclampx": ctypes.c_int,
    "GLfloat GLclampf": ctypes.c_float,
    "GLdouble GLclampd": ctypes.c_double,
    "GLboolean GLubyte": ctypes.c_ubyte,
    "GLbyte": ctypes.c_byte,
    "GLshort": ctypes.c_short,
    "GLushort GLhalfNV": ctypes.c_ushort,
    "GLintptr GLsizeiptr GLintptrARB GLsizeiptrARB GLvdpauSurfaceNV": ctypes.c_ssize_t,
    "GLuint64 GLuint64EXT": ctypes.c_uint64,
    "GLint64 GLint64EXT": ctypes.c_int64,
}
TYPES = {name: kind for names, kind in SCALARS.items() for name in names.split()}
FUNCTION_TYPE: Any = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)


class Signature(NamedTuple):
    name: str  # with no vendor's suffix
    arguments: tuple[str, ...]
    types: tuple[Any, ...]  # the result's, and then the arguments'


@cache
def pyopengl_modules() -> dict[str, Any]:
    """Read each module's extension, constants and commands. `import OpenGL` could give the program's copy."""
    table = marshal.loads(Path(require_pyopengl(), PYOPENGL_TABLE).read_bytes())
    return {module: marshal.loads(contents) for module, contents in sorted(table.items())}


@cache
def declared() -> dict[str, tuple[str, tuple[str, ...], tuple[str, ...]]]:
    return {
        name: (module, arguments, types)
        for module, (_, _, commands, _) in pyopengl_modules().items()
        for name, arguments, types in commands
    }


@cache
def signature_of(name: str) -> Signature | None:
    """Return a function's signature. An alias gets the core function's names for its arguments."""
    if (count := (SWAPS | CONTEXT_RELEASES).get(name)) is not None:
        return Signature(name, ("",) * count, (ctypes.c_void_p,) * (1 + count))  # each fits in a pointer
    plain = VENDOR_SUFFIX.sub("", name)
    if not (declaration := declared().get(name) or declared().get(plain)):
        return None
    _, arguments, type_names = declaration
    core = declared().get(plain, declaration)[1]
    types = tuple(TYPES.get(each.rpartition(".")[2], ctypes.c_void_p) for each in type_names)
    names = core if len(core) == len(arguments) else arguments
    return Signature(plain, tuple(map(str.lower, names)), types)


@cache
def item_sizes(name: str) -> tuple[tuple[str, str, int], ...]:
    """List the arrays of a function that takes a count: each one's name, the count's, and an item's size.

    A query is left out, since its count is only the most that it may give.
    """
    if name.startswith("glGet") or not (declaration := declared().get(name)):
        return ()
    types = {
        each.lower(): kind.rpartition(".")[2]
        for each, kind in zip(declaration[1], declaration[2][1:], strict=True)
    }
    counts = [each for each in ("drawcount", "n", "count") if types.get(each) == "GLsizei"]
    items = {
        each: TYPES.get(kind.removesuffix("Array")) for each, kind in types.items() if kind.endswith("Array")
    }
    return tuple(
        (each, count, ctypes.sizeof(item)) for count in counts[:1] for each, item in items.items() if item
    )


@cache
def constants() -> dict[str, int]:
    """Return the constants of every version, and of the extensions that name a format."""
    versions = "1_0 1_1 1_2 1_3 1_4 1_5 2_0 2_1 3_0 3_1 3_2 3_3 4_0 4_1 4_2 4_3 4_4 4_5 4_6"
    modules = ["EXT.texture_sRGB", "EXT.texture_sRGB_decode"]
    modules += [f"VERSION.GL_{each}" for each in versions.split()]
    tables = [pyopengl_modules()[f"OpenGL.raw.GL.{module}"][1] for module in modules]
    scalars = "BYTE UNSIGNED_BYTE SHORT UNSIGNED_SHORT INT UNSIGNED_INT FLOAT"
    found = {f"GL_{name}": number for number, name in enumerate(scalars.split(), 0x1400)}
    found["GL_DOUBLE"] = 0x140A
    return found | {name: number for table in tables for name, number in table.items()}


@cache
def name_of(number: int, pattern: str = "") -> str:
    """Return the name of the first constant that has this number and matches the pattern."""
    names = (name for name, value in constants().items() if value == number and re.search(pattern, name))
    return next(names, hex(number))
