"""The flags that choose a glTF model, its clips and its look, and the commands that are about a model."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glports.cpu_reference.camera import Orbit
from glports.cpu_reference.scene import Vec3
from glports.tools.cli.values import file, finite, path


def orbit(text: str) -> Orbit:
    try:
        asked = Orbit(*map(finite(), text.split(",")))
    except (ArgumentTypeError, TypeError, ValueError):
        wanted = "two angles in degrees and perhaps a zoom, such as 30,15 or 30,15,2"
        raise ArgumentTypeError(f"takes {wanted}, not {text!r}") from None
    if abs(asked.elevation) > 90:
        raise ArgumentTypeError(f"the elevation must be from -90 to 90 degrees, not {asked.elevation:g}")
    if not 0.001 <= asked.zoom <= 1000:
        raise ArgumentTypeError(f"the zoom must be from 0.001 to 1000, not {asked.zoom:g}")
    return asked


def share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ArgumentTypeError(f"takes a number from 0 to 1, not {text!r}")
    return value


def brightness(text: str) -> float | Vec3:
    try:
        if "," not in text:
            return float(text)
        red, green, blue = map(float, text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"takes a number, or three for red, green and blue, not {text!r}") from None
    return red, green, blue


def sky(text: str) -> float | Vec3 | Path:
    return brightness(text) if re.fullmatch(r"[-+\d.e, ]+", text) else path(text)


def add_animations_flag(add: Callable[..., Any]) -> None:
    add("--animations", type=path, metavar="FILE", help="take the clips from this glTF, by the nodes' names")


def add_remix_flags(add: Callable[..., Any]) -> None:
    add_animations_flag(add)
    add("--blend-clip", metavar="NAME|INDEX", help="a second clip, to mix with the first")
    add("--blend", type=share, metavar="W", help="the second clip's share; 0.5 by default")
    add("--hide", action="append", default=[], metavar="NODE", help="leave out a node and its children")


def add_model_flags(add: Callable[..., Any]) -> None:
    """For `run`, `check` and `export`."""
    add("--model", type=path, metavar="FILE", help="a .gltf or .glb, for a skinning port")
    add("--clip", metavar="NAME|INDEX", help="the model's animation; the first by default")
    add_remix_flags(add)
    add("--joint", metavar="NODE", help="for cape: the node that it hangs from; the chest by default")
    add(
        "--camera",
        type=orbit,
        metavar="AZIMUTH,ELEVATION[,ZOOM]",
        help="in degrees: 0,0 is the front and 330,0 is left of it; a zoom of 2 halves the distance",
    )
    add("--sun", type=brightness, metavar="LUX|R,G,B", help="the sun's strength; 3 by default, and 0 is none")
    add("--sky", type=sky, metavar="FILE.hdr|N|R,G,B", help="a panorama to light the model, or an even sky")
    add("--plain", action="store_true", help="no ground, shadow or antialiasing")


def add_list_flags(listing: ArgumentParser) -> None:
    listing.add_argument(
        "--model", type=path, metavar="FILE", help="list this file's clips and nodes instead"
    )
    add_animations_flag(listing.add_argument)
    listing.add_argument("--nodes", action="store_true", help="with --model, only its nodes; for --json too")


def add_pose_flags(pose: ArgumentParser) -> None:
    pose.add_argument("model", type=path, metavar="MODEL")
    pose.add_argument("--clip", metavar="NAME|INDEX", help="without it, the nodes' own transforms")
    add_remix_flags(pose.add_argument)
    pose.add_argument("--time", type=finite(), default=0.0, metavar="SECONDS", help="into the clip")
    pose.add_argument("--scene", metavar="NAME|INDEX", help="of the file; its default one otherwise")
    pose.add_argument("--dual-quaternion", action="store_true", help="in place of glTF's linear blend")
    pose.add_argument("--cpu", action="store_true", help="skin with the numba simulator; needs no OpenGL")
    pose.add_argument("--out", type=file(".npz", ".obj", ".ply"), required=True, metavar="F.npz|.obj|.ply")
