"""Particles with a size, sorted from far to near. The port is ports/smoke.py."""
