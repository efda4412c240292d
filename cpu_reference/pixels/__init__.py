"""A rasteriser that says what each pixel may hold, given all that OpenGL leaves to the driver.

A port's picture.py follows the pipeline: a bounded vertex rule, then `triangles` or `points`, then a
bounded fragment rule, then a `Canvas` to lay the fragments on. docs/check.md explains the method.
"""
