"""`glports bench`. docs/speed.md gives the method and the figures; rows.py is the place to start."""
