"""A port that plays any clip of its model, with a flag and a key to choose one."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic

import glfw
import numpy as np

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.names import printable
from glports.cpu_reference.gltf.clips import index_among
from glports.cpu_reference.scene import Scene, State, View, whole_step
from glports.ports.support.protocol import P, Port, Refreshes, controls_of
from glports.ports.support.shaders import ShaderSet
from glports.tools.export.standalone.port_input import PortInput


class Clips(Generic[P]):
    """The scene of each clip. `first` is that of the clip named at export.

    For clip N, the file holds "N/view", and each array that differs from those of `first`,
    as "N/state/NAME" or "N/fixed/NAME".
    """

    def __init__(self, names: list[str], first: Scene[P], path: Path) -> None:
        self.names = names
        self.first = first
        self.path = path
        with np.load(path) as file:
            self.exported = sorted({int(key.partition("/")[0]) for key in file})

    def scene(self, index: int, params: P) -> Scene[P]:
        if index not in self.exported:
            raise CannotRun(f"the clip {self.names[index]!r} could not be exported, so it cannot be played")
        with np.load(self.path) as file:
            state, fixed = (
                {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}
                for prefix in (f"{index}/state/", f"{index}/fixed/")
            )
            view = file[f"{index}/view"].tolist()  # which is empty if it is that of `first`
        return Scene(
            params,
            {name: each.copy() for name, each in self.first.state.items()} | state,  # a port may change these
            {**self.first.fixed, **fixed},
            View(tuple(view[:3]), tuple(view[3:6]), *view[6:]) if view else self.first.view,
            self.first.name,
        )


class ClipPlayer(Generic[P]):
    """It is used as a port is. A change of clip builds a new port, so do not hold on to `port`."""

    def __init__(
        self,
        build: Callable[[Scene[P], ShaderSet], Port[P]],
        clips: Clips[P],
        clip: str | int,
        cross_fade: Callable[[Scene[P], Scene[P]], Scene[P]] | None = None,
    ) -> None:
        self.build = build
        self.clips = clips
        self.cross_fade = cross_fade
        self.clip = index_among("clip", clip, clips.names)
        self.scene = clips.scene(self.clip, clips.first.params)
        self.port = build(self.scene, ShaderSet())

    def play(self, clip: str | int, cut: bool = False) -> None:
        """Start a clip, by name or index. With `cut`, there is no fade. If it fails, the old one goes on."""
        index = index_among("clip", clip, self.clips.names)
        scene = self.clips.scene(index, self.params)
        if not cut and self.cross_fade:
            scene = self.cross_fade(replace(self.scene, params=self.params, state=self.read()), scene)
        port = self.build(scene, ShaderSet())
        self.port.close()
        self.port, self.scene, self.clip = port, scene, index
        if isinstance(port, Refreshes):  # or a draw before the next step would show the bind pose
            port.refresh()

    @property
    def view(self) -> View:
        """One that holds the whole of the clip."""
        return self.scene.view

    @property
    def params(self) -> P:
        return self.port.params

    @params.setter
    def params(self, params: P) -> None:
        self.port.params = params

    @property
    def controls(self) -> object:
        return controls_of(self.port)

    def step(self) -> None:
        whole_step(self.port)

    def draw(self, camera: Camera) -> None:
        self.port.draw(camera)

    def read(self) -> State:
        return self.port.read()

    def close(self) -> None:
        self.port.close()


class ClipInput(PortInput):
    """The key k goes on to the next clip, and the window's title names it."""

    def __init__(self, window: Any, player: ClipPlayer[Any]) -> None:
        super().__init__(window, player)
        self.player = player
        self.show_clip()

    def on_key(self, key: str) -> bool:
        if super().on_key(key):
            return True
        if key == "k":
            exported = self.player.clips.exported
            self.player.play(exported[(exported.index(self.player.clip) + 1) % len(exported)])
            self.show_clip()
        return key == "k"

    def show_clip(self) -> None:
        name = self.player.clips.names[self.player.clip]
        glfw.set_window_title(self.window, printable(f"{self.player.scene.name} | {name}"))


def parser_with_clip(names: list[str], default: str | int) -> ArgumentParser:
    def clip(text: str) -> int:
        try:
            return index_among("clip", text, names)
        except CannotRun as error:
            raise ArgumentTypeError(str(error)) from error

    parser = ArgumentParser()
    about = "the clip to play; in the window, k goes on to the next"
    parser.add_argument("--clip", type=clip, default=default, metavar="NAME|INDEX", help=about)
    return parser
