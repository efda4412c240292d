"""Load a port's file, and the reference that it names."""

import ast
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from glports.cpu_reference.contract import Reference
from glports.cpu_reference.parameters import Parameters
from glports.tools.system.blame import PORT_FILES, BrokenPort, in_one_line, place_in_port

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.spec import PortSpec

ROOT = Path(__file__).resolve().parents[2]
PORTS = ROOT / "ports"


def load_port(path: Path) -> ModuleType:
    PORT_FILES.add(str(path))
    try:
        if is_stock(path):
            return import_module(f"glports.ports.{path.stem}")  # once, since other ports import it too
        if declares_port(path):
            return run_file(path)
    except (Exception, SystemExit) as error:
        raise BrokenPort((place_in_port(error) or f"{path}: ") + in_one_line(error)) from error
    raise BrokenPort(
        f"{path} has no PORT, so it is not a port; see the foot of ports/boids.py. "
        f"For any other OpenGL program, use `glports sanitize {path.name}`"
    )


def declares_port(path: Path) -> bool:
    """Told from the text, since to load an ordinary script is to run it: it would open its window."""
    for node in ast.walk(ast.parse(path.read_bytes(), str(path))):
        if isinstance(node, ast.ImportFrom):
            names = {each.asname or each.name for each in node.names}
            if "PORT" in names or ("*" in names and (node.module or "").startswith("glports.ports")):
                return True
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not isinstance(node.value, ast.Constant):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if "PORT" in map(ast.unparse, targets):
                return True
    return False


def run_file(path: Path) -> ModuleType:
    """As Python would run it, with its own folder open to imports, but not as `__main__`."""
    module = sys.modules[f"port:{path}"] = ModuleType(f"port:{path}")
    module.__file__ = str(path)
    if path.parent != PORTS and str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def spec_in(module: ModuleType) -> object:
    try:
        return module.PORT
    except AttributeError:
        return None


def is_stock(path: Path) -> bool:
    """Whether this is a port of the checkout with a CPU side of its own name, and not a copy of one."""
    return path.parent == PORTS and path.stem in reference_names()


def sound(spec: object, path: Path) -> "PortSpec[Parameters]":
    """A user's file has not been through mypy, so its PORT is looked over before it is trusted."""
    from glports.ports.support.spec import PortSpec, Variant

    if not isinstance(spec, PortSpec):
        raise BrokenPort(f"{path} has no `PORT = PortSpec(...)`; see the foot of ports/boids.py")
    if not all(isinstance(variant, Variant) for variant in spec.variants.values()):
        raise BrokenPort(f"{path}: each of its variants must be a `Variant(...)`")
    for kind, name, known in (
        ("reference", spec.reference, reference_names()),
        ("default_variant", spec.default_variant, list(spec.variants)),
    ):
        if name not in known:
            raise BrokenPort(f"{path}: unknown {kind} {name!r}; choose from: {', '.join(known)}")
    if is_stock(path):
        for keyword in ("parameters", "force", "expect"):
            if getattr(spec, keyword) is not None:
                raise BrokenPort(
                    f"{path}: `{keyword}=` is for a copy of a port; copy this file to another name"
                )
    return spec


@cache
def reference_names() -> list[str]:
    return sorted(path.parent.name for path in ROOT.glob("cpu_reference/*/reference.py"))


def load_reference(name: str) -> Reference[Parameters]:
    try:
        return import_module(f"glports.cpu_reference.{name}.reference").REFERENCE
    except Exception as error:
        raise BrokenPort(f"cpu_reference/{name}/ does not load: {in_one_line(error)}") from error
