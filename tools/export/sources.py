"""A Python file as its top-level statements: what each defines, and what each needs."""

import ast
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# A definition under any other decorator may be registered by it, and so is kept though nothing names it.
PLAIN_DECORATORS = {
    "cache", "contextmanager", "dataclass", "helper", "inlined", "intrinsic", "kernel", "lean_kernel",
    "lru_cache", "runtime_checkable", "singledispatch",
}  # fmt: skip

Import = ast.Import | ast.ImportFrom


@dataclass(frozen=True)
class Imported:
    """One name of an import statement."""

    module: str
    name: str | None  # None for `import module`
    alias: str  # what the importing file calls it

    def __str__(self) -> str:
        plain = self.name or self.module.partition(".")[0]
        renamed = f" as {self.alias}" if self.alias != plain else ""
        return (f"from {self.module} import {self.name}" if self.name else f"import {self.module}") + renamed


def imported_by(node: Import) -> list[Imported]:
    if isinstance(node, ast.Import):
        return [Imported(each.name, None, each.asname or each.name.partition(".")[0]) for each in node.names]
    return [Imported(node.module or "", each.name, each.asname or each.name) for each in node.names]


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement other than an import, with the comment above it."""

    node: ast.stmt
    first_line: int  # counted from 0

    @property
    def defines(self) -> set[str]:
        node = self.node
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            return {node.name}
        if is_guarded_by(node, "TYPE_CHECKING"):
            return {each.alias for inner in self.imports for each in imported_by(inner)}
        targets = node.targets if isinstance(node, ast.Assign) else []
        targets = [node.target] if isinstance(node, ast.AnnAssign) else targets
        names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
        return {each.id for each in names if isinstance(each.ctx, ast.Store)}

    @property
    def has_effects(self) -> bool:
        """Whether running it does more than define its names."""
        if isinstance(self.node, ast.FunctionDef | ast.ClassDef):
            called = (each.func if isinstance(each, ast.Call) else each for each in self.node.decorator_list)
            return any(ast.unparse(each) not in PLAIN_DECORATORS for each in called)
        return not self.defines

    @property
    def imports(self) -> list[Import]:
        """Those within it."""
        return [each for each in ast.walk(self.node) if isinstance(each, Import)]


def is_guarded_by(node: ast.stmt, condition: str) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == condition


def names_used(node: ast.AST) -> Iterator[tuple[str, str | None]]:
    """Each name that is read, with the attribute that is taken of it, if any."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        yield node.value.id, node.attr
        return
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield node.id, None
    own = parameters_and_locals(node) if isinstance(node, ast.FunctionDef) else set()
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                used = in_annotation(child) if field in ("annotation", "returns") else names_used(child)
                yield from (each for each in used if field != "body" or each[0] not in own)


def parameters_and_locals(function: ast.FunctionDef) -> set[str]:
    """Only the plainest are looked for. One that is missed just keeps a definition that is not needed."""
    assigned = (Statement(each, 0).defines for each in function.body if isinstance(each, ast.Assign))
    is_global = any(isinstance(each, ast.Global) for each in ast.walk(function))
    return {each.arg for each in function.args.args}.union(*(() if is_global else assigned))


def in_annotation(annotation: ast.AST) -> Iterator[tuple[str, str | None]]:
    """A type may be written as a string."""
    yield from names_used(annotation)
    for each in ast.walk(annotation):
        if isinstance(each, ast.Constant) and isinstance(each.value, str):
            with suppress(SyntaxError):
                yield from names_used(ast.parse(each.value, mode="eval"))


class Source:
    """A parsed file. If its text is given, the file need not exist, and its `__main__` block is kept."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        self.path = path
        if text is None:
            with tokenize.open(path) as file:
                self.text = file.read()
        else:
            self.text = text
        self.lines = self.text.split("\n")
        tree = ast.parse(self.text)
        self.docstring = ast.get_docstring(tree, clean=False)
        self.imports: list[Imported] = []
        self.statements: list[Statement] = []
        for node in tree.body[self.docstring is not None :]:
            if isinstance(node, Import):
                self.imports += imported_by(node)
            elif text or not is_guarded_by(node, "__name__ == '__main__'"):
                self.statements.append(Statement(node, self.first_line_of(node)))

    def first_line_of(self, node: ast.stmt) -> int:
        decorators = node.decorator_list if isinstance(node, ast.FunctionDef | ast.ClassDef) else []
        line = min([node.lineno, *(each.lineno for each in decorators)]) - 1
        while line > 0 and self.lines[line - 1].startswith("#"):
            line -= 1
        return line

    def defining(self, name: str) -> list[Statement]:
        return [each for each in self.statements if name in each.defines]
