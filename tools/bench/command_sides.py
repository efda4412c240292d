"""What a user waits for: whole commands, from the start of their process to its end."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from glports.cpu_reference.scene import require
from glports.ports.support.driver import current_driver
from glports.tools.bench.timing import KEPT, Side, Wrong
from glports.tools.catalog import working
from glports.tools.run.pictures import SIZE
from glports.tools.system.device import Device

SIMULATE_ON_THE_CPU = ("instancing", "particles", "particles_quads")


def python(*words: object, cores: Sequence[int] = (), **variables: str) -> str:
    """Returns what it printed."""
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(
        command,
        env=os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""},  # an installed package has bytecode
        preexec_fn=partial(os.sched_setaffinity, 0, cores) if cores else None,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Wrong(f"{' '.join(command)}\n{done.stdout}{done.stderr}")
    return done.stdout


def flags_of(device: Device) -> list[str]:
    number = [] if device.number is None else ["--device", str(device.number)]
    return [*number, "--hidden-window"] if device.hidden_window else number


def first_frames(device: Device) -> list[Side]:
    """Each port, with the count that its window starts with, and last the bare program."""
    driver = current_driver()
    picture = Path(KEPT.enter_context(tempfile.TemporaryDirectory()), "picture.png")
    bare = Path(__file__).with_name("bare_triangle.py"), picture, *SIZE
    require(sys.platform == "linux", "the bare program needs EGL")
    require(driver.renderer in python(*bare), "the bare program runs only on the default device")
    sides = []
    for entry in working():
        can_run = not all(entry.obstacle(variant, driver) for variant in entry.spec.variants)
        if entry.is_stock and can_run and entry.name not in SIMULATE_ON_THE_CPU:
            fewer = entry.spec.software_count if driver.software else None
            flags = ["--headless", "--steps", 1, "--screenshot", picture, *flags_of(device)]
            count = ["--count", fewer] if fewer else []
            sides.append(Side(entry.name, partial(python, entry.path, *flags, *count)))
    sides.append(Side("a bare triangle", partial(python, *bare)))
    for side in sides:
        picture.unlink()
        side.run()
        with Image.open(picture) as image:
            if image.getcolors(1):
                raise Wrong(f"{side.name} drew nothing")
    return sides


def check(device: Device, cores: Sequence[int] = (), **variables: str) -> None:
    if cores:
        variables |= dict.fromkeys(("NUMBA_NUM_THREADS", "LP_NUM_THREADS"), str(len(cores)))
    python("-m", "glports.tools", "check", *flags_of(device), cores=cores, **variables)


def checks_by_cores(device: Device) -> list[Side]:
    require(sys.platform == "linux", "only on Linux can it keep a process to one core")
    cores = sorted(os.sched_getaffinity(0))
    require(len(cores) > 1, "it needs two cores")
    check(device)  # to fill the compile cache
    return [
        Side("two cores", partial(check, device, cores[:2]), is_long=True),
        Side("one core", partial(check, device, cores[:1]), is_long=True),
    ]


def checks_by_cache(device: Device) -> list[Side]:
    """The sides take turns, so the second finds what the first has compiled."""
    folders: list[str] = []

    def first_run() -> None:
        folders.append(KEPT.enter_context(tempfile.TemporaryDirectory()))
        later_run()

    def later_run() -> None:
        check(device, NUMBA_CACHE_DIR=folders[-1])

    return [Side("an empty cache", first_run, is_long=True), Side("a full cache", later_run, is_long=True)]
