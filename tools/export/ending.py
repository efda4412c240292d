"""The last lines of main.py: what was chosen at export, and the functions that another program calls."""

import sys
from collections.abc import Sequence
from pprint import pformat
from typing import NamedTuple

from glports.cpu_reference.files.names import printable
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene
from glports.tools.catalog import Entry

STANDALONE = "glports.tools.export.standalone"
IMPORTS = f"""
from argparse import ArgumentParser
from collections import namedtuple
from typing import Any
import numpy as np
from glports.cpu_reference.camera import Camera
from glports.cpu_reference.scene import Scene, View
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.target import draw_supersampled
from {STANDALONE}.clip_player import ClipPlayer, ClipInput, Clips, parser_with_clip
from {STANDALONE}.offscreen import draw_multisampled, own_framebuffer
from {STANDALONE}.port_input import PortInput
"""
ENDING = '''
PARAMS = {params}(
{values})
VIEW = View({view})
{clips}

def build(params: Any = PARAMS{clip}) -> Any:
    """Call this once a context of OpenGL {gl_version[0]}.{gl_version[1]} or later is current."""
    state, fixed = (dict(np.load(FOLDER / name)) for name in ("state.npz", "fixed.npz"))
{building}


def draw(port: Any, camera: Camera, corner: tuple[int, int] = (0, 0)) -> None:
    """Fill a rectangle of the bound framebuffer. It has the camera's size, and this lower left corner."""
    with own_framebuffer(camera.size, corner):
        {drawing}


if __name__ == "__main__":
    main(
        {starting},
        title={title!r}, gl_version={gl_version}, steps_per_frame={steps_per_frame},{port_input}
    )
'''


class Exported(NamedTuple):
    """What was chosen."""

    entry: Entry
    variant: str
    scene: Scene[Parameters]
    has_input: bool
    is_plain: bool
    clips: Sequence[str] = ()
    clip: int | None = None


def ending(exported: Exported, builder: str) -> str:
    """As a module with its imports. The parameters are written out, for the reader to change."""
    entry, scene = exported.entry, exported.scene
    params, imports = class_of(scene.params, entry)
    made = f"Scene(params, state, fixed, VIEW, {scene.name!r})"
    parts = {
        "clips": "",
        "clip": "",
        "building": f"    return {builder}({made}, ShaderSet())",
        "starting": "ArgumentParser(), lambda flags: build(), lambda port: VIEW, draw",
        "port_input": " port_input=PortInput," * exported.has_input,
    }
    if exported.clips:
        assert entry.reference.models
        fading = ""
        fade = entry.reference.models.cross_fade
        if fade.__name__.isidentifier():  # a technique with no fade has a lambda there
            imports += f"from {fade.__module__} import {fade.__name__}\n"
            fading = f", {fade.__name__}"
        names = pformat(list(exported.clips), width=102, compact=True).replace("\n", "\n" + " " * 8)
        parts = {
            "clips": f"CLIPS = {names}\nCLIP = {exported.clip}  # the default, which VIEW is for\n",
            "clip": ", clip: str | int = CLIP",
            "building": f'    clips = Clips(CLIPS, {made}, FOLDER / "clips.npz")\n'
            f"    return ClipPlayer({builder}, clips, clip{fading})",
            "starting": "parser_with_clip(CLIPS, CLIP), lambda flags: build(clip=flags.clip), "
            "lambda port: port.view, draw",
            "port_input": " port_input=ClipInput,",
        }
    smooth = "draw_supersampled" if entry.spec.has_attachments else "draw_multisampled"
    return (IMPORTS + imports) + ENDING.format(
        params=params,
        values="".join(f"    {name}={value!r},\n" for name, value in scene.params._asdict().items()),
        view=", ".join(f"{name}={plain(value)!r}" for name, value in scene.view._asdict().items()),
        drawing="port.draw(camera)" if exported.is_plain else f"{smooth}(port, camera)",
        title=printable(scene.name),
        gl_version=entry.gl_version(exported.variant),
        steps_per_frame=entry.spec.steps_per_frame,
        **parts,
    )


def class_of(params: Parameters, entry: Entry) -> tuple[str, str]:
    """An expression for the parameters' class, and the import that it needs, if any."""
    kind = type(params)
    module = sys.modules.get(kind.__module__)
    if getattr(module, kind.__name__, None) is not kind:  # a function made it, so no name leads to it
        return f"namedtuple({kind.__name__!r}, {' '.join(params._fields)!r})", ""
    is_in_port = getattr(module, "__file__", None) == str(entry.path)
    return kind.__name__, "" if is_in_port else f"from {kind.__module__} import {kind.__name__}\n"


def plain(value: float | tuple[float, ...]) -> float | tuple[float, ...]:
    """numpy's numbers do not print as Python's do."""
    return tuple(map(float, value)) if isinstance(value, tuple) else float(value)
