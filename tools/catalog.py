"""The ports, found by their files. Nothing registers one: docs/adding-a-port.md lists its parts."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.scene import Recipe
from glports.ports.support.glsl import slots_of

if TYPE_CHECKING:
    from glports.ports.support.driver import Driver
    from glports.ports.support.protocol import Port

PORTS = Path(__file__).resolve().parents[1] / "ports"


@dataclass(frozen=True)
class Entry:
    """One port and its partners. Each is imported when it is first asked for."""

    name: str

    def reference(self, part: str) -> Any:
        """A module of cpu_reference/NAME/."""
        return import_module(f"glports.cpu_reference.{self.name}.{part}")

    @property
    def port(self) -> Any:
        return import_module(f"glports.ports.{self.name}")

    @property
    def recipes(self) -> dict[str, Recipe[Any]]:
        """By name. The first is the default."""
        return self.reference("scenes").SCENES

    @property
    def slots(self) -> list[str]:
        """Its own shaders, and those of another port's that it loads as well."""
        return slots_of(self.name) + list(getattr(self.port, "BORROWS", ()))

    @property
    def takes_models(self) -> bool:
        return hasattr(self.reference("scenes"), "model_recipe")

    @property
    def takes_crowds(self) -> bool:
        return hasattr(self.reference("scenes"), "COUNTS_MEMBERS")

    def variant(self, name: str) -> Callable[..., "Port"]:
        return choose(f"variant of {self.name}", name, self.port.VARIANTS)

    def obstacle(self, variant: str, driver: "Driver") -> str | None:
        """Why this driver cannot run the variant, if it cannot."""
        self.variant(variant)
        needed = getattr(self.port, "VARIANT_GL_VERSIONS", {}).get(variant, self.port.GL_VERSION)
        if driver.version >= needed:
            return None
        return "needs OpenGL {}.{}, and this driver offers {}.{}".format(*needed, *driver.version)

    def require_room(self, count: int | None) -> None:
        """Before a scene is made, which at a count far past the device's buffers would take long."""
        if count and hasattr(self.port, "require_room"):
            self.port.require_room(count)

    def require(self, variant: str, driver: "Driver") -> None:
        if obstacle := self.obstacle(variant, driver):
            raise CannotRun(f"{self.name} ({variant}) {obstacle}; use a newer driver, or --cpu")


def entries() -> dict[str, Entry]:
    return {path.stem: Entry(path.stem) for path in sorted(PORTS.glob("[!_]*.py"))}


def find(name: str) -> Entry:
    return choose("port", name, entries())
