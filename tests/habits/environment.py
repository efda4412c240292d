"""Build the library, and give the environment in which a process has a driver with some habits."""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from habits.names import HABITS, chosen

SOURCES = Path(__file__).with_name("driver")
COMPILER = "gcc -std=gnu11 -O1 -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden"
PACKAGES = "gcc libc6-dev libgl-dev libegl-dev libglvnd-core-dev libegl-mesa0 libglx-mesa0"  # on Debian
FOLDER_PREFIX = "glports-habits-"
LIBRARY = "libGLX_habits.so.0"  # GLX finds a vendor by this pattern. EGL takes the same file by its path

# version-4-1: macOS offers nothing newer, and no core context that is not forward-compatible.
VERSION_4_1 = {"MESA_GL_VERSION_OVERRIDE": "4.1FC", "MESA_GLSL_VERSION_OVERRIDE": "410"}

# few-extensions: macOS lacks nearly all that joined OpenGL after 4.1. Mesa can switch these off, and
# driver/extensions.c hides those that it cannot.
SWITCHED_OFF = (
    "ARB_ES3_compatibility",
    "ARB_arrays_of_arrays",
    "ARB_base_instance",
    "ARB_buffer_storage",
    "ARB_clear_texture",
    "ARB_clip_control",
    "ARB_compute_shader",
    "ARB_copy_image",
    "ARB_cull_distance",
    "ARB_derivative_control",
    "ARB_enhanced_layouts",
    "ARB_explicit_uniform_location",
    "ARB_framebuffer_no_attachments",
    "ARB_multi_draw_indirect",
    "ARB_pipeline_statistics_query",
    "ARB_polygon_offset_clamp",
    "ARB_shader_atomic_counters",
    "ARB_shader_image_load_store",
    "ARB_shader_storage_buffer_object",
    "ARB_shading_language_420pack",
    "ARB_stencil_texturing",
    "ARB_texture_buffer_range",
    "ARB_texture_view",
    "EXT_polygon_offset_clamp",
)


class CannotBuild(Exception):
    """The compiler's own words are the message."""


def names_header() -> str:
    """Return the text of names.h, by which the library knows the habits."""
    enumerators = ", ".join(name.upper().replace("-", "_") for name in HABITS)
    strings = ", ".join(f'"{name}"' for name in HABITS)
    return f"enum habit {{ {enumerators}, HABIT_COUNT }};\n#define HABIT_NAMES {strings}\n"


@cache
def built() -> Path:
    """Return the folder that holds the library. It is built if its sources are new."""
    inputs = [*sorted(SOURCES.glob("*.[ch]")), Path(__file__)]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, inputs)) + names_header().encode()).hexdigest()
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "glports-ci"
    folder = home / f"{FOLDER_PREFIX}{digest[:16]}"
    if not folder.is_dir():
        home.mkdir(parents=True, exist_ok=True)
        # Several processes may build at once. Each has its own draft, and the first to rename it wins.
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            build(draft, folder)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():
                    raise
    return folder


def build(draft: Path, destination: Path) -> None:
    (draft / "names.h").write_text(names_header())
    sources = sorted(SOURCES.glob("*.c"))
    command = [*COMPILER.split(), f"-I{draft}", *sources, "-o", draft / LIBRARY, "-ldl", "-lm", "-pthread"]
    compiled = subprocess.run(command, capture_output=True, text=True)
    if compiled.returncode:
        raise CannotBuild(compiled.stderr)
    vendor = {"file_format_version": "1.0.0", "ICD": {"library_path": str(destination / LIBRARY)}}
    (draft / "egl.json").write_text(json.dumps(vendor))
    # no-egl: neither macOS nor Windows comes with EGL. The loader gives up when it meets these empty files.
    (draft / "no-egl").mkdir()
    for name in ("libEGL.so", "libEGL.so.1"):
        (draft / "no-egl" / name).touch()


def environment(habits: Iterable[str], outer: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return `outer` with just these habits on. Any that it had on already are switched off."""
    habits, folder = chosen(*habits), built()
    variables = {
        name: value for name, value in outer.items() if name not in (*VERSION_4_1, "MESA_EXTENSION_OVERRIDE")
    }
    libraries = [str(folder), *([str(folder / "no-egl")] if "no-egl" in habits else [])]
    libraries += [
        each for each in outer.get("LD_LIBRARY_PATH", "").split(":") if each and FOLDER_PREFIX not in each
    ]
    variables |= {
        "GLPORTS_HABITS": ",".join(sorted(habits)),
        "LD_LIBRARY_PATH": ":".join(libraries),
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(folder / "egl.json"),
        "__GLX_VENDOR_LIBRARY_NAME": "habits",
    }
    if "version-4-1" in habits:
        variables |= VERSION_4_1
    if "few-extensions" in habits:
        variables["MESA_EXTENSION_OVERRIDE"] = " ".join(f"-GL_{name}" for name in SWITCHED_OFF)
    return variables
