"""The sanitizer's side in OpenGL: it asks the driver for a command's inputs, runs the machine on them, and
compares what the driver wrote. docs/sanitizer.md describes it."""
