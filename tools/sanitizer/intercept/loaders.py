"""Give every binding hooks: when it asks for an address, or in place of those that it already holds."""

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from glports.tools.sanitizer.intercept import hooks
from glports.tools.sanitizer.intercept.declarations import declared
from glports.tools.sanitizer.intercept.functions import Family, family_of
from glports.tools.sanitizer.intercept.gl import exported, systems
from glports.tools.sanitizer.intercept.hooks import SUBSCRIPTIONS, Handler, Subscription, hook_for
from glports.tools.sanitizer.intercept.toolkit_swaps import TOOLKIT_HOOKS


def redirect(function: Any, name: str) -> Any:
    """Change the address inside a ctypes function, so that whoever holds it gets the hook."""
    slot = ctypes.c_void_p.from_address(ctypes.addressof(function))
    slot.value = hook_for(name, slot.value)
    return function


class HookingLoader:
    """Wraps the Python object that moderngl asks for each address, and answers with hooks."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.inner, name)
        if name in ("load", "load_opengl_function"):
            return lambda wanted: hook_for(wanted, found(wanted)) or 0
        return found

    def __enter__(self) -> Any:
        return self.inner.__enter__()

    def __exit__(self, *error: Any) -> Any:
        return self.inner.__exit__(*error)


def hook_pyopengl(module: Any) -> None:
    """Hook PyOpenGL's loader, which hands ctypes a name and a library and so avoids the library's look-up."""
    build = module.buildFunction
    module.buildFunction = lambda kind, name, library: redirect(build(kind, name, library), name)


def hook_glcontext(module: Any) -> None:
    def with_loaders(find: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *name: lambda *given, **named: HookingLoader(find(*name)(*given, **named))

    if hasattr(module, "get_backend_by_name"):  # or else it is the program's own module of that name
        module.default_backend = with_loaders(module.default_backend)
        module.get_backend_by_name = with_loaders(module.get_backend_by_name)


class AfterImport:
    """Calls a function with each of some modules, as soon as it has been imported."""

    def __init__(self) -> None:
        self.hooks: dict[str, Callable[[Any], None]] = {}

    def add(self, name: str, hook: Callable[[Any], None]) -> None:
        if name in sys.modules:
            hook(sys.modules[name])
        else:
            self.hooks[name] = hook

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not (hook := self.hooks.pop(name, None)):
            return None
        spec: Any = find_spec(name)
        self.hooks[name] = hook  # somebody may only be asking whether it is there
        if spec:
            execute = spec.loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                hook(module)

            spec.loader.exec_module = execute_and_hook
        return spec


AFTER_IMPORT = AfterImport()


@cache
def hook_loaders() -> None:
    look_up = ctypes.CDLL.__getitem__

    @wraps(look_up)
    def redirected(library: ctypes.CDLL, name: Any) -> Any:
        function = look_up(library, name)
        return redirect(function, name) if isinstance(name, str) else function

    ctypes.CDLL.__getitem__ = redirected  # type: ignore[method-assign]  # ctypes offers no hook
    sys.meta_path.insert(0, AFTER_IMPORT)
    AFTER_IMPORT.add("OpenGL.platform.ctypesloader", hook_pyopengl)
    AFTER_IMPORT.add("glcontext", hook_glcontext)
    for module, hook in TOOLKIT_HOOKS.items():
        AFTER_IMPORT.add(module, hook)


def known_addresses() -> dict[int, str]:
    """Return the name of each function that is to be hooked, by its address in the driver."""
    if not any(True for _ in systems()):  # so there is no need to read the declarations yet
        return {}
    names = [name for name in declared() if family_of(name) in hooks.HOOKED_FAMILIES]
    return {
        address: name
        for system in systems()
        for name in sorted(names, key=len, reverse=True)  # an alias may have the address of its core function
        for address in (system.address_of(name), exported(system.library, name))
        if address
    }


def redirect_loaded_functions() -> None:
    """Redirect the functions that bindings had loaded before the sanitizer was started."""
    addresses = cache(known_addresses)
    moderngl_context = getattr(sys.modules.get("moderngl"), "Context", None)
    for each in gc.get_objects():
        if issubclass(type(each), ctypes._CFuncPtr):  # type: ignore[attr-defined]  # it has no public name
            name = getattr(each, "__name__", None) or addresses().get(hooks.address_in(each))
            if isinstance(name, str):
                redirect(each, name)
        elif type(each) is moderngl_context:  # its table of functions lies within its object
            count = type(each.mglo).__basicsize__ // ctypes.sizeof(ctypes.c_void_p)
            table = (ctypes.c_void_p * count).from_address(id(each.mglo))
            for index, address in enumerate(table):
                if address in addresses():
                    table[index] = hook_for(addresses()[address], address)


def install_hooks(families: Set[Family]) -> None:
    """From now on, give hooks to the functions of these families."""
    if not hooks.HOOKED_FAMILIES.issuperset(families):
        hooks.HOOKED_FAMILIES.update(families)
        hook_loaders()
        redirect_loaded_functions()


@contextmanager
def intercepted(handler: Handler, families: Set[Family], all_threads: bool = False) -> Iterator[None]:
    """Within the block, send the calls of these families through the handler.

    The handler may make the call itself, and so see its result.
    """
    install_hooks(families)
    older = frozenset(each.ident for each in threading.enumerate())
    SUBSCRIPTIONS.append(
        subscription := Subscription(handler, families, None if all_threads else threading.get_ident(), older)
    )
    try:
        yield
    finally:
        with suppress(ValueError):
            SUBSCRIPTIONS.remove(subscription)
