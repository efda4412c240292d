"""Saved states: a whole scene as plain arrays in one .npz. docs/commands.md describes the format."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.names import printable
from glports.cpu_reference.files.output import whole_file
from glports.cpu_reference.scene import Scene, State, View

FORMAT_VERSION = 2  # in 1, the cape was made of springs
FIXED = "fixed/"
MOST_BYTES = 8 << 30  # unpacked


@dataclass(frozen=True)
class Saved:
    """A file's contents, not yet checked against its port's schema."""

    port: str
    scene: str
    parameters: dict[str, Any]
    view: View
    state: State
    fixed: State
    version: int


def save(path: Path, port: str, scene: Scene[Any]) -> None:
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "port": port,
        "scene": scene.name,
        "parameters": json.dumps(scene.params._asdict()),
        "view": np.hstack(scene.view),
        **scene.state,
        **{FIXED + name: array for name, array in scene.fixed.items()},
    }
    with whole_file(path) as stream:
        np.savez_compressed(stream, **arrays)


def load(path: Path) -> Saved:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise CannotRun(f"{path} unpacks to more than the limit of {MOST_BYTES >> 30} GiB")
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: np.asarray(file[name], order="C") for name in file}
        if (version := int(arrays.pop("format_version"))) not in range(1, FORMAT_VERSION + 1):
            raise CannotRun(f"{path} has format version {version}, which needs a newer glports")
        port = printable(str(arrays.pop("port")))
        scene = printable(str(arrays.pop("scene")))
        parameters = dict(json.loads(str(arrays.pop("parameters"))))
        ex, ey, ez, tx, ty, tz, lens, near, far = map(float, arrays.pop("view"))
    except OSError as error:
        raise CannotRun(f"cannot read {path}: {error.strerror or error}") from error
    except KeyError as error:
        raise CannotRun(f"{path} is not a glports state: it has no {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError, NotImplementedError) as error:
        raise CannotRun(f"{path} is cut off, damaged or not a glports state ({error})") from error
    return Saved(
        port,
        scene,
        parameters,
        View((ex, ey, ez), (tx, ty, tz), lens, near, far),
        {name: array for name, array in arrays.items() if not name.startswith(FIXED)},
        {name.removeprefix(FIXED): array for name, array in arrays.items() if name.startswith(FIXED)},
        version,
    )
