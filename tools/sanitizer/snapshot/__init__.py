"""Asking the driver for all that a command was given. GL state is left as it was."""
