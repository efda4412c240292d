"""Time against count, for each technique's variants."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.output import whole_file
from glports.ports.support.target import target
from glports.tools.bench import workloads
from glports.tools.bench.cpu_sides import simulator
from glports.tools.bench.gl_sides import FRAME, variant
from glports.tools.bench.timing import seconds
from glports.tools.bench.workloads import case_of
from glports.tools.check.cases import Case
from glports.tools.system.contexts import chosen_device
from glports.tools.system.device import Device
from glports.tools.system.terminal import say

LONGEST = 0.25  # seconds. A line ends once it passes this


class Plot(NamedTuple):
    make: Callable[[int], Case]
    most: int
    step: bool
    draw: bool


PLOTS = {
    "instancing": Plot(partial(case_of, "instancing", "rain"), 2**16, True, True),
    "particles": Plot(workloads.fountain, 2**16, True, True),
    "boids": Plot(partial(case_of, "boids", "flock"), 2**14, False, True),
    "boids_grid": Plot(workloads.even_flock, 2**18, True, False),
    "mass_spring": Plot(workloads.sheet, 2**20, True, False),
    "cloth": Plot(partial(case_of, "cloth", "original"), 2**20, True, False),
    "skinning": Plot(workloads.cloud, 2**20, True, False),
}


def lines_of(plot: Plot) -> dict[str, list[tuple[int, float]]]:
    lines: dict[str, list[tuple[int, float]]] = {}
    for count in (plot.most >> shift for shift in (8, 6, 4, 2, 0)):
        case = plot.make(count)
        on_cpu = [] if plot.draw else ["CPU simulator"]
        for name in [*case.entry.spec.variants, *on_cpu]:
            if name in lines and lines[name][-1][1] > 1000 * LONGEST:
                continue
            try:
                side = (
                    simulator(case) if name.startswith("CPU") else variant(case, name, plot.step, plot.draw)
                )
            except CannotRun as error:
                say(f"not plotted: {error}")
                continue
            lines.setdefault(name, []).append((count, 1000 * sorted(seconds(side.run) for _ in range(5))[2]))
    return lines


def write_plots(folder: Path, device: Device) -> None:
    for port, plot in PLOTS.items():
        # A context each, so that its end frees all that the ports made.
        with chosen_device(device) as driver, target(FRAME):
            lines = lines_of(plot)
        figure = Figure((5, 3.4), layout="constrained")
        axes = figure.subplots()
        for name, points in lines.items():
            axes.loglog(*zip(*points, strict=True), "o-", markersize=4, label=name)
        what = "frame" if plot.step and plot.draw else "step" if plot.step else "draw"
        axes.set(xlabel="count", ylabel=f"ms for a {what}")
        axes.set_title(f"{port} on {driver.renderer}", fontsize=10)
        axes.grid(alpha=0.3)
        axes.legend()
        with whole_file(path := folder / f"{port}.png") as stream:
            figure.savefig(stream, format="png", dpi=90)
        say(f"a plot: {path}")
