"""glslang, Khronos' reference compiler, which turns GLSL into the SPIR-V that the sanitizer runs."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_data_path

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.cache import keep, path_in_cache, recalled

NAMES = ("glslang", "glslangValidator")
REMEDY = "run `glports setup`, which needs no root, or put glslang on the PATH"
# Within a virtual environment it goes with the environment.
HOME = (Path(sys.prefix) if sys.prefix != sys.base_prefix else user_data_path("glports")) / "glslang"
VERSION = "16.6.0"  # the one that is fetched. The tests also pass with Debian's 12.0.0
PATIENCE = 60  # seconds


class Rejected(Exception):
    """glslang does not accept a shader."""


def found() -> str | None:
    folders = None, HOME / "bin", HOME / "Library/bin"
    return next(filter(None, (shutil.which(name, path=folder) for folder in folders for name in NAMES)), None)


def require() -> str:
    if not (program := found()):
        raise CannotRun(f"the sanitizer needs glslang; {REMEDY}")
    return program


def set_up() -> None:
    """Install conda-forge's build."""
    import asyncio

    import rattler  # slow to import

    async def install() -> None:
        platform = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"glslang =={VERSION}"], virtual_packages=platform)
        await rattler.install(records, HOME, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors have no common class
        raise CannotRun(
            f"glslang could not be fetched from conda-forge into {HOME}: {error}. "
            "Install it yourself (on Debian or Ubuntu: sudo apt-get install glslang-tools)"
        ) from error


def file_name(number: int, stage: str) -> str:
    return f"{number}.{stage}"


def spirv_of(stage: str, sources: Sequence[str]) -> bytes:
    """With line numbers and names, and with no optimisation. `stage` is comp or vert."""
    program = require()
    path = path_in_cache("spirv", (program, Path(program).stat().st_mtime, stage, tuple(sources)), ".spv")
    if not (binary := recalled(path)):
        keep(path, binary := compiled(program, stage, sources))
    return binary


def compiled(program: str, stage: str, sources: Sequence[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        files = [file_name(number, stage) for number in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            Path(folder, file).write_text(source, "utf-8")
        command = [program, "-G", "--aml", "--amb", "-g", "-o", "out.spv", *files]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)
        if ran.returncode:
            errors = [line for line in (ran.stdout + ran.stderr).splitlines() if line.startswith("ERROR")]
            raise Rejected(
                errors[0].removeprefix("ERROR: ").strip() if errors else f"exit code {ran.returncode}"
            )
        return Path(folder, "out.spv").read_bytes()
