"""From the flags that say what to simulate, to a scene that is known to be sound."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from glports.cpu_reference.camera import Orbit, seen_from
from glports.cpu_reference.colliders.inputs import has_colliders
from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.files import statefile
from glports.cpu_reference.files.images import read_image
from glports.cpu_reference.files.names import printable
from glports.cpu_reference.gltf.clips import index_among
from glports.cpu_reference.gltf.document import Textures
from glports.cpu_reference.gltf.load import AS_IT_IS, Model, Remix, load
from glports.cpu_reference.gltf.rig import needs_more_attributes, with_first_uv_only
from glports.cpu_reference.joins.meshes import read_mesh
from glports.cpu_reference.lighting.light import colour_of, sky_from
from glports.cpu_reference.parameters import Parameters, with_values
from glports.cpu_reference.particles.look import arrays_of, look_in
from glports.cpu_reference.scene import Recipe, Scene, State, Vec3, require, require_view
from glports.tools.catalog.entry import Entry
from glports.tools.system.terminal import say_once


@dataclass(frozen=True)
class Choice:
    """What the user has asked to simulate. Whatever is None is left to the scene."""

    scene: str | None = None
    count: int | None = None
    seed: int | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    model: Path | None = None
    clip: str | int | None = None
    load: Path | None = None
    atlas: Path | None = None
    camera: Orbit | None = None
    plain: bool = False  # no ground, shadow or antialiasing
    remix: Remix = AS_IT_IS
    joint: str | None = None  # a node of the model, by name or index
    mesh: Path | None = None
    sun: float | Vec3 | None = None
    sky: float | Vec3 | Path | None = None

    def __post_init__(self) -> None:
        for flag in ("scene", "count", "seed", "model", "clip", "mesh") if self.load else ():
            require(getattr(self, flag) is None, f"--{flag} does not go with --load, which settles it")
        for flag in ("count", "model") if self.mesh else ():
            require(getattr(self, flag) is None, f"--{flag} does not go with --mesh, which settles it")
        of_a_model = {
            "--clip": self.clip,
            "--animations": self.remix.animations,
            "--blend-clip": self.remix.blend_clip,
            "--hide": self.remix.hide or None,
            "--joint": self.joint,
        }
        for flag, value in of_a_model.items():
            require(value is None or self.model is not None, f"{flag} needs --model")

    @cached_property
    def opened(self) -> Model:
        """Once, however many ports use it."""
        assert self.model
        return open_model(self.model, self.clip, True, self.scene, self.remix)

    def recipes(self, entry: Entry) -> Mapping[str, Recipe[Parameters]]:
        """The scenes that are left open, the default first."""
        if self.load:
            return saved_recipe(entry, self.load)
        if self.mesh:
            if not (mesh_recipe := entry.reference.mesh_recipe):
                raise CannotRun(f"{entry.name} takes no --mesh; cloth_xpbd does")
            return {self.mesh.name: entry.additions.recipe(mesh_recipe(*read_mesh(self.mesh, self.scene)))}
        if self.model:
            if not (models := entry.reference.models):
                raise CannotRun(f"{entry.name} takes no --model; the skinning ports do")
            require(
                self.count is None or models.crowds, f"{entry.name} makes no crowd; skinning_compute does"
            )
            for note in models.left_out(self.opened.rig):
                say_once(f"{self.model.name}: {note}")
            return {self.model.name: entry.additions.recipe(models.recipe(self.opened.rig))}
        if self.scene is not None:
            return {self.scene: choose(f"scene of {entry.name}", self.scene, entry.recipes)}
        return entry.recipes

    def first_recipe(self, entry: Entry) -> tuple[str, Recipe[Parameters]]:
        return next(iter(self.recipes(entry).items()))

    def build(
        self, entry: Entry, name: str, recipe: Recipe[Parameters], count: int | None = None
    ) -> Scene[Parameters]:
        """`count` stands in for the recipe's own, unless the user gave one."""
        most = entry.reference.most
        if self.count and self.count > most:
            raise CannotRun(f"--count {self.count:,} is past the limit for {entry.name}, {most:,}")
        plain = dict.fromkeys(entry.reference.extras if self.plain else (), False)
        values = {**plain, **self.values}
        if self.joint is not None:
            require("joint" in recipe.params._fields, f"{entry.name} takes no --joint; cape does")
            values["joint"] = index_among("joint", self.joint, list(self.opened.nodes))
        params = with_values(recipe.params, values)
        scene = replace(recipe.build(params, self.count or count or recipe.count, self.seed or 0), name=name)
        if self.atlas:
            scene = replace(scene, fixed={**scene.fixed, **atlas_for(entry, scene, self.atlas)})
        scene = replace(scene, fixed={**scene.fixed, **self.light_for(entry)})
        if entry.lacks_attributes and needs_more_attributes(scene.fixed):
            if self.model or self.load:
                say_once(
                    f"the PORT of {entry.name} does not set takes_all_maps, so it is given no normal map, "
                    "and no map on a second uv"
                )
            scene = replace(scene, fixed=with_first_uv_only(scene.fixed))
        if self.camera:
            scene = replace(scene, view=seen_from(scene.view, self.camera))
        can_run = entry.can_run(has_colliders(scene.fixed))
        require(
            can_run, f"this scene has colliders, and the PORT of {entry.name} does not set takes_colliders"
        )
        entry.reference.validate(scene)
        return scene

    def light_for(self, entry: Entry) -> State:
        """The arrays that take the place of the scene's own light."""
        for flag in ("sun", "sky"):
            is_in_place = getattr(self, flag) is None or entry.is_in_daylight
            require(is_in_place, f"{entry.name} takes no --{flag}; skinning_compute does")
        sun = {} if self.sun is None else {"sunlight": colour_of("--sun", self.sun)}
        return sun if self.sky is None else sun | {"sky": sky_from(self.sky)}


