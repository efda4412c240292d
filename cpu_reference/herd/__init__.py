"""Boids drawn as animated models. The port is ports/herd.py."""
