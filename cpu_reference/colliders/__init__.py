"""Shapes that boids, particles and cloth stay out of."""
