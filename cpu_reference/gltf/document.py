"""A .gltf or .glb file: its JSON, its buffers, and errors that name the place."""

import base64
import json
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, Literal, TypeAlias
from urllib.parse import unquote

import numpy as np

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.gltf.compression import MESHOPT, from_meshopt

MOST_BYTES = 2 << 30  # in any one file
BUDGET = 2 << 30  # bytes, for all that a file unpacks to. budget.py says how they are counted
ABSOLUTE = re.compile(r"/|[a-zA-Z][a-zA-Z0-9+.-]*:")  # how a path from the root, a drive or a URL starts
JSON_CHUNK, BINARY_CHUNK = b"JSON", b"BIN\0"

# A texture that cannot be read is an error; is left out, with a note; or is never looked for.
Textures: TypeAlias = Literal["needed", "wanted", "unused"]


class BadModel(CannotRun):
    """Already names the file and the place."""


class Document:
    """An open glTF file. Its buffers are read when they are first asked for."""

    def __init__(self, path: Path, textures: Textures = "needed") -> None:
        self.path = path
        self.textures = textures
        self.spent = 0  # of the budget
        self.files: dict[Path, bytes] = {}  # those beside it that have been read
        self.buffers: dict[int, memoryview] = {}
        self.unpacked: dict[int, memoryview] = {}  # compressed views
        self.decoded: dict[int, np.ndarray] = {}  # compressed accessors
        self.notes: dict[str, None] = {}  # what was ignored, each said once
        with self.at(""):
            contents = memoryview(read_file(path))
            if path.suffix.lower() == ".fbx" or contents[:18] == b"Kaydara FBX Binary":
                raise ValueError("FBX is not read; import it into Blender and use File > Export > glTF 2.0")
            chunks = glb_chunks(contents) if contents[:4] == b"glTF" else {JSON_CHUNK: contents}
            self.binary = chunks.get(BINARY_CHUNK)
            try:
                self.json = json.loads(bytes(chunks[JSON_CHUNK]), parse_float=json_number)
            except (ValueError, RecursionError) as error:
                raise ValueError(
                    f"it is cut off or is not glTF: its JSON does not parse ({error})"
                ) from error
            if str(version := self.json["asset"]["version"]).partition(".")[0] != "2":
                raise ValueError(f"it is glTF {version}, and only 2.x is read")

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """A file may hold anything anywhere. What goes wrong in this block is this place's fault."""
        try:
            yield
        except KeyError as error:
            raise BadModel(f"{self.path}: {place or 'the file'} lacks {error}") from error
        except (
            ValueError,
            TypeError,
            IndexError,
            AttributeError,
            OverflowError,
            OSError,
            CannotRun,
        ) as error:
            if isinstance(error, BadModel):
                raise
            raise BadModel(": ".join(filter(None, [str(self.path), place, str(error)]))) from error

    def all(self, kind: str) -> list[Any]:
        return list(self.json.get(kind, []))

    def index(self, kind: str, index: Any) -> int:
        if type(index) is not int or not 0 <= index < len(self.json.get(kind, [])):
            raise ValueError(f"refers to {kind}[{index!r}], which does not exist")
        return index

    @contextmanager
    def entry(self, kind: str, index: Any) -> Iterator[Any]:
        """One object of a top-level array. A bad index is the fault of whatever holds it."""
        self.index(kind, index)
        with self.at(f"{kind}[{index}]"):
            yield self.json[kind][index]

    def note(self, text: str) -> None:
        self.notes[text] = None

    def spend(self, size: int) -> None:
        """Call this before so many bytes are allocated."""
        self.spent += size
        if self.spent > BUDGET:
            raise ValueError(f"it takes what the file unpacks to past the limit of {BUDGET >> 30} GiB")

    def fetch(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        relative = unquote(uri).replace("\\", "/")  # some Windows exporters
        if ABSOLUTE.match(relative):  # it is a place on the author's machine, and is never followed
            relative = PurePosixPath(relative).name
            if ABSOLUTE.match(relative) or not (self.path.parent / relative).is_file():
                raise ValueError(f"{uri} is not a relative path; put a copy of {relative} beside the model")
            self.note(f"{uri} is not a relative path, so the {relative} beside the model is used")
        path = self.path.parent / relative
        if (key := path.resolve()) not in self.files:
            self.spend(path.stat().st_size if path.is_file() else 0)
            self.files[key] = read_file(path)
        return self.files[key]

    def view(self, index: Any) -> tuple[memoryview, int]:
        """A buffer view's bytes, and its stride (0 if its elements are packed)."""
        with self.entry("bufferViews", index) as view:
            packed = next(filter(None, map(view.get("extensions", {}).get, MESHOPT)), None)
            if packed and index not in self.unpacked:
                sizes = size_of(packed, "count"), size_of(packed, "byteStride")
                self.unpacked[index] = from_meshopt(
                    self.range_of(packed), *sizes, packed["mode"], packed.get("filter", "NONE")
                )
            return self.unpacked[index] if packed else self.range_of(view), size_of(view, "byteStride", 0)

    def range_of(self, view: Any) -> memoryview:
        buffer = self.buffer(view["buffer"])
        start = size_of(view, "byteOffset", 0)
        size = size_of(view, "byteLength")
        if start + size > len(buffer):
            raise ValueError(f"it ends at byte {start + size:,} of a buffer of {len(buffer):,}")
        return buffer[start : start + size]

    def buffer(self, index: Any) -> memoryview:
        with self.entry("buffers", index) as buffer:
            if index not in self.buffers:
                embedded = index == 0 and "uri" not in buffer and self.binary is not None
                contents = self.binary if embedded else memoryview(self.fetch(buffer["uri"]))
                assert contents is not None
                if len(contents) < size_of(buffer, "byteLength"):
                    raise ValueError(f"it is cut off: {len(contents):,} of {buffer['byteLength']:,} bytes")
                self.buffers[index] = contents
            return self.buffers[index]


def json_number(text: str) -> float:
    """JSON has one kind of number, so 0.0 is as good an index as 0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def size_of(entry: Any, key: str, default: int | None = None) -> int:
    value = entry[key] if default is None else entry.get(key, default)
    if not isinstance(value, int | float) or value < 0 or value != int(value):
        raise ValueError(f"{key} must be a whole number, 0 or more, not {value!r}")
    return int(value)


def numbers(entry: Any, key: str, size: int) -> np.ndarray:
    values = np.array(entry[key], float)
    if values.shape != (size,) or not np.isfinite(values).all():
        raise ValueError(f"{key} must be {f'{size} finite numbers' if size > 1 else 'a finite number'}")
    return values


def read_file(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MOST_BYTES >> 30} GiB")
    return path.read_bytes()


def glb_chunks(contents: memoryview) -> dict[bytes, memoryview]:
    if len(contents) < 20:
        raise ValueError("it is cut off inside its header")
    version, size = struct.unpack_from("<II", contents, 4)
    if version != 2:
        raise ValueError(f"it is GLB version {version}, and only 2 is read")
    if len(contents) < size:
        raise ValueError(f"it is cut off: {len(contents):,} of {size:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    start = 12
    while start + 8 <= size and len(chunks) < 2:  # the two that matter come first
        length, kind = struct.unpack_from("<I4s", contents, start)
        if start + 8 + length > size or kind in chunks:
            raise ValueError(f"the chunk at byte {start:,} is cut off or repeated")
        chunks[kind] = contents[start + 8 : start + 8 + length]
        start += 8 + length
    if JSON_CHUNK not in chunks:
        raise ValueError("it has no JSON chunk")
    return chunks
