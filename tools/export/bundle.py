"""Follow what a program uses through glports, and rewrite just that much as a package named `support`.

It is only ever imported relatively, so that two exports in one program each get their own.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from glports.cpu_reference.errors import CannotRun
from glports.tools.catalog.loading import ROOT
from glports.tools.export.annotations import without_abouts
from glports.tools.export.sources import Imported, Source, Statement, imported_by, names_used

STANDALONE = Path(__file__).with_name("standalone")
STAND_INS = {
    "glports.cpu_reference.compiling.jit": STANDALONE / "jit.py",
    "glports.ports.support.shaders": STANDALONE / "shaders.py",
}
DROPPED = "\0"  # stands for a line that is left out, so that the others keep their numbers
PREFIX = re.compile(
    r"glports\.(cpu_reference|ports\.support|ports\.shared|ports|tools\.export\.standalone)\."
)


class Unit:
    """A file, and how much of it is kept."""

    def __init__(self, path: Path, exported_as: str, text: str | None = None) -> None:
        self.source = Source(path, text)
        self.exported_as = exported_as  # "main", or a module of `support`
        self.statements: set[Statement] = set()
        self.imports: set[Imported] = set()
        self.is_used = False

    @property
    def kept(self) -> list[Statement]:
        return [each for each in self.source.statements if each in self.statements]

    def has(self, name: str) -> bool:
        return bool(self.source.defining(name)) or any(each.alias == name for each in self.source.imports)


class Bundle:
    """The files that a program reaches. `beside` is the folder of the user's own modules, if any."""

    def __init__(self, beside: Path | None, keeps_abouts: bool) -> None:
        self.beside = beside
        self.keeps_abouts = keeps_abouts
        self.units: dict[Path, Unit] = {}
        self.libraries: set[str] = set()  # the top-level modules that are imported and not bundled

    def add(self, path: Path, exported_as: str, text: str | None = None) -> Unit:
        if path not in self.units:
            if path.is_relative_to(ROOT / "cpu_reference") and not self.keeps_abouts:
                text = without_abouts(path.read_text("utf-8"))
            self.units[path] = Unit(path, exported_as, text)
        return self.units[path]

    @property
    def reads_abouts(self) -> bool:
        """Whether the program asks what its parameters' limits are, as a user's own code may."""
        unit = self.unit_of("glports.cpu_reference.parameters")
        return bool(unit and any("describe" in each.defines for each in unit.statements))

    def unit_of(self, module: str) -> Unit | None:
        """None for a library, and for a name that is no module."""
        parts = module.split(".")
        folder, parts = (ROOT, parts[1:]) if parts[0] == "glports" else (self.beside, parts)
        if not folder or not parts:
            return None
        stem = folder.joinpath(*parts)
        path = STAND_INS.get(module) or (stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py"))
        return self.add(path, PREFIX.sub("", module).replace(".", "_")) if path.is_file() else None

    def target_of(self, imported: Imported) -> tuple[Unit, str | None] | None:
        """The file that an import leads to, and the name in it. With no name, it is the whole module."""
        module, name = imported.module, imported.name
        if name and (submodule := self.unit_of(f"{module}.{name}")):
            return submodule, None
        unit = self.unit_of(module)
        if unit and name == "*":
            return unit, name
        # A name that the file only passes on is followed to where it is defined.
        for passed_on in unit.source.imports if unit and name else ():
            if passed_on.alias == name and (origin := self.target_of(passed_on)):
                return origin
        if unit and (unit.has(name) if name else "." not in module or imported.alias != module.split(".")[0]):
            return unit, name
        if unit or module.startswith("glports"):
            raise CannotRun(f"export cannot follow `{imported}`; import each name from where it is defined")
        return None

    def use(self, unit: Unit) -> None:
        if not unit.is_used:
            unit.is_used = True
            for statement in unit.source.statements:
                if statement.has_effects:
                    self.keep(unit, statement)
            for imported in unit.source.imports:
                if imported.name == "*" or imported.module == "__future__":
                    self.need(unit, imported.alias)

    def keep(self, unit: Unit, statement: Statement) -> None:
        if statement not in unit.statements:
            unit.statements.add(statement)
            self.need_all(unit, statement.node)
            for node in statement.imports:
                for imported in imported_by(node):
                    self.follow(imported, None)

    def need_all(self, unit: Unit, node: ast.AST) -> None:
        """Keep all that this code, which stands in that file, refers to."""
        self.use(unit)
        for name, attribute in names_used(node):
            self.need(unit, name, attribute)

    def need(self, unit: Unit, name: str, attribute: str | None = None) -> None:
        for statement in unit.source.defining(name):
            self.keep(unit, statement)
        for imported in unit.source.imports:
            if imported.alias == name:
                unit.imports.add(imported)
                self.follow(imported, attribute)

    def follow(self, imported: Imported, attribute: str | None) -> None:
        if not (target := self.target_of(imported)):
            self.libraries.add(imported.module.partition(".")[0])
            return
        unit, name = target
        self.use(unit)
        if (name or attribute) and name != "*":
            self.need(unit, name or attribute or "", attribute if name else None)
        else:  # the module is passed around or imported whole, so any of it may be wanted
            for statement in unit.source.statements:
                self.keep(unit, statement)
            for passed_on in unit.source.imports:
                self.need(unit, passed_on.alias)

    def redirected(self, imported: Imported, within: Unit) -> Imported | None:
        """An import as it must read in that exported file. None if the name is in main.py itself."""
        if not (target := self.target_of(imported)):
            return imported
        unit, name = target
        if unit.exported_as == "main":
            return None
        package = ".support" if within.exported_as == "main" else "."
        if name is None:
            return replace(imported, module=package, name=unit.exported_as)
        return replace(imported, module=f"{package.rstrip('.')}.{unit.exported_as}", name=name)

    def imports_of(self, units: list[Unit]) -> set[Imported]:
        return {new for unit in units for old in unit.imports if (new := self.redirected(old, unit))}

    @cached_property
    def mentioned(self) -> set[object]:
        """Every attribute and string in the program. Ask only once all of it has been gathered."""
        statements = (statement for unit in self.units.values() for statement in unit.statements)
        nodes = [each for statement in statements for each in ast.walk(statement.node)]
        attributes: set[object] = {each.attr for each in nodes if isinstance(each, ast.Attribute)}
        return attributes | {each.value for each in nodes if isinstance(each, ast.Constant)}

    def unused_methods(self, unit: Unit, node: ast.stmt) -> list[ast.FunctionDef]:
        """The port keeps all of its own. So does a subclass, whose methods its base may call."""
        if unit.exported_as == "main" or not isinstance(node, ast.ClassDef) or node.bases:
            return []
        methods = (each for each in node.body[1:] if isinstance(each, ast.FunctionDef))
        return [each for each in methods if each.name not in self.mentioned and not each.name.startswith("_")]

    def code_of(self, unit: Unit) -> str:
        """What is kept, as it was written, comments included."""
        code = ""
        was_definition = False
        for statement in unit.kept:
            lines = unit.source.lines.copy()
            for node in sorted(statement.imports, key=lambda node: -node.lineno):
                imports = [new for old in imported_by(node) if (new := self.redirected(old, unit))]
                if imports != imported_by(node):
                    text = "\n".join(" " * node.col_offset + line for line in import_lines(imports))
                    covered = slice(node.lineno - 1, node.end_lineno)
                    lines[covered] = [text] + [DROPPED] * (len(lines[covered]) - 1)
            for method in self.unused_methods(unit, statement.node):
                covered = slice(unit.source.first_line_of(method) - 1, method.end_lineno)  # and a blank line
                lines[covered] = [DROPPED] * len(lines[covered])
            is_definition = isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
            after_blank = not lines[statement.first_line - 1].strip()
            if is_definition or was_definition:
                code += "\n\n"
            elif after_blank:
                code += "\n"
            code += "".join(f"{line}\n" for line in lines[statement.first_line : statement.node.end_lineno])
            was_definition = is_definition
        return code.replace(f"{DROPPED}\n", "")

    def data_files(self, unit: Unit) -> Iterator[Path]:
        """The files beside a module that its code names."""
        nodes = (each for statement in unit.kept for each in ast.walk(statement.node))
        strings = {each.value for each in nodes if isinstance(each, ast.Constant)}
        for path in sorted(unit.source.path.parent.iterdir()):
            if path.name in strings and path.is_file():
                yield path


def import_lines(imports: list[Imported]) -> list[str]:
    """A line for each module."""
    lines: dict[str, list[str]] = {}
    for imported in sorted(imports, key=lambda each: (bool(each.name), each.module.lower(), each.name or "")):
        head, keyword, tail = str(imported).partition(" import ")
        joins = keyword and tail != "*"
        lines.setdefault(f"{head} import " if joins else str(imported), []).extend([tail] if joins else [])
    return [head + ", ".join(names) for head, names in lines.items()]
