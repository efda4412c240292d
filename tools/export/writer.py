"""Gather an exported program's files, and write them all or none."""

import io
import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.output import require_writable
from glports.cpu_reference.scene import require
from glports.ports.support.glsl import lines_of
from glports.ports.support.protocol import FollowsPointer, Refreshes, TakesKeys, TakesPointer, controls_of
from glports.ports.support.shaders import INCLUDE, ShaderSet
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.overrides import require_loaded
from glports.tools.export.clips import clip_arrays
from glports.tools.export.ending import Exported
from glports.tools.export.program import program_files
from glports.tools.system.contexts import chosen_device
from glports.tools.system.device import Device


def export(
    entry: Entry,
    choice: Choice,
    variant: str | None,
    overrides: Mapping[str, Path],
    effect: Path | None,
    device: Device,
    folder: Path,
) -> list[str]:
    """Returns the paths of the files, within the folder."""
    require_empty(folder)
    require_writable(folder / "main.py")
    shaders = entry.shader_set(overrides)
    # The port is built once. That shows which shaders this variant loads, and that they compile.
    with chosen_device(device) as driver:
        variant = variant or entry.default_variant_on(driver)
        entry.require(variant, driver)
        entry.require_room(choice.count)
        scene = choice.build(entry, *choice.first_recipe(entry))
        with closing(entry.variant(variant).build(scene, shaders)) as port:
            has_input = isinstance(controls_of(port), TakesKeys | TakesPointer | FollowsPointer)
            # Otherwise the first step replaces the whole state, which for a crowd is large.
            needs_state = not isinstance(port, Refreshes)
    require_loaded(overrides, shaders.loaded)

    clips, clip = (choice.opened.clips, choice.opened.clip) if choice.model else ([], None)
    files = program_files(Exported(entry, variant, scene, has_input, choice.plain, clips, clip), effect)
    for slot in shaders.compiled:
        outside = PurePosixPath(slot).is_absolute() or ".." in PurePosixPath(slot).parts
        require(not outside, f"the shader {slot} must lie beside the port, or in a folder beside it")
        files.pop(slot, None)  # it may have been taken for a data file
        files[f"shaders/{slot}"] = flattened(shaders, slot).encode()
    files |= {"state.npz": as_npz(scene.state), "fixed.npz": as_npz(scene.fixed)}
    if clips:
        files["clips.npz"] = as_npz(clip_arrays(entry, choice, scene, needs_state))
    write_all(folder, files)
    return sorted(files)


def flattened(shaders: ShaderSet, slot: str) -> str:
    """A shader's text, comments included, with each included file in the place of its `#include`."""
    path = shaders.path(slot)
    written = path.read_text("utf-8-sig", errors="replace").split("\n")
    lines = []
    for text, line in zip(written, lines_of(path), strict=True):
        include = INCLUDE.fullmatch(line.code)
        is_file = include and include[1] not in shaders.generated
        lines.append(flattened(shaders, include[1]).rstrip("\n") if include and is_file else text)
    return "\n".join(lines)


def as_npz(arrays: Mapping[str, np.ndarray]) -> bytes:
    stream = io.BytesIO()
    np.savez_compressed(stream, **dict[str, Any](arrays))
    return stream.getvalue()


def require_empty(folder: Path) -> None:
    try:
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    except OSError as error:
        raise CannotRun(f"cannot write {folder}: {error.strerror}") from error
    require(
        is_free, f"{folder} is not an empty folder, and export never writes over anything; name a new one"
    )


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    require_empty(folder)
    try:
        for name, contents in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)
    except BaseException as error:
        for top in {PurePosixPath(name).parts[0] for name in files} if folder.is_dir() else ():
            shutil.rmtree(folder / top) if (folder / top).is_dir() else (folder / top).unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise CannotRun(f"cannot write {folder}: {error.strerror}") from error
        raise
