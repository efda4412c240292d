"""The kinds of value that a flag can take. Each refuses bad text with a message that says what it wants."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path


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
    return int(found[1]), int(found[2])


def assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name and value):
        raise ArgumentTypeError(f"takes a name, = and a value, not {text!r}")
    return name.strip(), value


def file(*suffixes: str) -> Callable[[str], Path]:
    """For an output. It is refused now, not after the work, if it plainly cannot be written."""

    def parse(text: str) -> Path:
        path = Path(text).expanduser()
        if path.suffix.lower() not in suffixes or path.is_dir():
            raise ArgumentTypeError(f"takes a file name that ends in {' or '.join(suffixes)}, not {text!r}")
        return path

    return parse


def invocation(text: str) -> tuple[int, int, int]:
    """X, X,Y or X,Y,Z. What is left out is 0."""
    if not re.fullmatch(r"\d+(,\d+){0,2}", text):
        raise ArgumentTypeError(f"{text!r} is not an invocation, such as 5,0,0")
    x, y, z, *_ = *map(int, text.split(",")), 0, 0
    return x, y, z
