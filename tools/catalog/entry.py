"""A port's file, with the reference that judges it."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from glports.cpu_reference.contract import Reference, Twin
from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Recipe, Scene, require
from glports.ports.support.glsl import STOCK, SUFFIXES
from glports.tools.catalog.additions import Additions, additions_of
from glports.tools.catalog.loading import (
    PORTS,
    is_stock,
    load_port,
    load_reference,
    sound,
    spec_in,
)
from glports.tools.system.blame import PORT_FILES, BrokenPort
from glports.tools.system.terminal import say

if TYPE_CHECKING:  # these load OpenGL
    from glports.ports.support.driver import Driver
    from glports.ports.support.shaders import ShaderSet
    from glports.ports.support.spec import PortSpec, Variant


class Entry:
    """Each piece is loaded when it is first asked for, so `--cpu` needs no OpenGL for a stock port."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.name = self.path.stem
        self.is_stock = is_stock(self.path)

    @classmethod
    def of_script(cls, module: ModuleType, spec: "PortSpec[Parameters]") -> "Entry":
        """For a file that Python is already running."""
        entry = cls(Path(str(module.__file__)))
        PORT_FILES.add(str(module.__file__))
        entry.module = module
        entry.spec = sound(spec, entry.path)
        return entry

    @cached_property
    def module(self) -> ModuleType:
        return load_port(self.path)

    @cached_property
    def spec(self) -> "PortSpec[Parameters]":
        return sound(spec_in(self.module), self.path)

    @property
    def as_typed(self) -> str:
        """How a command names it."""
        return self.name if self.path.parent == PORTS else str(self.path)

    @property
    def reference_name(self) -> str:
        """A saved state bears this name, so a copy of a port and its original can open each other's."""
        return self.name if self.is_stock else self.spec.reference

    @cached_property
    def reference(self) -> Reference[Parameters]:
        return load_reference(self.reference_name)

    @cached_property
    def twin(self) -> Twin[Parameters]:
        return self.additions.twin(self.reference.twin(), self.reference_name)

    @cached_property
    def additions(self) -> Additions:
        if self.is_stock:
            return Additions(self.path)
        return additions_of(self.spec, self.path, next(iter(self.reference.scenes.values())).params)

    def require_simulator(self) -> None:
        """The simulator is the original's, and would go on as if nothing had been added."""
        if added := ", ".join(self.additions.names):
            raise CannotRun(
                f"--cpu runs the simulator of {self.reference_name}, which lacks what {self.path.name} adds: "
                f"{added}. Leave out --cpu"
            )

    @property
    def recipes(self) -> Mapping[str, Recipe[Parameters]]:
        """By name. The first is the default."""
        scenes = self.reference.scenes.items()
        return {
            name: self.additions.recipe(each) for name, each in scenes if self.can_run(each.has_colliders)
        }

    def can_run(self, has_colliders: bool) -> bool:
        """A stock port can run all its scenes, so its file need not be loaded to ask."""
        return self.is_stock or not has_colliders or self.spec.takes_colliders

    @property
    def takes_models(self) -> bool:
        return self.reference.models is not None

    @property
    def takes_crowds(self) -> bool:
        return self.reference.models is not None and self.reference.models.crowds

    @property
    def is_in_daylight(self) -> bool:
        return self.reference.models is not None and self.reference.models.is_in_daylight

    @property
    def lacks_attributes(self) -> bool:
        """Whether its shaders would read tangents or a second uv that it does not hand them."""
        return self.is_in_daylight and not self.is_stock and not self.spec.takes_all_maps

    @property
    def slots(self) -> list[str]:
        """The shaders that it says it loads."""
        folders = [STOCK] if self.is_stock else [STOCK, self.path.parent]
        found = (
            path.relative_to(folder).as_posix()
            for pattern in self.spec.shaders
            for folder in folders
            for path in sorted(folder.glob(pattern))
            if path.suffix in SUFFIXES
        )
        return list(dict.fromkeys(found))

    def shader_set(self, overrides: Mapping[str, Path] | None = None) -> "ShaderSet":
        from glports.tools.system.shaders import MappedShaderSet  # it loads OpenGL

        return MappedShaderSet(overrides, beside=None if self.is_stock else self.path.parent)

    def variant(self, name: str) -> "Variant[Parameters]":
        return choose(f"variant of {self.name}", name, self.spec.variants)

    def gl_version(self, variant: str) -> tuple[int, int]:
        return self.variant(variant).gl_version or self.spec.gl_version

    def obstacle(self, variant: str, driver: "Driver") -> str | None:
        """Why this driver cannot run the variant, if it cannot."""
        needed = self.gl_version(variant)
        if driver.version < needed:
            return "needs OpenGL {}.{}, and this driver offers {}.{}".format(*needed, *driver.version)
        if (blocks := self.variant(variant).vertex_storage_blocks) > driver.vertex_storage_blocks:
            offered = f"GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS is {driver.vertex_storage_blocks}"
            return f"reads storage blocks in a vertex shader ({blocks}), and this driver's {offered}"
        return None

    def default_variant_on(self, driver: "Driver") -> str:
        """If this driver cannot run the usual one, the first that it can run."""
        usual = self.spec.default_variant
        return next((name for name in (usual, *self.spec.variants) if not self.obstacle(name, driver)), usual)

    def cross_faded(self, before: Scene[Parameters], after: Scene[Parameters]) -> Scene[Parameters]:
        """`after` is the same model in another clip. Where the technique can, it is made to fade in."""
        return self.reference.models.cross_fade(before, after) if self.reference.models else after

    def require_room(self, count: int | None) -> None:
        """Call this before a scene is made. At a count far past the device's buffers, that takes long."""
        if count:
            self.spec.require_room(count)

    def require(self, variant: str, driver: "Driver") -> None:
        if obstacle := self.obstacle(variant, driver):
            other = self.default_variant_on(driver)
            remedy = "use a newer driver" if self.obstacle(other, driver) else f"use --variant {other}"
            remedy += "" if self.additions.names else ", or --cpu"
            raise CannotRun(f"{self.name} ({variant}) {obstacle}; {remedy}")


def entries() -> dict[str, Entry]:
    """The files of ports/, none of them loaded yet."""
    return {path.stem: Entry(path) for path in sorted(PORTS.glob("[!_.]*.py"))}


def working(gl: bool = True) -> list[Entry]:
    """The files of ports/ that load. Each of the others costs a line on standard error."""
    loaded = []
    for entry in entries().values():
        try:
            _ = entry.reference, entry.additions, gl and entry.spec
            loaded.append(entry)
        except BrokenPort as error:
            say(f"left out: {error}")
    return loaded


def find(name: str) -> Entry:
    """By the name of a port in ports/, or by the path of a file."""
    if not name.endswith(".py"):
        return choose("port", name, entries())
    path = Path(name).expanduser()
    require(path.is_file(), f"there is no file {path}")
    return Entry(path)
