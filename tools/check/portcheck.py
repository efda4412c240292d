"""The check of a port: its values, its calls and its pictures. Users, pytest and `mutate` all run this."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
from OpenGL import GL

from glports.cpu_reference.camera import Camera
from glports.cpu_reference.expectation import compare
from glports.cpu_reference.parameters import Parameters
from glports.ports.support.driver import current_driver
from glports.ports.support.protocol import HasAttachments, HasByproducts, Port
from glports.ports.support.shaders import ShaderError, ShaderSet
from glports.ports.support.target import target
from glports.tools.check.cases import Case, Checked
from glports.tools.check.faults import misdrawings_of, raster_of
from glports.tools.check.judge import judge
from glports.tools.check.lockstep import Result, difference
from glports.tools.check.sanitizing import IN_A_CHECK, OF_A_LARGE_CASE, as_far_as_possible
from glports.tools.check.untested import is_tested
from glports.tools.sanitizer import Settings, Watcher

SIZE = (320, 200)  # not square, so that width and height cannot be mixed up
FRAMES = 4  # drawn before the last one, so that a ring of buffers comes round while draws are under way
MOST_DRAWN = 70_000  # elements. A picture of more would take the CPU gigabytes


def check_port(
    case: Case,
    overrides: Mapping[str, Path] | None = None,
    slack: float = 1.0,
    size: tuple[int, int] = SIZE,
    sanitizing: Settings | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> Checked:
    checked = Checked(case, Result(case.scene.state), untested=case.entry.additions.names)
    camera = Camera(case.scene.view, size)
    raster = raster_of(size)
    known = misdrawings_of(current_driver())  # now, or the sanitizer would judge the draws that measure them

    def build() -> Port[Parameters]:
        shaders = case.entry.shader_set(overrides)
        checked.slots = shaders.loaded
        port = case.build(shaders)
        checked.gpu_fields = port.gpu_fields
        return port

    def look(port: Port[Parameters], result: Result) -> str | None:
        on_step()
        step = len(result.history)
        if not step and not case.is_large and len(result.after["position"]) <= MOST_DRAWN:
            glimpse(port)
        if step:
            checked.untested = [name for name in checked.untested if not is_tested(case, name, result, slack)]
        if isinstance(port, HasByproducts) and (wrong := byproducts(port, checked, result, slack)):
            return wrong
        if len(result.after["position"]) > MOST_DRAWN:
            checked.undrawn = True
        elif step == case.steps or (step == 0 and not case.is_large):
            return picture(port, result)
        elif case.steps - step <= FRAMES and not case.is_large:
            glimpse(port)
        return None

    def glimpse(port: Port[Parameters]) -> None:
        """From elsewhere, so that a port which keeps anything of an earlier camera draws a wrong picture."""
        with target((8, 8)):
            port.draw(Camera(case.scene.view, (8, 8)).moved(turn=2.0, rise=0.2))

    def picture(port: Port[Parameters], result: Result) -> str | None:
        checked.drawn = drawn_by(port, camera)
        if result.withheld:
            return None
        if changed := difference(result.after, port.read()):
            return f"draw() changed the state: {changed}"
        # A later stage is judged from an earlier one's own output, which has been judged itself.
        shown = dict(result.after)
        for name, fields in port.byproducts().items() if isinstance(port, HasByproducts) else ():
            shown |= {f"{name}.{field}": values for field, values in fields.items()}
        if max(np.size(values) for values in shown.values()) > 40 * MOST_DRAWN:  # once tessellated
            checked.undrawn = True
            return None
        checked.pixels += len(checked.drawn)
        if isinstance(port, HasAttachments):
            gbuffer = case.attachments(shown, camera, raster)
            pixels = gbuffer.read_from(port.attachments())
            checked.pixels += len(pixels)
            if wrong := gbuffer.mismatch(pixels["value"], slack):
                return f"G-buffer: {wrong}"
            shown["attachments"] = pixels
        checked.canvas = case.picture(result.before, shown, camera, raster)
        wrong = checked.canvas.mismatch(checked.drawn, slack)
        if wrong and known:
            with_faults = raster._replace(
                **{name: value for each in known for name, value in each.raster.items()}
            )
            faulty = case.picture(result.before, shown, camera, with_faults)
            if not faulty.mismatch(checked.drawn, slack):
                checked.canvas = faulty
                checked.fault = "; ".join(each.what for each in known)
                wrong = None
        return wrong

    repeatable = case.entry.variant(case.variant).repeatable and not case.is_large  # one step hides no race
    watcher = Watcher(as_far_as_possible(sanitizing or (OF_A_LARGE_CASE if case.is_large else IN_A_CHECK)))
    checked.result = judge(
        build,
        case.scene.state,
        case.expect,
        case.steps,
        watcher,
        slack,
        repeatable,
        look,
        # All that a port works out goes into its state or its picture.
        has_twin_seen_all=lambda: checked.drawn is None or not checked.undrawn,
    )
    return checked


def byproducts(port: HasByproducts, checked: Checked, result: Result, slack: float) -> str | None:
    for name, got in port.byproducts().items():
        verdict = compare(checked.case.expect_byproduct(name, result.before, result.after, got), got, slack)
        if result.history:
            result.add(verdict, {f"{name}.{field}": count for field, count in verdict.compared.items()})
        if verdict.mismatch:
            return f"{name}: {result.wording(verdict.mismatch)}"
    return None


def shaders_of(
    cases: Iterable[Case], overrides: Mapping[str, Path]
) -> dict[tuple[str, str, bool, bool], ShaderSet]:
    """By `Case.build_key`. Each is built once, in its smallest scene, and closed."""
    loaded = {}
    for case in sorted(cases, key=lambda case: len(case.scene.state["position"])):
        if (key := case.build_key) not in loaded:
            shaders = case.entry.shader_set(overrides)
            try:
                case.build(shaders).close()
            except ShaderError:
                # A stock shader that the driver rejects is its case's own failure, which comes later.
                if not case.entry.is_stock or shaders.unlinked & overrides.keys():
                    raise
            loaded[key] = shaders
    return loaded


def drawn_by(port: Port[Parameters], camera: Camera) -> np.ndarray:
    """A row a pixel: RGBA and depth. The target is float, so nothing is clamped or rounded to a byte."""
    count = camera.size[0] * camera.size[1]
    colour = np.empty((count, 4), np.float32)
    depth = np.empty((count, 1), np.float32)
    with target(camera.size, GL.GL_RGBA32F):
        port.draw(camera)
        GL.glReadPixels(0, 0, *camera.size, GL.GL_RGBA, GL.GL_FLOAT, colour)
        GL.glReadPixels(0, 0, *camera.size, GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT, depth)
    return np.hstack([colour, depth])
