"""Cloth on a moving body. The port is ports/cape.py."""
