"""A flock with local rules, which a grid can speed up. The port is ports/boids_grid.py."""
