"""shaders/PORT/survivors.toml: the mutants that no check can catch, each with its reason."""

import tomllib
from functools import cache

from glports.ports.support.glsl import STOCK

# Equivalent: it computes the same. Unobservable: it is wrong, and the driver hides that.
KINDS = ("equivalent", "unobservable")


@cache
def listed(slot: str) -> dict[str, tuple[str, str]]:
    """The kind and the reason, by a mutant's label."""
    folder, _, name = slot.partition("/")
    path = STOCK / folder / "survivors.toml"
    groups = tomllib.loads(path.read_text("utf-8")).get(name, []) if path.is_file() else []
    return {
        label: (kind, group[kind])
        for group in groups
        for kind in KINDS
        if kind in group
        for label in group["mutants"]
    }
