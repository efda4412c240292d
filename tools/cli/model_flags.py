"""The flags that choose a glTF model, its clips and its look, and the commands that are about a model."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glports.tools.cli.values import file, finite


def add_model_flags(add: Callable[..., Any]) -> None:
    """For `run`, `check` and `export`."""
    add("--model", type=Path, metavar="FILE", help="a .gltf or .glb, for a skinning port")
    add("--clip", metavar="NAME|INDEX", help="the model's animation; the first by default")


def add_list_flags(listing: ArgumentParser) -> None:
    listing.add_argument("--model", type=Path, metavar="FILE", help="list this file's clips instead")


def add_pose_flags(pose: ArgumentParser) -> None:
    pose.add_argument("model", type=Path, metavar="MODEL")
    pose.add_argument("--clip", metavar="NAME|INDEX", help="without it, the nodes' own transforms")
    pose.add_argument("--time", type=finite(), default=0.0, metavar="SECONDS", help="into the clip")
    pose.add_argument("--scene", metavar="NAME|INDEX", help="of the file; its default one otherwise")
    pose.add_argument("--dual-quaternion", action="store_true", help="in place of glTF's linear blend")
    pose.add_argument("--cpu", action="store_true", help="skin with the numba simulator; needs no OpenGL")
    pose.add_argument("--out", type=file(".npz", ".obj", ".ply"), required=True, metavar="F.npz|.obj|.ply")
