"""`glports tour`"""

import os
import shutil
import sys
from argparse import Namespace
from pathlib import Path

import numba

from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import Checked
from glports.tools.check.display import PortLines, show_conclusion
from glports.tools.check.options import CheckOptions
from glports.tools.check.replay import keep_states
from glports.tools.check.results import title_of
from glports.tools.check.runner import check_on_gpu
from glports.tools.cli.typed import device_of
from glports.tools.run.headless import portrait, require_harmless
from glports.tools.run.outputs import Outputs
from glports.tools.run.pictures import save_picture
from glports.tools.system.compiling import unannounced
from glports.tools.system.contexts import chosen_device, gl_errors
from glports.tools.system.terminal import say, show

ARTICLES_PORTS = ("instancing", "particles", "boids", "mass_spring", "skinning")
OPENING = """Each port runs its first scene, and its buffers and pixels are compared with a twin on the CPU.
A first run also compiles the twins and the sanitizer, so its first result takes the longest."""
NEXT = """
Three things to try next:
  {glports} run particles     opens a window; h lists its keys
  {glports} check             checks every scene of all the ports
  {glports} explain YOURS.py  says why your own program's window is black

To learn the techniques, begin with docs/exercises.md."""


def main(flags: Namespace) -> int:
    options = CheckOptions(
        first_scene_only=True,
        tells_of_compiling=False,
        device=device_of(flags),
        jobs=numba.config.NUMBA_NUM_THREADS if flags.is_command else 0,
    )
    outputs = Outputs()
    with unannounced(), chosen_device(options.device) as driver:
        say(OPENING)
        show_line = PortLines(title_of(driver))

        def show_port(cases: list[Checked]) -> None:
            show_line(cases)
            entry = cases[0].case.entry
            path = flags.pictures / f"{entry.name}.png"
            with outputs.apart(), gl_errors():
                require_harmless(entry, cases)
                save_picture(path, portrait(entry, driver, {}))
                show(f"  a picture: {path}")

        run = check_on_gpu([find(name) for name in ARTICLES_PORTS], Choice(), options, driver, show_port)
    with outputs.apart():
        keep_states(run, options)
    show_conclusion(run)
    if run.ok:
        show(NEXT.format(glports=command_to_type()))
    return outputs.exit_code(run.ok)


def command_to_type() -> str:
    """After tools/start.py, the command is in an environment that has not been activated."""
    if shutil.which("glports"):
        return "glports"
    path = Path(sys.executable).with_name("glports")
    return os.path.relpath(path) if path.drive == Path.cwd().drive else str(path)  # Windows has several roots
