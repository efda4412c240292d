"""The port that is running, and all that can be done to it. Nothing here knows of keys or of a window.

Every change builds the new port first, and closes the old one only if that worked.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.parameters import Parameters, describe, with_values
from glports.cpu_reference.particles.look import arrays_of, look_in
from glports.cpu_reference.scene import Scene, whole_step
from glports.ports.support.driver import Driver
from glports.ports.support.protocol import Port, Refreshes
from glports.ports.support.shaders import ShaderSet
from glports.tools.catalog import Entry
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.effects import EffectFile
from glports.tools.catalog.overrides import require_loaded
from glports.tools.check.cases import Case, Checked
from glports.tools.check.lockstep import difference
from glports.tools.run.headless import software_count
from glports.tools.sanitizer import deleted_on_failure


def after(current: Any, among: Iterable[Any], by: int = 1) -> Any:
    listed = list(among)
    return listed[(listed.index(current) + by) % len(listed)]


def stamps(paths: Iterable[Path]) -> dict[Path, object]:
    """Many editors save by replacing the file, so for a moment it may not be there."""
    found: dict[Path, object] = {}
    for path in paths:
        try:
            found[path] = path.stat().st_mtime_ns, path.stat().st_size
        except OSError:
            found[path] = None
    return found


class Session:
    """A running port, with the scene and the variant that it has now."""

    port: Port[Parameters]

    def __init__(
        self,
        entry: Entry,
        choice: Choice,
        variant: str,
        overrides: Mapping[str, Path],
        driver: Driver,
        effects: EffectFile | None = None,
    ) -> None:
        self.entry = entry
        self.choice = choice
        self.variant = variant
        self.overrides = overrides
        self.driver = driver
        self.effects = effects
        self.effects_stamp = stamps([effects.path] if effects else [])
        self.failed: Case | None = None  # the case of the last check, for as long as it is not mended
        self.recipes = choice.recipes(entry)
        self.scene = self.made(next(iter(self.recipes)))
        self.start = self.scene  # where `restart` goes back to
        self.steps = 0
        if not (choice.model or choice.mesh or choice.load):
            self.recipes = entry.recipes
        self.watched: dict[Path, object] = {}
        self.port, shaders = self.built(variant, self.scene)
        require_loaded(overrides, shaders.loaded)
        self.accepted = self.port.params

    def made(self, name: str) -> Scene[Parameters]:
        self.fewer = software_count(self.entry, self.choice, self.recipes[name], self.driver)
        return self.choice.build(self.entry, name, self.recipes[name], self.fewer)

    def built(self, variant: str, scene: Scene[Parameters]) -> tuple[Port[Parameters], ShaderSet]:
        self.entry.require(variant, self.driver)
        shaders = self.entry.shader_set(self.overrides)
        try:
            with deleted_on_failure():
                return self.entry.variant(variant).build(scene, shaders), shaders
        finally:  # a file that only the failed build includes is watched too
            self.watched |= stamps(
                path for path in map(shaders.path, shaders.loaded) if path not in self.watched
            )

    def become(self, variant: str, scene: Scene[Parameters]) -> None:
        port, _ = self.built(variant, scene)
        self.port.close()
        self.port = port
        self.variant = variant
        self.accepted = port.params

    @property
    def now(self) -> Scene[Parameters]:
        return replace(self.scene, params=self.port.params, state=self.port.read())

    def step(self) -> None:
        whole_step(self.port)
        self.steps += 1

    def restart(self, scene: Scene[Parameters] | None = None) -> None:
        scene = scene or replace(self.start, params=self.port.params)
        self.become(self.variant, scene)
        self.start = self.scene = scene
        self.steps = 0
        self.refresh()

    @property
    def variants(self) -> list[str]:
        return [each for each in self.entry.spec.variants if not self.entry.obstacle(each, self.driver)]

    def use_variant(self, variant: str) -> None:
        self.become(variant, self.now)

    def use_scene(self, name: str) -> None:
        self.restart(self.made(name))

    @property
    def clips(self) -> list[str]:
        return self.choice.opened.clips if self.choice.model else []

    def use_clip(self, index: int, fades: bool = True) -> None:
        choice = replace(self.choice, clip=index)
        name, recipe = choice.first_recipe(self.entry)
        scene = replace(choice.build(self.entry, name, recipe), params=self.port.params)
        self.restart(self.entry.cross_faded(self.now, scene) if fades else scene)
        self.start = replace(scene, view=self.scene.view)  # starting again does not repeat the fade
        self.choice = choice

    def reload(self) -> bool:
        """If a shader's file has changed, go on from the same state with the new text."""
        if (found := stamps(self.watched)) == self.watched:
            return False
        self.watched = found
        self.become(self.variant, self.now)
        return True

    def reload_effects(self) -> bool:
        """If the file of effects has changed, go on from the same state with the new code."""
        if not self.effects or (found := stamps(self.effects_stamp)) == self.effects_stamp:
            return False
        self.effects_stamp = found
        name = self.scene.name
        before = self.entry.recipes.get(name)
        self.effects.load()
        if not before:  # the scene is a model's, and finds its effect by name in every step
            self.take_new_look(name)
            return True
        if not self.choice.load:
            self.recipes = self.entry.recipes
        if not (now := self.entry.recipes.get(name)):  # it has been renamed or removed
            self.recipes = self.entry.recipes
            self.failed = None
            self.use_scene(next(iter(self.recipes)))
            return True
        if now.count != before.count and not (self.choice.count or self.choice.load):
            self.restart(replace(self.made(name), params=self.port.params))
        self.take_new_look(name)
        # What was edited in @effect(Params(...)) takes effect. What was changed in the window stays.
        for parameter, value in now.params._asdict().items():
            if value != before.params._asdict()[parameter]:
                self.set(parameter, value)
        return True

    def take_new_look(self, name: str) -> None:
        """A blend or a sprite is set when a pool is made, so a new one starts the scene anew."""
        if not self.choice.load:
            scene = replace(self.made(name), params=self.port.params)
            new, old = (
                arrays_of(look) if (look := look_in(each.fixed)) else {} for each in (scene, self.scene)
            )
            if difference(old, new):
                self.restart(scene)

    def set(self, name: str, value: Any) -> None:
        self.vetted(lambda: setattr(self.port, "params", with_values(self.port.params, {name: value})))

    def nudge(self, name: str, direction: int, wraps: bool = False) -> None:
        value = self.port.params._asdict()[name]
        about = describe(self.port.params)[name]
        if isinstance(value, bool):
            self.set(name, not value)
        elif isinstance(value, int):
            try:
                self.set(name, value + direction)
            except CannotRun:  # it is past its last value, which may depend on the scene
                if not wraps:
                    raise
                self.set(name, about.least)
        else:
            self.set(
                name, min(max(value + direction * max(0.1 * abs(value), 0.001), about.least), about.greatest)
            )

    def vetted(self, act: Callable[[], Any]) -> Any:
        """Do something that may change the parameters. If they are then unsound, change them back."""
        result = act()
        if (params := self.port.params) is not self.accepted:
            self.port.params = self.accepted
            self.entry.reference.validate(replace(self.scene, params=with_values(params, params._asdict())))
            self.port.params = self.accepted = params
            self.refresh()
        return result

    def refresh(self) -> None:
        if isinstance(self.port, Refreshes):
            self.port.refresh()

    def check(self, case: Case | None = None) -> Checked:
        """The ordinary check, with the files as they are now. By default it is of one step from here."""
        from glports.tools.check.portcheck import check_port  # it loads numba, which is slow

        case = case or Case(self.entry, self.variant, self.now, 1)
        checked = check_port(case, self.overrides)
        if not checked.result.ok:
            self.failed = case
        elif case is self.failed or not checked.undrawn:  # one that looked at less mends nothing
            self.failed = None
        return checked
