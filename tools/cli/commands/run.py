"""`glports run`, which is also what `python PORT.py` does."""

from argparse import Namespace

from glports.cpu_reference.files import statefile
from glports.cpu_reference.scene import require
from glports.tools.catalog import Entry, find
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.effects import EffectFile, effect_file
from glports.tools.catalog.overrides import overrides_of
from glports.tools.cli.typed import choice_of, device_of, require_no_gl_flags
from glports.tools.run.options import RunOptions
from glports.tools.run.stepping import run_on_cpu


def main(flags: Namespace) -> int:
    return run_entry(find(flags.port), flags)


def run_entry(entry: Entry, flags: Namespace) -> int:
    choice = choice_of(flags)
    with effect_file(flags.effect, [entry], choice) as effects:
        if flags.cpu:
            require_no_gl_flags(flags)
            last = run_on_cpu(entry, choice, flags.steps)
            if flags.save:
                statefile.save(flags.save, entry.reference_name, last)
        else:
            run_on_gpu(entry, choice, effects, flags)
    return 0


def run_on_gpu(entry: Entry, choice: Choice, effects: EffectFile | None, flags: Namespace) -> None:
    """The imports are here because they load OpenGL and the window system."""
    require(
        entry.spec.has_attachments or not flags.attachments,
        f"{entry.name} has no --attachments; skinning_deferred has",
    )
    if flags.transparent:
        pictures = [path for path in (flags.screenshot, flags.record) if path]
        require(
            pictures or not (flags.headless or flags.hidden_window),
            "--transparent is for --screenshot and --record, and there is neither",
        )
        for path in pictures:
            require(
                path.suffix.lower() in (".png", ".webp"),
                f"--transparent: a {path.suffix} cannot hold a smooth alpha; use .png, or .webp to record",
            )
    options = RunOptions(
        variant=flags.variant,
        overrides=overrides_of(flags.shader, [entry]),
        effects=effects,
        steps=flags.steps,
        size=flags.size,
        device=device_of(flags),
        screenshot=flags.screenshot,
        attachments=flags.attachments,
        record=flags.record,
        transparent=flags.transparent,
        save=flags.save,
    )
    if flags.headless or flags.hidden_window:
        from glports.tools.run.headless import run_headless

        run_headless(entry, choice, options)
    else:
        require(flags.device is None, "--device needs --headless: a window is on its display's device")
        from glports.tools.run.window.running import run_in_window

        run_in_window(entry, choice, options)
