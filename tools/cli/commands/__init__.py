"""One module for each command. Its `main(flags)` does the work, and returns the exit code."""
