"""Every command's flags. docs/commands.md describes them."""

import re
from argparse import REMAINDER, ArgumentParser
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NoReturn

from glports.cpu_reference.files.names import printable
from glports.tools.cli.model_flags import add_list_flags, add_model_flags, add_pose_flags
from glports.tools.cli.values import (
    assignment,
    file,
    film,
    finite,
    invocation,
    names,
    path,
    pixel,
    size,
    whole,
)

A_PORT = "a name from `glports list`, or the path of a port's .py file"


class Parser(ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Before Python 3.14, argparse takes a value such as -30,10 or -1e-3 for an unknown flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        """argparse repeats a word that it does not know, control characters and all."""
        super().error(printable(message))


def add_device_flags(command: ArgumentParser) -> None:
    add = command.add_argument_group("where to run").add_argument
    add("--device", type=whole(0), metavar="N", help="the EGL device, without a window; hardware comes first")
    add("--require-gpu", action="store_true", help="refuse a software renderer")
    add("--hidden-window", action="store_true", help="go through a hidden window even where there is EGL")


def add_scene_flags(command: ArgumentParser) -> Callable[..., Any]:
    """Returns the way to add more flags to their group."""
    add = command.add_argument_group("what to simulate (see `glports list`)").add_argument
    add("--variant", metavar="V", help="how the port does its work")
    add("--scene", metavar="S", help="with --model, one of that file's")
    add("--count", type=whole(1), metavar="N", help="elements in all; a grid takes the nearest shape")
    add("--seed", type=whole(0, 2**32 - 1), metavar="N")
    add("--set", type=assignment, action="append", default=[], metavar="NAME=VALUE", help="a parameter")
    add_model_flags(add)
    add("--mesh", type=path, metavar="FILE", help="a .gltf or .glb, as the cloth of cloth_xpbd")
    add("--atlas", type=path, metavar="IMAGE", help="the tiles of particles_quads, or an effect's sprite")
    add("--effect", type=path, metavar="FILE.py", help="your own @effect functions, for a particle port")
    add("--load", type=path, metavar="F.npz", help="start from a saved state")
    add(
        "--shader", type=assignment, action="append", default=[], metavar="SLOT=FILE", help="for shaders/SLOT"
    )
    return add


def add_stepping_flags(command: ArgumentParser) -> Callable[..., Any]:
    """Those that `run` and `check` share. Returns the way to add more outputs."""
    add = add_scene_flags(command)
    add("--steps", type=whole(0), metavar="N", help="stop after N steps")
    add("--cpu", action="store_true", help="step with the numba simulator and draw nothing; needs no OpenGL")

    add = command.add_argument_group("what to show and keep").add_argument
    add("--headless", action="store_true", help="open no window")
    add("--size", type=size, metavar="WxH", help="of the picture, in pixels")
    add("--screenshot", type=file(".png", ".jpg", ".jpeg"), metavar="F.png", help="the last picture")
    add("--save", type=file(".npz"), metavar="F.npz", help="the last state")
    add_device_flags(command)
    return add


def add_run_flags(command: ArgumentParser) -> None:
    add = add_stepping_flags(command)
    what = "the run, at its true speed; or with a name such as f%%04d.png, a file for each frame"
    add("--record", type=film, metavar="F.gif|.webp|.mp4|.png", help=what)
    add("--transparent", action="store_true", help="give the screenshot and the frames an alpha")
    add("--attachments", type=file(".npz"), metavar="F.npz", help="the last G-buffer, as float arrays")


def script_parser(about: str) -> ArgumentParser:
    """For `python PORT.py`."""
    made = Parser(description=about.replace("%", "%%"), allow_abbrev=False)
    add_run_flags(made)
    return made


def parser() -> ArgumentParser:
    top = Parser("glports", description="Classic OpenGL techniques, each checked against a CPU twin.")
    top.add_argument("--version", action="version", version=f"glports {version('glports')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, json: bool = False) -> ArgumentParser:
        made = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        made.set_defaults(cpu=False, json=False, needs_gl=name not in ("bench", "exercise", "setup"))
        if json:
            made.add_argument("--json", action="store_true", help="print JSON in place of the table")
        return made

    run = command("run", "run a port, in a window or headless")
    run.add_argument("port", metavar="PORT", help=A_PORT)
    add_run_flags(run)

    exercise = command("exercise", "write a piece of a technique yourself, and have it marked", json=True)
    exercise.add_argument(
        "name", nargs="?", metavar="NAME", help="writes exercises/NAME; with none, the list"
    )
    add = exercise.add_mutually_exclusive_group().add_argument
    add("--run", action="store_true", help="open your file in a window, which shows and marks each save")
    add("--check", action="store_true", help="mark your file, and say what is wrong")
    what = "print the answer; with --check or --run, use it in place of your file"
    exercise.add_argument("--solution", action="store_true", help=what)
    add_device_flags(exercise)

    export = command("export", "write a port as a stand-alone program, which runs without glports")
    export.add_argument("port", metavar="PORT", help=A_PORT)
    export.add_argument("folder", type=path, metavar="DIR", help="a new or empty folder")
    add_scene_flags(export)
    add_device_flags(export)

    listing = command("list", "list the ports with their variants, scenes, parameters and shaders", json=True)
    listing.add_argument("ports", nargs="*", metavar="PORT", help=f"{A_PORT}; all by default")
    add_list_flags(listing)

    tour = command("tour", "check the five articles' own ports in one scene each, and draw them")
    tour.add_argument("--pictures", type=path, default="pictures", metavar="DIR", help="pictures by default")
    add_device_flags(tour)

    check = command("check", "compare the GPU with the CPU twin, step by step", json=True)
    check.add_argument("ports", nargs="*", metavar="PORT", help=f"{A_PORT}; all by default")
    check.add_argument("--cases", action="store_true", help="print a table with a row for every case")
    check.add_argument("--pictures", type=path, metavar="DIR", help="also leave a picture of each port there")
    check.add_argument(
        "--report", type=file(".html", ".htm"), metavar="F.html", help="write one page of it all"
    )
    what = "multiply every bound by X, to admit a less accurate formula"
    check.add_argument("--slack", type=finite(1.0), default=1.0, metavar="X", help=what)
    check.add_argument("--jobs", type=whole(1, 256), metavar="N", help="processes; one a core by default")
    check.add_argument(
        "--timeout", type=finite(0.1), metavar="SECONDS", help="for a step, after which it has hung"
    )
    add_stepping_flags(check)

    mutate = command("mutate", "plant bugs in the shaders, and count those that the check catches", json=True)
    mutate.add_argument("ports", nargs="*", metavar="PORT", help="all of them by default")
    add = mutate.add_argument
    add("--slot", action="append", default=[], metavar="SLOT", help="only this shader")
    add("--sample", type=whole(1), metavar="N", help="only N mutants of each shader")
    add("--seed", type=whole(0, 2**31), default=0, metavar="N", help="of the sample, or of the first rewrite")
    add(
        "--harmless",
        type=whole(1, 10**6),
        metavar="N",
        help="try N rewrites that must pass, in place of bugs",
    )
    add("--jobs", type=whole(1, 256), metavar="N", help="processes; one a core by default")
    add_device_flags(mutate)

    sanitize = command(
        "sanitize", "run any OpenGL program, and name the shader lines that are only right by luck", json=True
    )
    add = sanitize.add_argument
    add("--commands", type=whole(1), metavar="N", help="stop the program after N dispatches and draws")
    add("--skip", type=whole(0), default=0, metavar="N", help="leave out the first N dispatches and draws")
    add("--sample", action="store_true", help="run only about a second's worth of each command")
    add(
        "--trace",
        type=invocation,
        metavar="X,Y[,Z]",
        help="print the lines and values of this pixel or invocation",
    )
    add("--watch", type=names, default=(), metavar="NAME,…", help="cut the trace to these variables")
    add_program(sanitize)

    explain = command("explain", "say why an OpenGL program's picture is blank, and on which line", json=True)
    add = explain.add_argument
    add("--frame", type=whole(1), metavar="N", help="counted from 1; the first that draws by default")
    add("--pixel", type=pixel, metavar="X,Y", help="tell this pixel's history; 0,0 is at the bottom left")
    add("--report", type=file(".html", ".htm"), metavar="F.html", help="write one page of it all")
    add("--timeout", type=finite(0.1), default=20, metavar="SECONDS", help="for the program to end its frame")
    add_program(explain)

    command("setup", "fetch glslang, which the sanitizer needs, from conda-forge; needs no root")

    add_device_flags(command("doctor", "describe the driver, its faults, and what can run on it", json=True))

    bench = command(
        "bench", "time the simulators against their peers, and the variants against each other", json=True
    )
    bench.add_argument("ids", nargs="*", metavar="ID", help="all of them by default; --list names them")
    bench.add_argument("--list", action="store_true", help="only say what each one measures")
    bench.add_argument(
        "--plots", type=path, metavar="DIR", help="also plot time against count for each technique"
    )
    add_device_flags(bench)

    pose = command("pose", "skin a glTF model on the GPU and write the vertices that are read back")
    add_pose_flags(pose)
    add_device_flags(pose)
    return top


def add_program(command: ArgumentParser) -> None:
    command.add_argument(
        "-m", dest="module", nargs=REMAINDER, metavar="MODULE", help="run a module, as python -m does"
    )
    command.add_argument(
        "script",
        nargs=REMAINDER,
        metavar="SCRIPT.py",
        help="the program or a lone FILE.frag, followed by its own arguments",
    )


def lone_shader_parser(file: str) -> ArgumentParser:
    own = Parser(prog=f"glports sanitize {file}".replace("%", "%%"))
    own.add_argument("--size", type=size, default=(640, 360), metavar="WxH", help="of the picture")
    own.add_argument("--time", type=finite(0), default=1.0, metavar="SECONDS", help="iTime and u_time")
    return own
