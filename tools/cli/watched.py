"""The program that `sanitize` or `explain` is to run."""

from argparse import Namespace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from glports.cpu_reference.scene import require
from glports.tools.cli.arguments import lone_shader_parser
from glports.tools.system import glslang

LONE_SHADERS = (".frag", ".glsl", ".fs")


class Program(NamedTuple):
    name: str  # as it was typed
    python_arguments: list[str]  # that follow `python`


def program_of(flags: Namespace) -> Program:
    python_arguments = flags.module + flags.script if flags.module is not None else flags.script
    require(
        python_arguments,
        f"name a program: glports {flags.command} SCRIPT.py, or glports {flags.command} -m MODULE",
    )
    glslang.require()
    name, *arguments = python_arguments
    if flags.module is not None:
        top = name.partition(".")[0]
        require(
            top and (PathFinder.find_spec(top, [str(Path.cwd())]) or find_spec(top)),
            f"there is no module {name}",
        )
        return Program(name, ["-m", *python_arguments])
    path = Path(name).expanduser()
    require(path.exists(), f"there is no file {path}")
    if path.suffix.lower() in LONE_SHADERS:
        own = lone_shader_parser(name).parse_args(arguments)
        return Program(
            name, ["-m", "glports.tools.programs.lone_shader", *map(str, (path, *own.size, own.time))]
        )
    require(
        path.suffix not in (".vert", ".tesc", ".tese", ".geom", ".comp"),
        f"{name} needs a program to give it its data; name that program",
    )
    return Program(str(path), ["--", str(path), *arguments])
