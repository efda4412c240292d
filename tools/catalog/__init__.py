"""Finding ports, and making their scenes. Nothing registers a port: its file is all that there is."""

from glports.tools.catalog.entry import Entry, entries, find, working

__all__ = ["Entry", "entries", "find", "working"]
