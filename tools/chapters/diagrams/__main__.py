"""Remakes the chapters' diagrams: `python -m glports.tools.chapters.diagrams docs/diagrams`

Names of diagrams may follow the folder. Then only those are remade. None needs OpenGL.
"""

import sys
from pathlib import Path

from glports.cpu_reference.errors import choose
from glports.tools.chapters.diagrams import boids, instancing, particles, skinning, springs
from glports.tools.system.terminal import say

DIAGRAMS = {
    draw.__name__.replace("_", "-"): draw
    for chapter in (instancing, particles, boids, springs, skinning)
    for draw in chapter.DIAGRAMS
}


def main(folder: Path, *names: str) -> None:
    folder.mkdir(exist_ok=True)
    for name in names or DIAGRAMS:
        path = folder / f"{name}.svg"
        path.write_text(choose("diagram", name, DIAGRAMS)().markup(), "utf-8", newline="\n")
        say(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:])
