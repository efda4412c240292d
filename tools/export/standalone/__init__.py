"""Code that only exported programs run.

head.py is put before an exported port, and main.py after it. jit.py and shaders.py take the place of
modules of glports that do far more than a stand-alone program needs.
"""
