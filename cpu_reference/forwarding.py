"""Keeps the names of old_names.py importable, so that no other file has to mention them."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from types import ModuleType

from glports.cpu_reference.old_names import OLD_NAMES, REST

ROOT = "glports."


def new_place(module: str, name: str) -> tuple[str, str] | None:
    """The module and the name that an old name may now be found under, if it has simply moved."""
    names = OLD_NAMES.get(module.removeprefix(ROOT), {})
    place = names.get(name, names.get(REST))
    if not isinstance(place, str):
        return None
    new_module, _, new_name = place.partition(":")
    return ROOT + new_module, new_name or name


def old_value(module: ModuleType, name: str) -> object:
    """Stands as the module's `__getattr__`, which Python calls only for a name that the module lacks."""
    short = module.__name__.removeprefix(ROOT)
    if name == "__all__":  # for `import *`
        moved = OLD_NAMES[short].get(REST)
        names = [*vars(module), *OLD_NAMES[short], *(vars(import_module(f"{ROOT}{moved}")) if moved else ())]
        return [each for each in names if each.isidentifier() and not each.startswith("_")]
    if f"{short}.{name}" in OLD_NAMES:
        return import_module(f"{module.__name__}.{name}")
    if callable(make := OLD_NAMES[short].get(name)):
        return make(module)
    if not name.startswith("__") and (place := new_place(module.__name__, name)):
        return getattr(import_module(place[0]), place[1])
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")


def add_old_names(module: ModuleType) -> None:
    vars(module)["__getattr__"] = partial(old_value, module)
    for old, new in OLD_NAMES[module.__name__.removeprefix(ROOT)].items():
        owner, dot, attribute = old.partition(".")
        if dot and owner in vars(module):
            setattr(vars(module)[owner], attribute, property(attrgetter(str(new))))


class StillThere(SourceFileLoader):
    """Loads a module that has lost some of its names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        add_old_names(module)


class Gone(Loader):
    """Stands in for a module that has no file any more."""

    def exec_module(self, module: ModuleType) -> None:
        add_old_names(module)


class Finder(MetaPathFinder):
    """Steps in for the modules of the table, and for no others."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(ROOT) or (short := name.removeprefix(ROOT)) not in OLD_NAMES:
            return None
        found = PathFinder.find_spec(name, path)
        if not (found and found.origin):
            return ModuleSpec(name, Gone(), is_package=any(old.startswith(f"{short}.") for old in OLD_NAMES))
        found.loader = StillThere(name, found.origin)
        return found


sys.meta_path.insert(0, Finder())
