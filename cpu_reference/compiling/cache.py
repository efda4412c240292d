"""Keep compiled code on disk, so that only the first run waits.

numba's own cache will not do. It misses an edit to a function that a kernel calls in another file, it is
tied to the folder that glports is in, and a damaged file stops every later run. Here a kernel is filed
under a hash of all the source that it can reach, and a file that cannot be read or written is done without.
"""

import ast
import gc
import hashlib
import itertools
import pickle
import secrets
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
from numba.core import bytecode, caching, compiler, event, serialize

from glports.cpu_reference.compiling.listeners import LISTENERS
from glports.cpu_reference.files.cache import keep, path_in_cache, recalled

PACKAGE = "glports.cpu_reference"

# numba tells functions of one name apart by a serial number, which starts at 1 in every process. Code that
# two processes have cached could then use one symbol for two functions.
bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


class Relay(event.Listener):
    """Tells of each outermost compilation, and not of the helpers that it compiles on its way.

    It also rests the garbage collector, which would search the compiler's millions of objects many times.
    """

    depth = 0
    was_collecting = False

    def on_start(self, started: event.Event) -> None:
        self.depth += 1
        if self.depth == 1:
            self.was_collecting = gc.isenabled()
            gc.disable()
            for listener in LISTENERS:
                listener(started.data["dispatcher"].py_func.__module__)

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            if self.was_collecting:
                gc.enable()
            for listener in LISTENERS:
                listener(None)


event.register("numba:compile", Relay())


def file_of(module: str) -> Path | None:
    """None if the name is not that of one of our modules."""
    if not module.startswith(f"{PACKAGE}."):
        return None
    path = Path(__file__).parents[1].joinpath(*module.split(".")[2:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path if path.is_file() else None


def statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """As ast.walk(), but several times as fast, because it enters no expression."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from statements_in(child)


def imports_in(source: bytes, package: str) -> Iterator[str]:
    """Every name that may be that of a module which the source imports, in any form and at any depth."""
    for node in statements_in(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


@cache
def source_and_imports(module: str) -> tuple[bytes, tuple[str, ...]]:
    if module == __name__ or not (path := file_of(module)):  # none of the cache's own code is compiled
        return b"", ()
    source = path.read_bytes()
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    return source, tuple(imports_in(source, package))


@cache
def hash_of_sources(module: str) -> str:
    """Of a module, and of all of ours that it imports, directly or not."""
    reached: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached[name], imported = source_and_imports(name)
            waiting += imported
    return hashlib.sha256(b"".join(reached[name] for name in sorted(reached))).hexdigest()[:16]


def has_been_compiled(module: str) -> bool:
    """Whether any kernel of this module, as it now is, seems to be in the cache."""
    return any(path_in_cache(hash_of_sources(module), None, "").parent.glob("*.kernel"))


class CompileCache(caching.NullCache):
    """One file for each kernel and signature. There is no index, so processes can share the folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def path_of(self, signature: Any, codegen: Any) -> Path:
        function = self.function
        machine = codegen.magic_tuple(), numba.__version__, sys.version_info[:2]
        key = function.__module__, function.__qualname__, signature, machine
        return path_in_cache(hash_of_sources(function.__module__), key, ".kernel")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if not (pickled := recalled(self.path_of(signature, context.codegen()))):
            return None
        try:
            saved_signature, code = pickle.loads(pickled)
        except (ImportError, AttributeError):  # it was compiled for a type from some other program
            return None
        return compiler.CompileResult._rebuild(context, *code) if saved_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses that are good in this process only
            return
        pickled = serialize.dumps((signature, compiled._reduce()))
        keep(self.path_of(signature, compiled.codegen), pickled)
