"""One module for each `glports` command. Its `main(flags)` returns the exit code."""
