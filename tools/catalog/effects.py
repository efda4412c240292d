"""`--effect FILE.py`: a user's own `@effect` functions, as scenes of the particle ports and of `sparks`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.parameters import with_values
from glports.cpu_reference.particles.effects import Effect
from glports.cpu_reference.particles.scenes import EFFECTS, MOST, SCENES, Choreography, Params
from glports.cpu_reference.particles_gpu.scenes import on_gpu
from glports.cpu_reference.particles_quads.scenes import with_quads
from glports.cpu_reference.scene import Recipe, View, require, require_view
from glports.cpu_reference.smoke import scenes as smoke
from glports.cpu_reference.sparks import scenes as sparks
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.entry import Entry
from glports.tools.catalog.loading import run_file
from glports.tools.system.blame import in_one_line, place_in_port

# By reference: how the effect of a given name becomes one of its scenes.
RECIPE_OF: dict[str, Callable[[str], Recipe[Any]]] = {
    "particles": lambda name: SCENES[name],
    "particles_gpu": lambda name: on_gpu(SCENES[name]),
    "particles_quads": lambda name: with_quads(name, SCENES[name].count),
    "smoke": smoke.with_effect,
    "sparks": sparks.with_effect,
}


def takes_effects(entry: Entry) -> bool:
    return entry.reference_name in RECIPE_OF


class EffectFile:
    """While it is open, its effects are the scenes of these ports, followed by their own if `keeps_stock`."""

    def __init__(self, path: Path, entries: list[Entry], keeps_stock: bool) -> None:
        self.path = path
        self.keeps_stock = keeps_stock
        self.references = {entry: entry.reference for entry in entries}
        self.stock = dict(EFFECTS), dict(SCENES)

    def load(self) -> None:
        """Run the file as it is now. If anything is wrong with it, the effects stay as they were."""
        last_good = dict(EFFECTS), dict(SCENES)
        register(*self.stock)
        try:
            names = self.run()
        except BaseException:
            register(*last_good)
            raise
        for entry, reference in self.references.items():
            own = {name: RECIPE_OF[entry.reference_name](name) for name in names}
            stock = reference.scenes if self.keeps_stock else {}
            entry.reference = replace(
                reference, scenes=own | {name: each for name, each in stock.items() if name not in own}
            )

    def run(self) -> list[str]:
        """Returns the names of its effects, each of which has been tried once."""
        require(self.path.is_file(), f"there is no file {self.path}")
        with self.blamed():
            run_file(self.path)
        stock, _ = self.stock
        names = [name for name, function in EFFECTS.items() if function is not stock.get(name)]
        require(names, f"{self.path} defines no effect; put @effect(), with its brackets, on a function")
        for name in names:
            # A saved state holds only the name, and would go on as the other effect without a word.
            require(name not in stock, f"{self.path}: a stock effect is named {name}; rename yours")
            EFFECTS[name] = self.guarded(name, EFFECTS[name])
            with self.blamed(name):
                recipe = SCENES[name] = sound_recipe(SCENES[name])
            EFFECTS[name](recipe.params, recipe.params.dt, recipe.count)
            with self.blamed(name):
                view = recipe.build(recipe.params, recipe.count, 0).view
                require(isinstance(view, View), "view must be a View")
                require_view(view)
        return names

    def guarded(self, name: str, function: Choreography) -> Choreography:
        """An effect may go wrong at any moment of its clock, so each result is looked over."""
        from glports.cpu_reference.particles.soundness import require_sound  # it loads the simulator

        def at_moment(params: Params, t: float, count: int) -> Effect:
            with self.blamed(name):
                effect = function(params, t, count)
                require_sound(effect)
            return effect

        return at_moment

    @contextmanager
    def blamed(self, name: str = "") -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            whole = f"{self.path}: {name}: " if name else f"{self.path}: "
            place = place_in_port(error, only=str(self.path)) or whole
            what = str(error) if isinstance(error, CannotRun) else in_one_line(error)
            raise CannotRun(place + what) from error

    def close(self) -> None:
        register(*self.stock)
        for entry, reference in self.references.items():
            entry.reference = reference


def sound_recipe(recipe: Recipe[Params]) -> Recipe[Params]:
    """The arguments of `@effect(...)`."""
    require(isinstance(recipe.params, Params), "the first argument of @effect must be a Params")
    for name in ("count", "check_steps", "show_steps"):
        number = vars(recipe)[name]
        require(isinstance(number, int) and number > 0, f"{name} must be a whole number, 1 or more")
    require(recipe.count <= MOST, f"count is past the limit of {MOST:,}")
    # This also makes a float of `gravity=-9`, which would else be taken for a whole-number parameter.
    return replace(recipe, params=with_values(Params(), recipe.params._asdict()))


def register(effects: dict[str, Choreography], scenes: dict[str, Recipe[Params]]) -> None:
    """In place, since other modules hold these two tables."""
    EFFECTS.clear()
    EFFECTS.update(effects)
    SCENES.clear()
    SCENES.update(scenes)


@contextmanager
def effect_file(path: Path | None, entries: list[Entry], choice: Choice) -> Iterator[EffectFile | None]:
    if path is None:
        yield None
        return
    for entry in entries:
        require(takes_effects(entry), f"{entry.name} takes no --effect; the particle ports do")
    with closing(EffectFile(path, entries, keeps_stock=bool(choice.scene or choice.load))) as file:
        file.load()
        yield file
