"""`glports export`"""

from argparse import Namespace

from glports.tools.catalog import find
from glports.tools.catalog.overrides import overrides_of
from glports.tools.cli.typed import choice_of, device_of
from glports.tools.export.writer import export
from glports.tools.system.terminal import say


def main(flags: Namespace) -> int:
    entry = find(flags.port)
    variant = flags.variant or entry.spec.default_variant
    folder = flags.folder.expanduser()
    overrides = overrides_of(flags.shader, [entry])
    files = export(entry, choice_of(flags), variant, overrides, device_of(flags), folder)
    say(f"{folder}: {len(files)} files. There, run `pip install -r requirements.txt` and `python main.py`")
    return 0
