"""`Character`: the passes of ports/skinning_compute.py, in another program."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from OpenGL import GL

from glports.cpu_reference.gltf.animation import skinning_matrices, world_matrices
from glports.cpu_reference.gltf.clips import index_among
from glports.cpu_reference.gltf.load import Model, Remix, load
from glports.cpu_reference.gltf.player import Layer, Player
from glports.cpu_reference.gltf.rig import textures_of
from glports.cpu_reference.lighting.light import Light
from glports.cpu_reference.scene import State, require, ticks
from glports.cpu_reference.skinning_compute.inputs import Crowd, Pose
from glports.cpu_reference.skinning_compute.scenes import MOST, Params, scene_of
from glports.ports.skinning_compute import PORT, SKINNED, DisplayPass, SkinPass
from glports.ports.support.driver import integer, require_fit
from glports.tools.parts.arguments import Matrices, duration, seed_of, whole_number
from glports.tools.parts.part import STEP, Part

if TYPE_CHECKING:
    from glports.tools.parts.simulated import SimulatedSkin


class Character(Part):
    """A glTF model that plays its clips, or a crowd of `count`.

    `animations` is another file, whose clips take the place of its own. `hide` names nodes to leave out.
    """

    dtype = SKINNED
    _is_lit = True

    def __init__(
        self,
        path: str | os.PathLike[str] | Model,
        count: int = 1,
        *,
        animations: str | os.PathLike[str] | None = None,
        hide: Sequence[str] = (),
        dual_quaternion: bool = False,
        seed: int = 0,
    ) -> None:
        seed_of(seed)  # no step draws a random number, so a character repeats with any seed
        count = whole_number("count", count, 1, MOST)
        # The benchmark's model is made in code.
        model = path if isinstance(path, Model) else load_model(path, animations, hide)
        self.clips: list[str] = list(model.clips)  # their names
        self.joints: list[str] = list(model.nodes)  # the names of all the file's nodes
        self._model = model
        self._rigs = [{**model.rig, **clip} for clip in model.every_clip]
        self._scene = scene_of(model.rig, Params(dt=STEP, dual_quaternion=bool(dual_quaternion)), count)
        self._crowd = Crowd(self._scene)
        self._player = Player(model.rig, self._crowd.phases)
        self._tick = 0

        with self._making(PORT) as shaders:
            side = max(max(each.pixels.shape[:2]) for each in textures_of(model.rig))
            require_fit("texels a side", side, integer(GL.GL_MAX_TEXTURE_SIZE), "GL_MAX_TEXTURE_SIZE")
            self._skin: SkinPass | SimulatedSkin
            if self._has_compute:
                self._skin = self._own(SkinPass(self._scene, shaders))
                self._display = self._own(DisplayPass(self._scene.fixed, shaders))
            else:
                from glports.tools.parts import simulated  # numba is slow to load

                self._skin = self._own(skin := simulated.SimulatedSkin(self._scene))
                self._display = self._own(simulated.UploadedDisplay(self._scene.fixed, shaders, skin))
        self._advance(0)

    def play(
        self, name: str | int | None, fade: float = 0.0, loop: bool = True, restart: bool = False
    ) -> None:
        """Start a clip, which takes over within `fade` seconds. None is the pose at rest.

        Without `restart`, asking for the current clip changes nothing, so this may be called in every frame.
        """
        self._require_usable()
        rig = self._model.rig if name is None else self._rigs[index_among("clip", name, self._model.clips)]
        layer = Layer(rig, self._tick * STEP, duration("fade", fade), bool(loop))
        if self._player.is_current(layer) and not restart:
            return
        before = self._player.layers
        self._player.play(layer)
        try:
            self._advance(0)
        except BaseException:
            self._player.layers = before
            raise

    @property
    def has_ended(self) -> bool:
        """Whether a clip that does not loop has reached its last pose."""
        self._require_usable()
        return self._player.has_ended(self._tick * STEP)

    def joint(self, name: str | int, member: int = 0) -> np.ndarray:
        """A node's matrix in the model's space, as on paper."""
        self._require_usable()
        node = index_among("joint", name, list(self._model.nodes))
        member = whole_number("member", member, 0, self._crowd.members - 1)
        matrix = world_matrices(self._model.rig, self._locals.trs[member])[node]
        matrix[:3, 3] += self._scene.fixed["member_place"][member]
        # Times an array of float64, a matrix of PyGLM's gives a wrong product and no error.
        return matrix.astype(np.float32)

    def _pose_at(self, tick: int) -> Pose:
        pose = self._player.pose_at(tick * STEP)
        matrices = skinning_matrices(self._model.rig, pose, tick * STEP - self._player.layers[-1].started)
        self._locals = pose
        return self._crowd.placed(matrices, pose.weights, self._scene.params.dual_quaternion)

    def _take_steps(self, count: int) -> None:
        self._skin.take_pose(self._pose_at(self._tick + count))  # no pose depends on the one before it
        self._tick += count

    def _draw(self, matrices: Matrices, light: Light, is_shadow: bool) -> None:
        self._skin.bind_result()
        if is_shadow:
            self._display.cast_shadow(self._skin.pose, [matrices.view], matrices.projection)
            return
        sun = matrices.sun(light)
        self._display.draw(self._skin.pose, [matrices.view], matrices.projection, sun, matrices.in_mirror)

    def _read(self) -> State:
        return self._skin.read() | {"tick": ticks(self._tick)}

    def _buffer(self) -> int:
        return self._skin.skinned


def load_model(
    path: str | os.PathLike[str], animations: str | os.PathLike[str] | None, hide: Sequence[str]
) -> Model:
    require(isinstance(hide, Iterable), f"hide must be a list of the names of nodes, not {hide!r}")
    hidden = [hide] if isinstance(hide, str) else [str(each) for each in hide]
    remix = Remix(None if animations is None else gltf_path("animations", animations), hide=hidden)
    model = load(gltf_path("path", path), remix=remix, every_clip=True)
    for note in model.notes:
        warnings.warn(f"{Path(path).name}: {note}", stacklevel=3)
    return model


def gltf_path(name: str, path: str | os.PathLike[str]) -> Path:
    require(isinstance(path, str | os.PathLike), f"{name} must name a .glb or .gltf file, not {path!r}")
    return Path(path).expanduser()
