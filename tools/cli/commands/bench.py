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
from glports.tools.system.terminal import console, progress, say, show, show_json, table

EXTRA = "pip install 'glports[bench]'"


def main(flags: Namespace) -> int:
    rows = {name: choose("benchmark", name, ROWS) for name in flags.ids or ROWS}
    if flags.list:
        show("\n".join(f"{name:<22}{row.about}" for name, row in rows.items()))
        return 0
    require(not flags.plots or find_spec("matplotlib"), f"--plots needs matplotlib: {EXTRA}")
    results = []
    try:
        with progress() as bar:
            task = bar.add_task("", total=len(rows))
            for name, row in rows.items():
                bar.update(task, description=name)
                try:
                    results.append(result_of(name, row, device_of(flags)))
                except CannotRun as error:
                    require(not flags.ids, f"{name}: {error}")
                    say(f"not run: {name}: {error}")
                bar.advance(task)
        (show_json if flags.json else show_table)(results)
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


def show_table(results: list[dict[str, Any]]) -> None:
    show(f"{get_host_cpu_name()} ({platform.machine()}), {numba.get_num_threads()} threads")
    for renderer in {result["renderer"] for result in results} - {None}:
        show(renderer)
    on_gpu = ["GPU ms", "bandwidth"] if any("gpu_ms" in result for result in results) else []
    rows = table(["id", "against"], ["threads", "ours ms", "other ms", "ratio", "peak MB", *on_gpu], "target")
    for result in results:
        target = (
            f"≥ {result['least']:g}" if result["least"] else f"≤ {result['most']:g}" if result["most"] else ""
        )
        for run in filter(None, (result, result.get("all_threads"))):
            figures = [
                f"{run[key]:.3g}" if run[key] < 1000 else f"{run[key]:.0f}"
                for key in ("threads", "ours_ms", "other_ms", "ratio")
            ]
            figures += [f"{run['peak_mb'] or 0:.0f}"]
            figures += [
                form.format(run[key]) if key in run else ""
                for key, form in (("gpu_ms", "{:.3g}"), ("bandwidth_share", "{:.0%}"))
            ][: len(on_gpu)]
            rows.add_row(
                result["id"],
                run["other"],
                *figures,
                target + {True: " met", False: " MISSED", None: ""}[run["met"]],
            )
    console().print(rows)
