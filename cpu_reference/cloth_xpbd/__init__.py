"""Cloth of any triangle mesh, by extended position-based dynamics (XPBD), which stays out of itself."""
