"""Bartlomiej Filipek's "Flexible particle system". The port is ports/particles.py."""
