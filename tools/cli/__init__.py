"""The `glports` command. It exits with 0 when done, 1 when GPU and CPU disagree, and 2 when it cannot run.

Flags are parsed here, and go no further than this package: the rest of the tools take typed values.
"""

from glports.tools.system.search_path import standard_library_first

with standard_library_first():  # PYTHONPATH may hold the modules of a program that is to be watched
    from glports.tools.cli.program import main, run

__all__ = ["main", "run"]
