"""Particles born on a moving body. The port is ports/sparks.py."""
