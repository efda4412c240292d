"""What a user's copy of a port adds to its original: parameters, and a force or a whole step for the twin."""

import ast
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints

from glports.cpu_reference.contract import Twin
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation, PassByPass
from glports.cpu_reference.parameters import (
    About,
    Declaration,
    Parameters,
    extended,
    original_of,
    with_values,
)
from glports.cpu_reference.scene import Recipe, Scene, require
from glports.tools.system.blame import BrokenPort, in_one_line, place_in_port

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.spec import PortSpec

EXAMPLE = 'pillar: Annotated[float, About("how hard it pushes", least=0.0, greatest=5.0)] = 0.5'
ARGUMENTS = {"force": ("position", "velocity", "mass", "p", "branch"), "expect": ("scene",)}


@dataclass(frozen=True)
class Additions:
    """The `parameters`, `force` and `expect` of a PORT, once they have been looked over."""

    path: Path
    parameters: tuple[Declaration, ...] = ()
    force: Callable[..., Any] | None = None
    expect: Callable[[Scene[Parameters]], Expectation] | None = None

    @property
    def function(self) -> Callable[..., Any] | None:
        """The one that changes the twin."""
        return self.force or self.expect

    @property
    def names(self) -> list[str]:
        """As a message lists them. It is empty if the port adds nothing."""
        function = [f"{self.function.__name__}()"] if self.function else []
        return [*(each.name for each in self.parameters), *function]

    def recipe(self, original: Recipe[Parameters]) -> Recipe[Parameters]:
        if not self.parameters:
            return original
        return replace(original, params=extended(original.params, self.parameters))

    def twin(self, original: Twin[Parameters], reference: str) -> Twin[Parameters]:
        if not self.names:
            return original
        if self.force and not original.expect_with:
            raise BrokenPort(
                f"{place_of_keyword(self.path, 'force')}the twin of {reference} has no sum of forces to add "
                "to. Give `expect=` in place of `force=`; docs/api.md shows how"
            )

        def expect(scene: Scene[Parameters]) -> Expectation | PassByPass:
            from glports.cpu_reference.bounded.forces import Force  # it loads numba

            if not self.function:
                return given_original(original.expect)(scene)
            with blamed_on(self.function):
                if self.force and original.expect_with:
                    return given_original(original.expect_with)(scene, Force(self.force, scene.params))
                expected = self.function(scene)
                if not isinstance(expected, Expectation):
                    raise TypeError(f"it must return what outcomes() does, not {type(expected).__name__}")
                return expected

        return Twin(
            expect,
            given_original(original.picture),
            {name: given_original(each) for name, each in original.other_pictures.items()},
            {name: given_original(each) for name, each in original.byproducts.items()},
            given_original(original.attachments) if original.attachments else None,
        )


def given_original(function: Callable[..., Any]) -> Callable[..., Any]:
    """A stock twin gets only the parameters that it knows, so its cached code still serves."""
    return lambda scene, *rest: function(replace(scene, params=original_of(scene.params)), *rest)


@contextmanager
def blamed_on(function: Callable[..., Any]) -> Iterator[None]:
    """An exception with no line in the function's file gets the function's first line."""
    try:
        yield
    except (CannotRun, MemoryError):
        raise
    except Exception as error:
        code = inspect.unwrap(function).__code__
        place = place_in_port(error, only=code.co_filename) or f"{code.co_filename}:{code.co_firstlineno}: "
        raise BrokenPort(f"{place}the twin {function.__name__} failed: {in_one_line(error)}") from error


def additions_of(spec: "PortSpec[Parameters]", path: Path, original: Parameters) -> Additions:
    """A user's file has not been through mypy, so each mistake is refused here, by its line."""
    for keyword, arguments in ARGUMENTS.items():
        if (function := getattr(spec, keyword)) is not None and not takes(function, arguments):
            wanted = f"a function of ({', '.join(arguments)})"
            raise BrokenPort(f"{place_of_keyword(path, keyword)}`{keyword}=` takes {wanted}")
    if spec.force and spec.expect:
        raise BrokenPort(f"{place_of_keyword(path, 'force')}give only one of `force=` and `expect=`")
    parameters = () if spec.parameters is None else declarations_in(spec.parameters, path, original)
    return Additions(path, parameters, spec.force, spec.expect)


