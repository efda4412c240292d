"""All that touches numba itself: how a function is compiled, cached, vectorised and shared among threads."""
