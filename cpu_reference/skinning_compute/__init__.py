"""Morphs, linear or dual-quaternion skinning, and crowds. The port is ports/skinning_compute.py."""
