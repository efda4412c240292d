"""The Python files of an exported program, and its requirements."""

import ast
import re
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from glports.cpu_reference.errors import CannotRun
from glports.tools.catalog import Entry
from glports.tools.catalog.loading import PORTS
from glports.tools.export.bundle import STANDALONE, Bundle, Unit, import_lines
from glports.tools.export.ending import Exported, ending
from glports.tools.export.sources import Imported, Source, names_used

NOTE = """
This is a stand-alone program: `pip install -r requirements.txt`, and then `python main.py`.
Another program can import it, and call `build`, `step` and `draw`.
It was exported from the glports port {name}, with only the variant `{variant}`.
"""


def program_files(exported: Exported, effect: Path | None, keeps_abouts: bool = False) -> dict[str, bytes]:
    """By their paths in the exported folder."""
    entry = exported.entry
    bundle = Bundle((effect and effect.parent) if entry.is_stock else entry.path.parent, keeps_abouts)
    head = bundle.add(STANDALONE / "head.py", "main")
    port = bundle.add(entry.path, "main")
    loop = bundle.add(PORTS / "support" / "loop.py", "main")
    foot = bundle.add(STANDALONE / "main.py", "main")
    builder = builder_of(port.source, exported.variant)
    end = bundle.add(STANDALONE / "ending.py", "main", ending(exported, builder))

    bundle.use(head)
    bundle.need_all(port, ast.parse(builder))
    bundle.need_all(foot, ast.parse("main"))
    for statement in end.source.statements:
        bundle.keep(end, statement)
    for name, attribute in names_used(end.source.defining("PARAMS")[0].node):
        if not end.has(name):  # the class of the parameters may be the port's own
            bundle.need(port, name, attribute)
    imports = bundle.imports_of([head, port, loop, foot, end])
    if effect:  # importing it is what makes its effects known
        bundle.use(bundle.add(effect, "my_effects"))
        imports.add(Imported(".support", "my_effects", "my_effects"))
    if bundle.reads_abouts and not keeps_abouts:
        return program_files(exported, effect, keeps_abouts=True)
    require_no_clash(entry, bundle, port, [head, loop, foot, end])

    note = NOTE.format(name=entry.path.name, variant=exported.variant)
    docstring = (port.source.docstring or "").rstrip().replace("\\", "\\\\").replace('"""', "'''")
    own = {each for each in imports if each.module.startswith(".")}
    main = f'"""{docstring}\n{note}"""\n\n' + import_blocks(imports - own)
    main += bundle.code_of(head) + "\n" + import_blocks(own) + bundle.code_of(port)
    main += "\n\n# The window and the loop\n" + bundle.code_of(loop).lstrip() + bundle.code_of(foot)
    main += "\n" + bundle.code_of(end)

    files = {"main.py": main.encode(), "__init__.py": b"", "support/__init__.py": b""}
    for unit in bundle.units.values():
        if unit.exported_as != "main" and unit.is_used:
            text = (import_blocks(bundle.imports_of([unit])) + bundle.code_of(unit)).lstrip()
            files[f"support/{unit.exported_as}.py"] = text.encode()
        folder = "" if unit.exported_as == "main" else "support/"
        if unit is not end:  # its strings are a user's names, and not those of files
            files |= {folder + path.name: path.read_bytes() for path in bundle.data_files(unit)}
    return files | {"requirements.txt": requirements(bundle.libraries).encode()}


def builder_of(source: Source, variant: str) -> str:
    """The expression that builds the variant. Taken out of PORT, it leaves the other variants behind."""
    for statement in source.defining("PORT"):
        for table in (each for each in ast.walk(statement.node) if isinstance(each, ast.Dict)):
            for key, call in zip(table.keys, table.values, strict=True):
                is_wanted = isinstance(key, ast.Constant) and key.value == variant
                if (
                    is_wanted
                    and isinstance(call, ast.Call)
                    and ast.unparse(call.func) == "Variant"
                    and call.args
                ):
                    builder = ast.unparse(call.args[0])
                    return builder if isinstance(call.args[0], ast.Name | ast.Call) else f"({builder})"
    return f"PORT.variants[{variant!r}].build"


def require_no_clash(entry: Entry, bundle: Bundle, port: Unit, added: list[Unit]) -> None:
    """The port and the loop share one file, and so one set of names."""

    def meanings(units: list[Unit]) -> dict[str, object]:
        imported: dict[str, object] = {each.alias: each for each in bundle.imports_of(units)}
        return imported | {name: each for unit in units for each in unit.kept for name in each.defines}

    ours = meanings(added)
    clashing = [name for name, meaning in meanings([port]).items() if ours.get(name, meaning) != meaning]
    if clashing:
        raise CannotRun(f"{entry.path} defines {', '.join(clashing)}, and so does main.py; rename yours")


def import_blocks(imports: set[Imported]) -> str:
    """The standard library's, then other libraries', then the program's own."""
    blocks: dict[str, list[Imported]] = {"__future__": [], "standard": [], "other": [], "": []}
    for imported in imports:
        top = imported.module.partition(".")[0]  # which is empty for a relative import
        block = top if top in blocks else "standard" if top in sys.stdlib_module_names else "other"
        blocks[block].append(imported)
    return "\n\n".join("\n".join(import_lines(block)) for block in blocks.values() if block) + "\n"


def requirements(libraries: set[str]) -> str:
    """With the versions that glports itself asks for. A library may have a line for each kind of machine."""
    distributions = packages_distributions()
    names = {distributions.get(module, [module])[0] for module in libraries - sys.stdlib_module_names}
    ours = [line for line in requires("glports") or () if "extra ==" not in line]
    lines = []
    for name in names:
        lines += [line for line in ours if re.split(r"[^\w-]", line)[0].lower() == name.lower()] or [name]
    return "".join(f"{line}\n" for line in sorted(lines))
