"""`python -m glports.tools` is the `glports` command."""

import sys

from glports.tools.cli import main

if __name__ == "__main__":
    sys.exit(main())
