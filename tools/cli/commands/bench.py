"""`glports bench`"""

import platform
from argparse import Namespace
from importlib.util import find_spec
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name

from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.scene import require
from glports.ports.support.libraries import require_opengl
from glports.tools.bench.measure import measured
from glports.tools.bench.rows import ROWS, Row
from glports.tools.bench.timing import Wrong
from glports.tools.cli.typed import device_of
from glports.tools.system.device import Device
from glports.tools.system.terminal import say, show, show_json

LINE = "{:<21} {:>7} {:>10} {:>10} {:>6} {:>8}  {:<13} {}"  # each is printed as soon as it has been measured
EXTRA = "pip install 'glports[bench]'"


def main(flags: Namespace) -> int:
    rows = {name: choose("benchmark", name, ROWS) for name in flags.ids or ROWS}
    if flags.list:
        show("\n".join(f"{name:<22}{row.about}" for name, row in rows.items()))
        return 0
    require(not flags.plots or find_spec("matplotlib"), f"--plots needs matplotlib: {EXTRA}")
    results: list[dict[str, Any]] = []
    tell = say if flags.json else show
    tell(f"{get_host_cpu_name()} ({platform.machine()}), {numba.get_num_threads()} threads")
    tell(LINE.format("id", "threads", "ours", "other", "ratio", "peak MB", "target", "against"))
    try:
        for name, row in rows.items():
            try:
                results.append(result_of(name, row, device_of(flags)))
            except CannotRun as error:
                require(not flags.ids, f"{name}: {error}")
                say(f"not run: {name}: {error}")
                continue
            for run in filter(None, (results[-1], results[-1].get("all_threads"))):
                tell(line_for(name, row, run))
        for renderer in {result["renderer"] for result in results} - {None}:
            tell(f"OpenGL was {renderer}")
        if flags.json:
            show_json(results)
        if flags.plots:
            from glports.tools.bench.plots import write_plots  # needs OpenGL and matplotlib

            write_plots(flags.plots, device_of(flags))
    except Wrong as error:
        say(f"not timed, because it disagrees with the twin: {error}")
        return 1
    return 0


def result_of(name: str, row: Row, device: Device) -> dict[str, Any]:
    missing = [module for module in row.needs if not find_spec(module)]
    require(not missing, f"it needs {' and '.join(missing)}: {EXTRA}")
    if row.gl:
        require_opengl()
    threads = numba.get_num_threads()
    result = {"id": name, "about": row.about, "least": row.least, "most": row.most}
    result |= measured(name, 1 if row.by_threads else threads, device)
    return result | (
        {"all_threads": measured(name, threads, device)} if row.by_threads and threads > 1 else {}
    )


def line_for(name: str, row: Row, run: dict[str, Any]) -> str:
    ours, other, ratio = (
        f"{run[key]:.3g}" if run[key] < 1000 else f"{run[key]:.0f}"
        for key in ("ours_ms", "other_ms", "ratio")
    )
    target = f"≥ {row.least:g}" if row.least else f"≤ {row.most:g}" if row.most else ""
    verdict = {True: " met", False: " MISSED", None: ""}[run["met"]]
    figures = f"{ours} {run['unit']}", f"{other} {run['unit']}", ratio, f"{run['peak_mb'] or 0:.0f}"
    line = LINE.format(name, run["threads"], *figures, target + verdict, run["other"])
    if "gpu_ms" in run:
        line += f"; {run['gpu_ms']:.3g} ms by the GPU's clock"
    if "bandwidth_share" in run:
        line += f", at {run['bandwidth_share']:.0%} of a copy's bandwidth"
    return line
