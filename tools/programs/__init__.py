"""Small programs that the other tools start, each in a process of its own."""

import sys

from glports.tools.system.search_path import pyopengl_folder, standard_folders

if (
    sys.argv[0] == "-m"
):  # one of them is starting, in the folder and with the PYTHONPATH of the user's program
    sys.path[:0] = [*standard_folders(), *filter(None, [pyopengl_folder()])]
