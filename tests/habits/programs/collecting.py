"""The glports command, with Python's garbage collected before each link.

PyOpenGL's own copy of a string lives on until the collector happens to run. This makes sure that it has.
"""

import gc
import sys

from glports.ports.support.shaders import ShaderSet
from glports.tools.cli import main

link = ShaderSet.link


def link_after_collecting(shaders, program):
    gc.collect(generation=1)  # the copies are young, and a full collection is slow
    link(shaders, program)


if __name__ == "__main__":
    ShaderSet.link = link_after_collecting
    sys.exit(main(sys.argv[1:]))
