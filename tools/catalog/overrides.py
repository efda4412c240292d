"""A user's own shaders, in place of the stock ones."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from glports.cpu_reference.errors import CannotRun, choose
from glports.ports.support.glsl import STOCK, lines_of, slots_of
from glports.tools.catalog.entry import Entry


def overrides_of(pairs: Iterable[tuple[str, str]], entries: Iterable[Entry] = ()) -> dict[str, Path]:
    """From the `--shader` flags. A slot is a stock one, or one that a user's own port has beside it."""
    folders = sorted(folder.name for folder in STOCK.iterdir() if folder.is_dir())
    slots = {slot: slot for folder in folders for slot in slots_of(folder)}
    slots |= {slot: slot for entry in entries if not entry.is_stock for slot in entry.slots}
    overrides = {choose("shader slot", slot, slots): Path(file).expanduser() for slot, file in pairs}
    for path in overrides.values():
        lines_of(path)  # a missing file is reported before any work is done
    return overrides


def require_loaded(overrides: Mapping[str, Path], loaded: set[str]) -> None:
    """Otherwise a shader that never ran would seem to have passed."""
    if unused := sorted(overrides.keys() - loaded):
        raise CannotRun(
            f"nothing here loads {', '.join(unused)}; what is loaded: {', '.join(sorted(loaded))}"
        )