def atlas_for(entry: Entry, scene: Scene[Parameters], path: Path) -> State:
    """The image takes the place of the scene's own. As a sprite, it is one tile."""
    look = look_in(scene.fixed)
    if look and (look.sprite is not None or "atlas" not in scene.fixed):
        return arrays_of(look._replace(sprite=read_image(path), tiles=(1, 1)))
    require(
        "atlas" in scene.fixed,
        f"{entry.name} takes no --atlas; particles_quads and smoke do, and any effect with a look",
    )
    return {"atlas": read_image(path)}


def open_model(
    path: Path,
    clip: str | int | None,
    first_clip_by_default: bool,
    scene: str | None,
    remix: Remix = AS_IT_IS,
    textures: Textures = "needed",
) -> Model:
    model = load(path, clip, first_clip_by_default, scene, remix, textures)
    if first_clip_by_default and clip is None and len(model.clips) > 1:
        some = ", ".join(model.clips[:8]) + ", ... (see `glports list --model`)" * (len(model.clips) > 8)
        say_once(f"{(remix.animations or path).name}: playing its first clip; --clip takes any of: {some}")
    for note in model.notes:
        say_once(f"{path.name}: {note}")
    return model


def saved_recipe(entry: Entry, path: Path) -> dict[str, Recipe[Parameters]]:
    saved = statefile.load(path)
    require(saved.port == entry.reference_name, f"{path} is a state of {saved.port}, not of {entry.name}")
    usual = entry.recipes.get(saved.scene) or next(iter(entry.recipes.values()))
    try:
        saved = entry.reference.migrated(saved)
        if unknown := [printable(name) for name in saved.parameters if name not in usual.params._fields]:
            raise CannotRun(
                f"it sets {', '.join(unknown)}, which {entry.name} does not have. "
                "If a copy of the port saved it, name that copy's file as the port"
            )
        # A parameter that is newer than the file keeps its default.
        params = with_values(type(usual.params)(), saved.parameters)
        scene = Scene(params, saved.state, saved.fixed, saved.view, saved.scene)
        entry.reference.validate(scene)
        require_view(scene.view)
        require(scene.tick >= 0, "'tick' is negative")
    except CannotRun as error:
        raise CannotRun(f"{path}: {error}") from error
    resumed = replace(usual, build=lambda params, count, seed: replace(scene, params=params), params=params)
    return {saved.scene: resumed}
