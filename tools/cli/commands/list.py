"""`glports list`"""

from argparse import Namespace
from typing import Any

from glports.cpu_reference.files.names import printable
from glports.cpu_reference.gltf.clips import clip_names
from glports.cpu_reference.gltf.document import Document
from glports.cpu_reference.gltf.load import Remix, tree_of
from glports.cpu_reference.parameters import describe
from glports.cpu_reference.scene import require
from glports.tools.catalog import Entry, find, working
from glports.tools.catalog.choice import open_model
from glports.tools.system.terminal import show, show_json

DEEPEST = 30  # levels of nodes that are indented


def list_model(flags: Namespace) -> None:
    document = Document(flags.model)
    with document.at(""):
        clips = clip_names(document)
        nodes = tree_of(document)
    if document.all("meshes") or flags.animations:  # a file of clips alone has no more to be wrong with it
        clips = open_model(flags.model, None, False, None, Remix(flags.animations), "unused").clips
    if flags.json:
        show_json([node._asdict() for node in nodes] if flags.nodes else clips)
        return
    lines = [f"{index:>3}  {printable(name)}" for index, name in enumerate(clips)] or ["it has no clips"]
    lines = [] if flags.nodes else [*lines, "", "nodes, which --hide takes by name or by number:"]
    for node in nodes:
        name = "  " * min(node.depth, DEEPEST) + printable(node.name)
        lines.append(f"  nodes[{node.number}]".ljust(14) + name + ("  (mesh)" if node.has_mesh else ""))
    show("\n".join(lines))


def main(flags: Namespace) -> int:
    require(flags.model or not (flags.animations or flags.nodes), "--animations and --nodes need --model")
    if flags.model:
        require(not flags.ports, "--model lists a file's clips and nodes, and takes no port")
        list_model(flags)
        return 0
    listed = [listing(entry) for entry in [*map(find, dict.fromkeys(flags.ports))] or working()]
    if flags.json:
        show_json(listed)
        return 0
    for port in listed:
        show(f"{port['port']} (OpenGL {port['gl']}): {port['about']}")
        variants = []
        for name, gl in port["gl_of_variants"].items():
            default = " (default)" if name == port["default_variant"] else ""
            version = f" (OpenGL {gl})" if gl != port["gl"] else ""
            variants.append(name + default + version)
        show(f"  variants    {', '.join(variants)}")
        show(f"  shaders     {', '.join(port['shaders'])}")
        show("  scenes")
        for name, about in port["about_scenes"].items():
            show(f"    {name:<20}{about}")
        show(f"  parameters, as the scene {port['scenes'][0]} sets them")
        for name, parameter in port["parameters"].items():
            setting = f"{name}={typed(parameter['value'])}"
            choices = f": {', '.join(parameter['names'])}" if parameter["names"] else ""
            show(f"    {setting:<35} {parameter['meaning']}{choices}")
        show()
    return 0


def listing(entry: Entry) -> dict[str, Any]:
    params = next(iter(entry.recipes.values())).params
    return {
        "port": entry.name,
        "about": (entry.module.__doc__ or "").partition("\n")[0],
        "gl": "{}.{}".format(*entry.spec.gl_version),
        "variants": [*entry.spec.variants],
        "gl_of_variants": {name: "{}.{}".format(*entry.gl_version(name)) for name in entry.spec.variants},
        "default_variant": entry.spec.default_variant,
        "scenes": [*entry.recipes],
        "about_scenes": {name: recipe.about for name, recipe in entry.recipes.items()},
        "parameters": {
            name: {"value": getattr(params, name), **vars(about)} for name, about in describe(params).items()
        },
        "shaders": entry.slots,
    }


def typed(value: Any) -> str:
    """As `--set` takes it."""
    if isinstance(value, tuple):
        return ",".join(map(typed, value))
    return str(value).lower() if isinstance(value, bool) else f"{value:.6g}"
