"""The two ways in: the `glports` command, and a port that is run as a script."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING, Any, NoReturn

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.names import printable
from glports.ports.support.libraries import require_opengl
from glports.tools.cli.arguments import parser, script_parser
from glports.tools.cli.outputs import try_outputs
from glports.tools.system.blame import port_errors
from glports.tools.system.search_path import standard_library_first
from glports.tools.system.streams import private_output

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.spec import PortSpec


@standard_library_first()
def main(argv: Sequence[str] | None = None) -> int:
    flags = parser().parse_args(argv)
    flags.is_command = argv is None

    def command() -> int:
        if flags.is_command and flags.json and sys.stdout:
            sys.stdout = private_output()
        try_outputs(flags)
        if flags.needs_gl and not flags.cpu:
            require_opengl()
        # Imported only now, so that --help is instant and --cpu never touches OpenGL.
        return import_module(f"glports.tools.cli.commands.{flags.command}").main(flags)

    # These two run someone else's program. Ctrl-C ends only that, and the report follows.
    return exit_code_of(command, owns_signals=flags.command not in ("sanitize", "explain"))


def run(port: "PortSpec[Any]") -> NoReturn:
    """The last line of a port. It runs the port with the flags of `glports run`, and ends the process."""
    script = sys.modules["__main__"]
    flags = script_parser((script.__doc__ or "").partition("\n")[0]).parse_args()

    def command() -> int:
        from glports.tools.catalog import Entry
        from glports.tools.cli.commands.run import run_entry

        try_outputs(flags)
        if not flags.cpu:
            require_opengl()
        return run_entry(Entry.of_script(script, port), flags)

    sys.exit(exit_code_of(command))


def exit_code_of(command: Callable[[], int], owns_signals: bool = True) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ÷
    from glports.tools.system.signals import Stopped, stoppable  # here, so that --help is instant
    from glports.tools.system.terminal import LAYOUT

    try:
        with stoppable() if owns_signals else nullcontext():
            from glports.tools.system.compiling import announced

            with port_errors(), announced():
                return command()
    except CannotRun as error:
        print(printable(f"glports: {error}", keep=LAYOUT), file=sys.stderr)
    except MemoryError:
        print("glports: there is not enough memory; try a smaller --count or --size", file=sys.stderr)
    except Stopped as stop:
        return stop.exit_code
    except KeyboardInterrupt:
        return 130
    return 2
