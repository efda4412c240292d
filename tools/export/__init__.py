"""`glports export`: a port as a program of its own, cut from the port's own source. Start with writer.py."""
