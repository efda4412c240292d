"""The particle effects with every particle stepped at once. The port is ports/particles_gpu.py."""
