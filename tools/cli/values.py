"""The kinds of value that a flag can take. Each refuses bad text with a message that says what it wants."""

import math
import os
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

from glports.cpu_reference.files.sequences import FRAME_NUMBER

MOST_PIXELS = 1 << 27  # in one picture


def whole(least: int, greatest: int = 2**62) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,3}(,\d{3}){1,6}|\d{1,19}", text) or int(text.replace(",", "")) < least:
            raise ArgumentTypeError(f"takes a whole number, {least} or more, not {text!r}")
        if (value := int(text.replace(",", ""))) > greatest:
            raise ArgumentTypeError(f"the most is {greatest:,}")
        return value

    return parse


def finite(least: float = -math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (math.isfinite(value := float(text)) and value >= least):
            limit = f", {least:g} or more" if math.isfinite(least) else ""
            raise ArgumentTypeError(f"takes a finite number{limit}, not {text!r}")
        return value

    return number


def size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d{0,5})[xX×]([1-9]\d{0,5})", text)):
        raise ArgumentTypeError(f"takes a width and a height in pixels, such as 1280x720, not {text!r}")
    width, height = int(found[1]), int(found[2])
    if width * height > MOST_PIXELS:
        raise ArgumentTypeError(
            f"the limit is {MOST_PIXELS:,} pixels, such as 16384x8192, and {text} has more"
        )
    return width, height


def assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name and value):
        raise ArgumentTypeError(f"takes a name, = and a value, not {text!r}")
    return name.strip(), value


def path(text: str) -> Path:
    """A shell leaves `~` alone in `--flag=~/file`, and Windows' shells always do."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own raises for a file named ~draft


def file(*suffixes: str) -> Callable[[str], Path]:
    """For an output, whose suffix gives its format."""

    def parse(text: str) -> Path:
        if path(text).suffix.lower() not in suffixes:
            raise ArgumentTypeError(f"takes a file name that ends in {' or '.join(suffixes)}, not {text!r}")
        return path(text)

    return parse


def film(text: str) -> Path:
    """For `--record`. A PNG's name says where each frame's number goes."""
    named = file(".gif", ".webp", ".mp4", ".png")(text)
    if named.suffix.lower() == ".png" and len(FRAME_NUMBER.findall(named.name)) != 1:
        raise ArgumentTypeError(
            f"a PNG's name takes one %d or %04d for the frame's number, as in f%04d.png, not {text!r}"
        )
    return named


def invocation(text: str) -> tuple[int, ...]:
    """X, X,Y or X,Y,Z. Two numbers are a pixel too."""
    if not re.fullmatch(r"\d{1,9}(,\d{1,9}){0,2}", text):
        raise ArgumentTypeError(f"{text!r} is not an invocation or a pixel, such as 5,0,0 or 320,180")
    return tuple(map(int, text.split(",")))


def pixel(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d{1,9},\d{1,9}", text):
        raise ArgumentTypeError(f"{text!r} is not a pixel, such as 320,180")
    return tuple(map(int, text.split(",")))


def names(text: str) -> tuple[str, ...]:
    if not re.fullmatch(r"\w+(,\w+)*", text):
        raise ArgumentTypeError(f"{text!r} is not a list of variables, such as position,speed")
    return tuple(text.split(","))
