"""The `glports` command. It exits with 0 when done, 1 when GPU and CPU disagree, 2 when it cannot run."""

import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from glports.cpu_reference.errors import CannotRun
from glports.tools.arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ÷
    arguments = parser().parse_args(argv)
    try:
        if not getattr(arguments, "cpu", False) and arguments.command != "bench":
            import_module("glports.ports.support.libraries").require_opengl()
        # Imported only now, so that --help is instant and --cpu never touches OpenGL.
        with import_module("glports.tools.compiling").announced():
            return import_module(f"glports.tools.commands.{arguments.command}").main(arguments)
    except CannotRun as error:
        print(f"glports: {error}", file=sys.stderr)
    except MemoryError:
        print("glports: there is not enough memory; try a smaller --count or --size", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2
