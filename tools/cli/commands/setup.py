"""`glports setup`"""

from argparse import Namespace

from glports.tools.system import glslang
from glports.tools.system.terminal import say


def main(flags: Namespace) -> int:
    if not glslang.found():
        say(f"Fetching glslang from conda-forge into {glslang.HOME}.")
        glslang.set_up()
    say(f"The sanitizer uses {glslang.require()}.")
    return 0
