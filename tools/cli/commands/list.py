"""`glports list`"""

from argparse import Namespace
from typing import Any

from glports.cpu_reference.parameters import describe
from glports.tools.catalog import Entry, working
from glports.tools.catalog.choice import open_model
from glports.tools.system.terminal import show, show_json


def main(flags: Namespace) -> int:
    if flags.model:
        clips = open_model(flags.model, None, False, None).clips
        if flags.json:
            show_json(clips)
        else:
            show("\n".join(f"{index:>3}  {name}" for index, name in enumerate(clips)) or "it has no clips")
        return 0
    listed = [listing(entry) for entry in working()]
    if flags.json:
        show_json(listed)
        return 0
    for port in listed:
        show(f"{port['port']} (OpenGL {port['gl']}): {port['about']}")
        variants = [name + " (default)" * (name == port["default_variant"]) for name in port["variants"]]
        show(f"  variants    {', '.join(variants)}")
        show(f"  shaders     {', '.join(port['shaders'])}")
        show("  scenes")
        for name, about in port["about_scenes"].items():
            show(f"    {name:<20}{about}")
        show(f"  parameters, as the scene {port['scenes'][0]} sets them")
        for name, parameter in port["parameters"].items():
            setting = f"{name}={typed(parameter['value'])}"
            show(
                f"    {setting:<35} {parameter['meaning']}"
                + f": {', '.join(parameter['names'])}" * bool(parameter["names"])
            )
        show()
    return 0


def listing(entry: Entry) -> dict[str, Any]:
    params = next(iter(entry.recipes.values())).params
    return {
        "port": entry.name,
        "about": (entry.module.__doc__ or "").partition("\n")[0],
        "gl": "{}.{}".format(*entry.spec.gl_version),
        "variants": [*entry.spec.variants],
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
