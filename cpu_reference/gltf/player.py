"""Clips that a program starts whenever it likes, each fading in over whatever was playing.

Like the rest of animation.py, this gives the input to a step, so the check cannot judge it.
tests/parts/test_character.py holds it against three.js and against closed forms.
"""

from typing import NamedTuple

import numpy as np

from glports.cpu_reference.gltf.animation import Locals, duration, locals_at, mixed
from glports.cpu_reference.gltf.rig import Rig

MOST_LAYERS = 8  # when more fades than this overlap, the oldest is cut short


class Layer(NamedTuple):
    """A clip that has been started."""

    rig: Rig  # with that clip as its own
    started: float  # in seconds, like the next
    fade: float
    loop: bool

    def share_at(self, now: float) -> float:
        return min((now - self.started) / self.fade, 1.0) if self.fade else 1.0


class Player:
    """A stack of clips. A fade that is interrupted goes on beneath the next, so the pose never jumps."""

    def __init__(self, at_rest: Rig, phases: np.ndarray) -> None:
        """`phases` are the members' head starts in a clip that loops, each as a share of its length."""
        self.phases = phases
        self.layers = [Layer(at_rest, 0.0, 0.0, True)]

    def is_current(self, wanted: Layer) -> bool:
        """Whether that clip was the last to be started, and in the same way."""
        top = self.layers[-1]
        return top.rig is wanted.rig and top.loop == wanted.loop

    def has_ended(self, now: float) -> bool:
        top = self.layers[-1]
        return not top.loop and now - top.started >= duration(top.rig)

    def layers_at(self, now: float) -> list[Layer]:
        """Those that show. One that has faded in fully hides all beneath it."""
        last_whole = max((n for n, each in enumerate(self.layers) if each.share_at(now) == 1), default=0)
        return self.layers[last_whole:]

    def play(self, layer: Layer) -> None:
        self.layers = [*self.layers_at(layer.started), layer][-MOST_LAYERS:]

    def pose_at(self, now: float) -> Locals:
        """With a row for each member."""
        bottom, *others = self.layers_at(now)
        pose = self.pose_of(bottom, now)
        for layer in others:
            pose = mixed(pose, self.pose_of(layer, now), layer.share_at(now))
        return pose

    def pose_of(self, layer: Layer, now: float) -> Locals:
        head_starts = self.phases * (duration(layer.rig) if layer.loop else 0.0)
        return locals_at(layer.rig, now - layer.started + head_starts, layer.loop)
