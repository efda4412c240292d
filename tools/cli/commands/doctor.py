"""`glports doctor`"""

import platform
from argparse import Namespace
from importlib.metadata import version
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.context import device_count, window
from glports.ports.support.libraries import REMEDY
from glports.tools.catalog import working
from glports.tools.check.doctor import describe
from glports.tools.cli.typed import device_of
from glports.tools.system.contexts import chosen_device, offscreen
from glports.tools.system.terminal import show, show_json

PACKAGES = ("glports", "PyOpenGL", "glfw", "numpy", "numba")


def main(flags: Namespace) -> int:
    found: dict[str, Any] = {
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "packages": {name: version(name) for name in PACKAGES},
        "devices": [device_name(number) for number in range(device_count())],
        "window": window_trouble() or "can be opened",
    }
    try:
        with chosen_device(device_of(flags)) as driver:
            found |= describe(driver)
            found["ports"] = {
                entry.name: {variant: entry.obstacle(variant, driver) for variant in entry.spec.variants}
                for entry in working()
            }
    finally:  # with no context, what is known so far still helps
        (show_json if flags.json else show_found)(found)
    return 0


def device_name(number: int) -> str:
    try:
        with offscreen(number) as driver:
            return str(driver)
    except CannotRun as error:
        return " ".join(str(error).removesuffix(REMEDY).split())


def window_trouble() -> str | None:
    try:
        with window((64, 64), "glports", visible=False):
            return None
    except CannotRun as error:
        return f"cannot be opened: {error}"


def show_found(found: dict[str, Any]) -> None:
    show(found["system"])
    show(", ".join(f"{name} {release}" for name, release in found["packages"].items()))
    show(f"A window {found['window']}")
    show("\nEGL devices, for --device" + ("" if found["devices"] else ": none"))
    for number, name in enumerate(found["devices"]):
        show(f"  {number}  {name}")
    if "renderer" not in found:
        return
    show(
        f"\nIn use: {found['renderer']} ({found['vendor']}), OpenGL {found['release']}, GLSL {found['glsl']}"
    )
    if found["software"]:
        show("  This is a software renderer: right, and slow. If the machine has a GPU, install its driver.")
    if not found["debug_output"]:
        show("  It has no KHR_debug, so the check sees only the errors that glGetError reports.")
    for name, limit in found["limits"].items():
        show(f"  {name:<40}{limit:>15,}")
    show("\nKnown faults" + ("" if found["faults"] else ": none"))
    for fault in found["faults"]:
        show(f"  {fault}")
    show("\nPorts")
    for name, obstacles in found["ports"].items():
        able = [variant for variant, why in obstacles.items() if not why]
        unable = [f"{variant} {why}" for variant, why in obstacles.items() if why]
        runs = [f"runs: {', '.join(able)}"] if able else []
        show(f"  {name:<20}" + "; ".join(runs + unable))
    if any(why for obstacles in found["ports"].values() for why in obstacles.values()):
        show(f"\nFor the rest, use --cpu, or a newer driver. {REMEDY}")
