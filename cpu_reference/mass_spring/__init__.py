"""Masses and springs, after Movania's "Mass spring system in OpenGL 3.3". See ports/mass_spring.py."""
