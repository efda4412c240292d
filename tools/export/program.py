"""The Python files of an exported program, and its requirements."""

import ast
import re
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene
from glports.tools.catalog import Entry
from glports.tools.catalog.loading import PORTS
from glports.tools.export.bundle import STANDALONE, Bundle, Unit, import_lines
from glports.tools.export.sources import Imported, Source

NOTE = """
This is a stand-alone program: `pip install -r requirements.txt`, and then `python main.py`.
It was exported from the glports port {name}, with only the variant `{variant}`.
"""


def program_files(
    entry: Entry, variant: str, scene: Scene[Parameters], has_input: bool, is_plain: bool, effect: Path | None
) -> dict[str, bytes]:
    """By their paths in the exported folder."""
    bundle = Bundle((effect and effect.parent) if entry.is_stock else entry.path.parent)
    port = bundle.add(entry.path, "main")
    loop = bundle.add(PORTS / "support" / "loop.py", "main")
    foot = bundle.add(STANDALONE / "main.py", "main")

    builder = builder_of(port.source, variant)
    bundle.need_all(port, ast.parse(builder))
    bundle.need_all(foot, ast.parse("main, load_arrays"))
    named_last = [(kind.__module__, kind.__name__) for kind in (type(scene.params), type(scene.view))]
    settings = [f"gl_version={entry.gl_version(variant)}", f"steps_per_frame={entry.spec.steps_per_frame}"]
    drawing = "glports.tools.export.standalone.offscreen"
    if is_plain:
        samples, draw = 0, (drawing, "draw_plain")
    elif entry.spec.has_attachments:
        samples, draw = 0, ("glports.ports.support.target", "draw_supersampled")
    else:
        samples, draw = 4, (drawing, "draw_every_sample")
    named_last.append(draw)
    settings += [f"samples={samples}", f"draw={draw[1]}"]
    if has_input:
        named_last.append(("glports.tools.export.standalone.port_input", "PortInput"))
        settings.append("port_input=PortInput")
    for module, name in named_last:
        imported = Imported(module, name, name)
        bundle.follow(imported, None)
        foot.imports.add(imported)
    imports = bundle.imports_of([port, loop, foot])
    if effect:  # importing it is what makes its effects known
        bundle.use(bundle.add(effect, "my_effects"))
        imports.add(Imported("support", "my_effects", "my_effects"))
    require_no_clash(entry, bundle, port, [loop, foot])

    note = NOTE.format(name=entry.path.name, variant=variant)
    docstring = (port.source.docstring or "").rstrip().replace("\\", "\\\\").replace('"""', "'''")
    main = f'"""{docstring}\n{note}"""\n\n' + import_blocks(imports)
    main += bundle.code_of(port)
    main += "\n\n# The window and the loop\n" + bundle.code_of(loop) + bundle.code_of(foot)
    main += last_lines(builder, scene, settings)

    files = {"main.py": main.encode(), "support/__init__.py": b'"""What main.py uses of glports."""\n'}
    for unit in bundle.units.values():
        if unit.exported_as != "main" and unit.is_used:
            text = (import_blocks(bundle.imports_of([unit])) + bundle.code_of(unit)).lstrip()
            files[f"support/{unit.exported_as}.py"] = text.encode()
        folder = "" if unit.exported_as == "main" else "support/"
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
                    return ast.unparse(call.args[0])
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
    blocks: dict[str, list[Imported]] = {"__future__": [], "standard": [], "other": [], "support": []}
    for imported in imports:
        top = imported.module.partition(".")[0]
        block = top if top in blocks else "standard" if top in sys.stdlib_module_names else "other"
        blocks[block].append(imported)
    return "\n\n".join("\n".join(import_lines(block)) for block in blocks.values() if block) + "\n"


def last_lines(builder: str, scene: Scene[Parameters], settings: list[str]) -> str:
    """The scene's parameters are written out, for the reader to change."""
    values = "".join(f"        {name}={value!r},\n" for name, value in scene.params._asdict().items())
    view = ", ".join(f"{name}={plain(value)!r}" for name, value in scene.view._asdict().items())
    return f"""

if __name__ == "__main__":
    params = {type(scene.params).__name__}(
{values}    )
    view = View({view})
    scene = Scene(params, load_arrays("state.npz"), load_arrays("fixed.npz"), view, {scene.name!r})
    main({builder}, scene, {", ".join(settings)})
"""


def plain(value: float | tuple[float, ...]) -> float | tuple[float, ...]:
    """numpy's numbers do not print as Python's do."""
    return tuple(map(float, value)) if isinstance(value, tuple) else float(value)


def requirements(libraries: set[str]) -> str:
    """With the versions that glports itself asks for. A library may have a line for each kind of machine."""
    distributions = packages_distributions()
    names = {distributions.get(module, [module])[0] for module in libraries - sys.stdlib_module_names}
    ours = [line for line in requires("glports") or () if "extra ==" not in line]
    lines = []
    for name in names:
        lines += [line for line in ours if re.split(r"[^\w-]", line)[0].lower() == name.lower()] or [name]
    return "".join(f"{line}\n" for line in sorted(lines))
