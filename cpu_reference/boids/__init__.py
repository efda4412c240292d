"""A flock, after Ben Tang's "Boids Simulation". The port is ports/boids.py."""
