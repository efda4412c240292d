"""Running a port: in a window, without one, or on the CPU."""
