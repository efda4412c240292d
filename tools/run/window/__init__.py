"""The window of `glports run`. It knows a port only by its `PORT` and the protocols that it follows."""
