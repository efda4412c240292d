"""The particle effects as turning quads from an atlas. The port is ports/particles_quads.py."""
