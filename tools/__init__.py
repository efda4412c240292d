"""The `glports` command: the only code, tests aside, that sees both a port and its twin."""
