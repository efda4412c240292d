"""Judging a port by its twin. Start with lockstep.py, and then portcheck.py."""
