"""Who is to be told when numba compiles. Importing this does not import numba."""

from collections.abc import Callable

# Each is given the module of the function whose compilation begins, and then None when it is over.
LISTENERS: list[Callable[[str | None], None]] = []
