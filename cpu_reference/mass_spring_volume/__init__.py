"""A block of jelly: springs in three dimensions. The port is ports/mass_spring_volume.py."""
