"""Keep our modules apart from those of the program's that have the same names, such as its own numbers.py.

The sanitizer starts before the program does, and imports numpy, numba and much of the standard library.
"""

import builtins
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from threading import RLock, get_ident
from types import FrameType, FunctionType, ModuleType
from typing import Any, SupportsIndex

from glports.tools.system.search_path import STANDARD_LIBRARY, standard_library_first

FOLDER_VARIABLE = "GLPORTS_SCRIPT_FOLDER"  # in the environment, for the children of multiprocessing
OWN_PACKAGES = "glports", "numba", "llvmlite"


def top_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def script_folders() -> list[str]:
    """Return the folders that will be put in front of sys.path, once Python's start-up is over."""
    script = sys.argv[0]
    folders: list[str] = []
    # A child of multiprocessing will take its parent's path.
    if script == "-c" and "from multiprocessing." in " ".join(sys.orig_argv):
        folders += filter(None, [os.environ.get(FOLDER_VARIABLE)])
    if script and Path(script).is_dir():
        folders.append(str(Path(script).absolute()))
    elif not sys.flags.safe_path:
        with suppress(OSError):
            is_file = script not in ("", "-", "-c", "-m")
            folders.append(str(Path(script).resolve().parent if is_file else Path.cwd()))
    return folders


def clashing_names(folders: list[str], path: list[str], own_path: list[str]) -> Iterator[str]:
    """Yield the names in these folders that mean one module on our path, and another on the program's."""
    needed = sys.stdlib_module_names.union(map(top_of, list(sys.modules)))
    for folder in folders:
        with suppress(OSError):
            for name in (each.name.removesuffix(".py") for each in Path(folder).iterdir()):
                if name in needed and (own := PathFinder.find_spec(name, own_path)):
                    other = PathFinder.find_spec(name, path)
                    if other and other.origin != own.origin:
                        yield name


def is_own_import(frame: FrameType | None) -> bool:
    """Say whether an import is ours. The standard library and numpy import on behalf of their callers."""
    while frame:
        package, file = top_of(frame.f_globals.get("__name__")), frame.f_code.co_filename
        is_standard = package in sys.stdlib_module_names and file.startswith((STANDARD_LIBRARY, "<frozen"))
        if not (is_standard or package == "numpy" or file == __file__):
            return package in OWN_PACKAGES
        frame = frame.f_back
    return False


def take_modules(names: Set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if top_of(name) in names}


def modules_in_use(first: Iterable[str]) -> set[str]:
    """Return these modules, and all those whose modules, functions or classes they hold, at any remove."""
    found, waiting = set(), list(first)
    while waiting:
        if (name := waiting.pop()) not in found and type(module := sys.modules.get(name)) is ModuleType:
            found.add(name)
            for each in list(vars(module).values()):
                if type(each) is ModuleType:
                    waiting.append(each.__name__)
                elif issubclass(type(each), (type, FunctionType)):
                    waiting.append(str(getattr(each, "__module__", "")))
    return found


class WatchedPath(list[str]):
    """Stands in for sys.path, since no import hook is asked about a module that we have already loaded."""

    on_change: Callable[[], None]

    def insert(self, index: SupportsIndex, folder: str) -> None:
        super().insert(index, folder)
        self.on_change()

    def __setitem__(self, index: Any, folders: Any) -> None:
        super().__setitem__(index, folders)
        self.on_change()

    def __reduce__(self) -> Any:
        return list, (list(self),)


class SeparateImports:
    """Stands in for __import__. For the names that clash, it gives sys.modules the importer's own modules."""

    def __init__(self, own_path: list[str]) -> None:
        self.names: set[str] = set()
        self.own_path = own_path
        self.set_aside: dict[str, ModuleType] = {}  # ours, or else the program's while sys.modules has ours
        self.shows_ours = False
        self.usual_import = builtins.__import__
        self.lock = RLock()
        self.importing_thread: int | None = None  # while an import of ours is under way

    def add(self, names: Set[str]) -> None:
        """Keep these names apart from now on. Until there are any, __import__ is left as it is."""
        with self.lock:
            if names and not self.names:
                self.usual_import, builtins.__import__ = builtins.__import__, self
            self.show(ours=False)
            self.set_aside |= take_modules(names - self.names)
            self.names |= names

    def show(self, ours: bool) -> None:
        with self.lock:
            if ours != self.shows_ours:
                arriving, self.set_aside, self.shows_ours = self.set_aside, take_modules(self.names), ours
                sys.modules.update(arriving)

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        is_clash = top_of((globals or {}).get("__package__") if level else name) in self.names
        if not is_clash or self.importing_thread == get_ident():
            return self.usual_import(name, globals, locals, fromlist, level)
        if not is_own_import(sys._getframe()):
            self.show(ours=False)
            return self.usual_import(name, globals, locals, fromlist, level)
        with self.lock:
            self.show(ours=True)
            usual_path, sys.path, self.importing_thread = sys.path, self.own_path, get_ident()
            try:
                return self.usual_import(name, globals, locals, fromlist, level)
            finally:
                sys.path, self.importing_thread = usual_path, None


def show_program_modules() -> None:
    """Call before control goes back to the program.

    Until then ours stay in sys.modules, where numba, pickle and C code look for what they have imported.
    """
    if isinstance(builtins.__import__, SeparateImports):
        builtins.__import__.show(ours=False)


@contextmanager
def imports_kept_apart(earlier: Set[str]) -> Iterator[None]:
    """Import our modules within the block. Those in `earlier` were loaded before ours, and so they stay."""
    folders = script_folders()
    os.environ[FOLDER_VARIABLE] = folders[0] if folders else ""
    # A process can load only one numpy, so a copy beside the script serves us too.
    with_numpy = [each for each in folders if Path(each, "numpy/__init__.py").is_file()]
    try:
        with standard_library_first(*with_numpy):
            own_path = sys.path
            yield
    finally:
        keep_apart(folders, own_path, {*earlier, *sys.builtin_module_names, "glports"})


def keep_apart(folders: list[str], own_path: list[str], shared: Set[str]) -> None:
    """Keep apart the names that clash now, and those in any folder that is later inserted in the path."""
    imports, ours, known = SeparateImports(own_path), set(sys.modules) - {"__main__"}, {*sys.path, *folders}
    on_pythonpath = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    imports.add(set(clashing_names([*folders, *on_pythonpath], [*folders, *sys.path], own_path)) - shared)

    def on_change() -> None:
        known.update(added := [each for each in sys.path if isinstance(each, str) and each not in known])
        if names := set(clashing_names(added, sys.path, own_path)) - shared:
            # A module that the program would have loaded by now, had it run alone, is hidden by no folder.
            loaded = (each for each in sys.modules.keys() - ours if top_of(each) not in OWN_PACKAGES)
            imports.add(names.difference(map(top_of, modules_in_use(loaded))))

    sys.path = path = WatchedPath(sys.path)
    path.on_change = on_change
