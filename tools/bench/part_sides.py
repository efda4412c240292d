"""Each part's frame, beside the same frame by its port."""

from collections.abc import Callable
from itertools import count
from typing import Any

from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.colliders.shapes import Plane, Sphere
from glports.cpu_reference.gltf.load import Model
from glports.cpu_reference.gltf.rig import CLIP, clip_arrays
from glports.cpu_reference.particles.scenes import Params, fountain
from glports.cpu_reference.scene import Scene
from glports.cpu_reference.skinning_compute import creature
from glports.cpu_reference.smoke import scenes as smoke
from glports.cpu_reference.smoke.params import Params as SmokeParams
from glports.tools.bench import workloads
from glports.tools.bench.gl_sides import FRAME, variant
from glports.tools.bench.timing import Side, Wrong
from glports.tools.catalog import find
from glports.tools.check.cases import Case
from glports.tools.check.partcheck import check_step
from glports.tools.parts import Character, Cloth, Flock, Particles
from glports.tools.parts.flock import SHORTEST_STEP
from glports.tools.parts.part import STEP


def pair(part: Character | Cloth | Flock | Particles, step: Callable[[], None], case: Case) -> list[Side]:
    """The port clears its picture, so the part's program does too."""
    name = type(part).__name__
    if not (result := check_step(part)):
        raise Wrong(f"{name}: {result}")
    camera = Camera(case.scene.view, FRAME)

    def run() -> None:
        step()
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        part.draw(camera.view, camera.projection)
        GL.glFinish()

    return [Side(name, run, True), variant(case, case.entry.spec.default_variant, draw=True)]


def character() -> list[Side]:
    case = workloads.case_of("skinning_compute", "octopus", 9, ground=False, shadow=False)
    rig = creature.octopus(3_000, 0)
    model = Model({**rig, **clip_arrays([])}, ["swim"], None, [], (), [{name: rig[name] for name in CLIP}])
    part = Character(model, 9, dual_quaternion=True)
    part.play("swim")
    return pair(part, lambda: part.step(STEP), case)


def flock() -> list[Side]:
    """The port's flock is held still, so the part's takes the shortest steps that it can."""
    case = workloads.even_flock()
    state = case.scene.state
    part = Flock(state["position"], state["velocity"], box=case.scene.fixed["box"], dt=SHORTEST_STEP)
    return pair(part, lambda: part.step(SHORTEST_STEP), case)


def particles() -> list[Side]:
    """The fountain's nozzle moves, so the part is given a new effect in every frame."""
    # The part draws billboards, and not the article's points. So its port is smoke, with the same effect.
    plain = workloads.fountain(50_000).scene
    params, capacity = Params(**plain.params._asdict()), int(plain.fixed["capacity"]) - 1
    scene: Scene[Any] = smoke.with_effect("fountain").build(SmokeParams(**params._asdict()), capacity, 0)
    case = workloads.evolved(Case(find("smoke"), "", scene, 1), plain.tick)
    part = Particles(fountain(params, 0.0, capacity), capacity)
    ticks = count(1)

    def step() -> None:
        part.effect = fountain(params, next(ticks) * STEP, capacity)
        part.step(STEP)

    for _ in range(case.scene.tick):
        step()
    return pair(part, step, case)


def cloth() -> list[Side]:
    """Both are timed as the sheet settles on the ball. The port also draws that, and the ground."""
    case = workloads.case_of("cloth_xpbd", "drape", 1_600)
    rest, triangles = case.scene.fixed["cloth_rest"], case.scene.fixed["cloth_triangles"]
    part = Cloth(rest, triangles, colliders=[Sphere((0.0, 0.35, 0.0), 0.3), Plane((0, 0, 0), (0, 1, 0))])
    return pair(part, lambda: part.step(STEP), case)


def frames() -> list[Side]:
    return [*character(), *flock(), *particles(), *cloth()]
