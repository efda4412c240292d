"""The sanitizer. A command passes through once, in one direction:

    calls (seeing them) -> snapshot (what it was given) -> hazards (between commands) -> verdict (findings)

watcher.py drives those. block.py is `with sanitize()`, and apart/ is the inside of `glports sanitize`.
Nothing here imports OpenGL.GL, because a program may have settings to make before it does that itself.
"""
