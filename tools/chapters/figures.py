"""Remakes the chapters' pictures with the ports: `python -m glports.tools.chapters.figures docs/figures`

Names of pictures may follow the folder. Then only those are remade. A wrong picture is drawn by a copy of the
port, with a bug planted in it or in one of its shaders.
"""

import shutil
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from PIL import Image

from glports.cpu_reference.camera import Camera, Orbit
from glports.cpu_reference.errors import choose
from glports.cpu_reference.scene import Scene, require, whole_step
from glports.ports.support.glsl import STOCK
from glports.tools.catalog import Entry, find
from glports.tools.catalog.choice import Choice
from glports.tools.chapters.cloths import hanging
from glports.tools.gallery import DRAWN_AT, shrunk
from glports.tools.run.headless import started
from glports.tools.system.contexts import offscreen
from glports.tools.system.terminal import say

SIZE = (640, 360)
QUALITY = 75


class Bug(NamedTuple):
    """One change to a port's text, or to that of the shader in `slot`."""

    old: str
    new: str
    slot: str | None = None


class Figure(NamedTuple):
    """A port's picture after so many steps of a scene."""

    port: str
    choice: Choice | Callable[[], Scene[Any]]
    steps: int
    bug: Bug | None = None

    def but(self, old: str, new: str, slot: str | None = None) -> "Figure":
        return self._replace(bug=Bug(old, new, slot))


RAIN = Figure("instancing", Choice("rain"), 30)
DROPS = Figure("instancing", Choice("article", seed=3, values={"width": 160.0, "height": 90.0}), 0)
MOTES = Figure("particles", Choice("motes", count=40), 40)
JET = Figure("particles_gpu", Choice("fountain", count=10_000), 330)
BLAST = Figure("smoke", Choice("blast", camera=Orbit(8.0, -3.0, 1.25)), 30)
SOOT = Figure(
    "smoke", Choice("blast", count=250, values={"gravity": -9.0}, camera=Orbit(8.0, 18.0, 1.25)), 75
)
CAMPFIRE = Figure("smoke", Choice("campfire"), 250)
FLOCK = Figure("boids", Choice("flock", count=2_048), 210)
SHEET = Figure("mass_spring", Choice("curtain"), 210)
FALLING = Figure("mass_spring_volume", Choice("jelly", camera=Orbit(32.0, 18.0, 0.8)), 22)
LANDED = Figure("mass_spring_volume", Choice("jelly"), 90)
OCTOPUS = Figure("skinning", Choice("octopus"), 40)

CLOSE_BY = Orbit(62.0, 22.0, 1.15)
PUSH, MOVE = "    velocity += force / mass * dt;\n", "    position += velocity * dt;\n"
BARE = {"time": 0.0, "level": 1, "normals": False, "skeleton": False}
MERGE = "smoke/merge.comp"
VOLUME_STEP = "mass_spring_volume/step.vert"