def takes(function: Any, arguments: tuple[str, ...]) -> bool:
    function = inspect.unwrap(function)
    return inspect.isfunction(function) and function.__code__.co_argcount == len(arguments)


def declarations_in(own: Any, path: Path, original: Parameters) -> tuple[Declaration, ...]:
    if not (isinstance(own, type) and issubclass(own, tuple) and hasattr(own, "_field_defaults")):
        raise BrokenPort(
            f"{place_of_keyword(path, 'parameters')}`parameters=` takes a class that is a NamedTuple, "
            f"with lines such as `{EXAMPLE}`"
        )
    try:
        hints = get_type_hints(own, include_extras=True)
    except Exception as error:
        raise BrokenPort(place_in_class(own, path) + in_one_line(error)) from error
    declarations = []
    # A line with no annotation makes no field, and would otherwise be passed over without a word.
    for name in [name for name in vars(own) if not name.startswith("_")]:
        try:
            require(name not in original._fields, f"the port already has a parameter {name}; rename yours")
            declarations.append(declaration := declared(name, hints.get(name), vars(own)["_field_defaults"]))
            with_values(extended(original, (declaration,)), {name: declaration.default})
        except CannotRun as error:
            raise BrokenPort(f"{place_in_class(own, path, name)}{error}") from error
    return tuple(declarations)


def declared(name: str, hint: Any, defaults: dict[str, Any]) -> Declaration:
    about = getattr(hint, "__metadata__", [None])[0]
    if not (isinstance(about, About) and name in defaults):
        raise CannotRun(f"{name} needs a type, an About and a default, as in `{EXAMPLE}`")
    require(
        isinstance(about.meaning, str) and is_number(about.least) and is_number(about.greatest),
        f"the About of {name} takes its meaning, and then two numbers: the least and the greatest",
    )
    kind, default = hint.__origin__, defaults[name]
    require(not about.names or kind is int, f"{name} has names, so it must be an int")
    about = replace(about, names=tuple(map(str, about.names)))
    if kind is bool:
        require(isinstance(default, bool), f"the default of {name} must be True or False")
        return Declaration(name, kind, about, default)
    if kind in (float, int):
        is_right = is_number(default) and (kind is float or isinstance(default, int))
        require(is_right, f"the default of {name} must be a {'whole ' * (kind is int)}number")
        return Declaration(name, kind, about, kind(default))
    size = len(get_args(kind))
    require(
        get_origin(kind) is tuple and set(get_args(kind)) == {float} and 2 <= size <= 4,
        f"{name} must be a float, an int, a bool, or a tuple of 2 to 4 floats such as tuple[float, float]",
    )
    require(
        isinstance(default, tuple) and len(default) == size and all(map(is_number, default)),
        f"the default of {name} must be a tuple of {size} numbers",
    )
    return Declaration(name, tuple, about, tuple(map(float, default)))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def nodes_in(path: Path) -> Iterator[ast.AST]:
    return ast.walk(ast.parse(path.read_bytes()))


def place_of_keyword(path: Path, keyword: str) -> str:
    """Where PORT is given this argument, as the start of a message."""
    lines = [node.lineno for node in nodes_in(path) if isinstance(node, ast.keyword) and node.arg == keyword]
    return f"{path}:{max(lines)}: " if lines else f"{path}: "


def place_in_class(own: type, port: Path, name: str = "") -> str:
    """The same for a class, or for the line in it that defines this name. It may be in another file."""
    path = Path(getattr(sys.modules.get(own.__module__), "__file__", None) or port)
    for node in nodes_in(path):
        if isinstance(node, ast.ClassDef) and node.name == own.__name__:
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name) and each.id == name)
            return f"{path}:{next(names, node).lineno}: "
    return place_of_keyword(port, "parameters")
