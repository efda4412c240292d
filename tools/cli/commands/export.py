"""`glports export`"""

from argparse import Namespace

from glports.tools.catalog import find
from glports.tools.catalog.effects import effect_file
from glports.tools.catalog.overrides import overrides_of
from glports.tools.cli.typed import choice_of, device_of
from glports.tools.export.writer import export
from glports.tools.system.terminal import say


def main(flags: Namespace) -> int:
    entry = find(flags.port)
    overrides = overrides_of(flags.shader, [entry])
    choice = choice_of(flags)
    with effect_file(flags.effect, [entry], choice):
        files = export(entry, choice, flags.variant, overrides, flags.effect, device_of(flags), flags.folder)
    next_steps = "There, run `pip install -r requirements.txt` and `python main.py`"
    say(f"{flags.folder}: {len(files)} files. {next_steps}")
    return 0
