"""Reads glTF 2.0 into a `Rig`, a set of plain arrays, and poses it. Written from the specification."""
