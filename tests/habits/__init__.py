"""Habits that are reported of other drivers, laid over Mesa's llvmpipe.

They show how glports meets each habit. They are no GPU, and no stand-in for a run on one.

    names.py        the habits, and the two sets of them
    environment.py  builds the library, and gives the environment that switches habits on
    driver/         the library. It lies below PyOpenGL and the sanitizer, so neither knows of it
    evidence.py     finds out which habits are really on, with programs/probes.py
    __main__.py     the command that .ci/on uses

Whom a habit is reported of, and by which source, is written beside the code that imitates it.
"""