FIGURES = {
    "rain": RAIN,
    "rain-no-stride": RAIN.but(
        'DROP.itemsize, offset_of(DROP, "position")', '0, offset_of(DROP, "position")'
    ),
    "drops": DROPS,
    "drops-no-divisor": DROPS.but("GL.glVertexAttribDivisor(0, 1)", "pass"),
    "tunnel": Figure("particles", Choice("tunnel"), 240),
    "attractors": Figure("particles", Choice("attractors"), 240),
    "fountain": Figure("particles", Choice("fountain"), 240),
    "motes": MOTES,
    "motes-no-blend": MOTES.but("GL.glEnable(GL.GL_BLEND)", "pass"),
    "jet": JET,
    "jet-no-deaths": JET.but("p.time.x < 0.0", "false", "particles_gpu/update.comp"),
    "quads": Figure("particles_quads", Choice("fountain"), 240),
    "blast": BLAST,
    "blast-unsorted": BLAST.but("a.depth == b.depth ? a.id < b.id : a.depth > b.depth", "a.id < b.id", MERGE),
    "soot": SOOT,
    "soot-hard": SOOT.but("clamp(gap / fade_depth, 0.0, 1.0)", "step(0.0, gap)", "smoke/billboard.frag"),
    "campfire": CAMPFIRE,
    "campfire-clipped": CAMPFIRE.but(
        "vec4(mix(rolled.rgb, light.rgb * (rolled.a / peak), 0.4), light.a)", "light", "smoke/roll_off.frag"
    ),
    "fireworks": Figure("smoke", Choice("fireworks"), 190),
    "flock": FLOCK,
    "flock-no-separation": FLOCK.but("apart += away;", "", "boids/flock.comp"),
    "flock-no-swap": FLOCK.but("self.current, self.next = self.next, self.current", "pass"),
    "flock-one-buffer": FLOCK.but(
        "self.current, self.next = GL.glGenBuffers(2)", "self.current = self.next = GL.glGenBuffers(1)"
    ),
    "murmuration": Figure("boids_grid", Choice("murmuration"), 240),
    "sheet": SHEET,
    "sheet-no-damping": SHEET.but(" - damping * velocity", "", "mass_spring/step.vert"),
    "cloth": Figure("cloth", Choice("drape"), 150),
    "hanging-springs": Figure("cloth", partial(hanging, "cloth", 5), 180),
    "hanging-xpbd": Figure("cloth_xpbd", partial(hanging, "cloth_xpbd", 5), 180),
    "heap": Figure("cloth_xpbd", Choice("heap", camera=CLOSE_BY), 45),
    "heap-through-itself": Figure(
        "cloth_xpbd", Choice("heap", values={"self_collision": False}, camera=CLOSE_BY), 45
    ),
    "falling": FALLING,
    "falling-explicit-euler": FALLING.but(PUSH + MOVE, MOVE + PUSH, VOLUME_STEP),
    "landed": LANDED,
    "landed-no-diagonals": LANDED.but(
        "offset * offset != ivec3(1)", "length(vec3(offset)) == 1.0", VOLUME_STEP
    ),
    "octopus-at-rest": OCTOPUS._replace(steps=0),
    "octopus": OCTOPUS,
    "octopus-no-inverse-bind": OCTOPUS.but(
        "self.rig = scene.fixed", 'self.rig = {**scene.fixed, "inverse_bind": np.identity(4)}'
    ),
    "weights": Figure("skinning_deferred", Choice("anatomy", values=BARE, camera=Orbit(5.0, 17.0, 1.6)), 1),
    "twist-linear": Figure("skinning_compute", Choice("twist"), 20),
    "twist-dual": Figure("skinning_compute", Choice("twist", values={"dual_quaternion": True}), 20),
}


def planted(text: str, old: str, new: str) -> str:
    """A bug that no longer finds its place would leave a right picture under a wrong one's caption."""
    require(text.count(old) == 1, f"{old!r} must be in the source once, and is there {text.count(old)} times")
    return text.replace(old, new)


def copy_with(bug: Bug, entry: Entry, folder: Path) -> Entry:
    """A copy of a port takes the shaders that lie beside it in place of the stock ones."""
    copy = Path(shutil.copy(entry.path, folder))
    source, faulty = (STOCK / bug.slot, folder / bug.slot) if bug.slot else (entry.path, copy)
    faulty.parent.mkdir(exist_ok=True)
    faulty.write_text(planted(source.read_text("utf-8"), bug.old, bug.new), "utf-8")
    return Entry(copy)


def drawn(figure: Figure) -> Image.Image:
    """In a context of its own, or what an earlier port had enabled could hide the bug."""
    entry = find(figure.port)
    choice = figure.choice
    scene = choice.build(entry, *choice.first_recipe(entry)) if isinstance(choice, Choice) else choice()
    with offscreen() as driver, TemporaryDirectory() as folder:
        variant = entry.default_variant_on(driver)
        entry.require(variant, driver)
        if figure.bug:
            entry = copy_with(figure.bug, entry, Path(folder))
        with closing(started(entry, variant, scene, {})) as port:
            for _ in range(figure.steps):
                whole_step(port)
            return shrunk(port, Camera(scene.view, DRAWN_AT), SIZE)


def main(folder: Path, *names: str) -> None:
    folder.mkdir(exist_ok=True)
    for name in names or FIGURES:
        path = folder / f"{name}.webp"
        drawn(choose("picture", name, FIGURES)).save(path, quality=QUALITY)
        say(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
