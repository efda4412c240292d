"""`glports check`"""

from argparse import Namespace
from typing import TYPE_CHECKING

import numba

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files import statefile
from glports.cpu_reference.files.output import require_writable
from glports.cpu_reference.scene import require
from glports.tools.catalog import Entry, find, working
from glports.tools.catalog.effects import effect_file, takes_effects
from glports.tools.catalog.overrides import overrides_of
from glports.tools.check import results
from glports.tools.check.display import PortLines, show_conclusion, show_table
from glports.tools.check.options import CheckOptions
from glports.tools.check.replay import keep_states
from glports.tools.check.results import Run, title_of
from glports.tools.check.runner import check_on_cpu, check_on_gpu
from glports.tools.cli.typed import choice_of, device_of, require_no_gl_flags
from glports.tools.run.outputs import Outputs
from glports.tools.system.terminal import say, show_json

if TYPE_CHECKING:  # it loads OpenGL
    from glports.ports.support.driver import Driver

MOST_JUDGED = 4096 * 4096  # pixels. The twin holds bounds for each, which takes gigabytes


def main(flags: Namespace) -> int:
    require(flags.steps != 0, "a check needs at least one step")
    if flags.size and flags.size[0] * flags.size[1] > MOST_JUDGED:
        raise CannotRun(f"--size: the limit for a check is {MOST_JUDGED:,} pixels, such as 4096x4096")
    if flags.cpu:
        require_no_gl_flags(flags)
    chosen = chosen_ports(flags)
    choice = choice_of(flags)
    options = CheckOptions(
        named=bool(flags.ports),
        cpu=flags.cpu,
        variant=flags.variant,
        steps=flags.steps,
        slack=flags.slack,
        size=flags.size,
        overrides=overrides_of(flags.shader, chosen) if flags.shader else {},
        device=device_of(flags),
        save=flags.save,
        effect=flags.effect,
        keeps_pictures=bool(flags.report),
        # A child process imports its parent's main module again, which only our own command is sure to bear.
        jobs=flags.jobs or (numba.config.NUMBA_NUM_THREADS if flags.is_command else 0),
        timeout=flags.timeout
        or (1800 if flags.count or flags.load or flags.model or flags.mesh or flags.size else 60),
    )
    for entry in chosen if flags.pictures else ():
        require_writable(flags.pictures / f"{entry.name}.png")

    is_output_taken = flags.json or flags.cases  # so the lines for the ports go to standard error
    with effect_file(flags.effect, chosen, choice):
        if flags.cpu:
            run = check_on_cpu(chosen, choice, options, PortLines(title_of(None), is_output_taken))
            return conclude(run, None, options, flags)
        from glports.tools.system.contexts import chosen_device  # it loads OpenGL

        with chosen_device(options.device) as driver:
            run = check_on_gpu(chosen, choice, options, driver, PortLines(title_of(driver), is_output_taken))
            return conclude(run, driver, options, flags)


def conclude(run: Run, driver: "Driver | None", options: CheckOptions, flags: Namespace) -> int:
    """Write the outputs and give the verdict. Whatever happens to them, the verdict is not lost."""
    outputs = Outputs()
    try:
        with outputs.apart():
            keep_states(run, options)
        if flags.report:
            from glports.tools.report import write_report  # slow to import

            with outputs.apart():
                write_report(flags.report, run)
        if driver:
            take_pictures(run, driver, options, flags, outputs)
    finally:
        if flags.json:
            show_json(results.as_json(run))
        elif flags.cases:
            show_table(run)
        show_conclusion(run, stderr=flags.json)
    return outputs.exit_code(run.ok)


def chosen_ports(flags: Namespace) -> list[Entry]:
    """Those named, or else all that the other flags can apply to."""
    if flags.ports:
        return [find(name) for name in dict.fromkeys(flags.ports)]
    if flags.load:
        return [find(statefile.load(flags.load).port)]
    chosen = [entry for entry in working(gl=not flags.cpu) if entry.takes_models or not flags.model]
    if flags.cpu:
        chosen = [entry for entry in chosen if not entry.additions.names]
    if flags.model and flags.count:
        chosen = [entry for entry in chosen if entry.takes_crowds]
    if flags.mesh:
        chosen = [entry for entry in chosen if entry.reference.mesh_recipe]
    elif flags.effect:
        chosen = [entry for entry in chosen if takes_effects(entry)]
    elif flags.scene is not None and not flags.model:
        chosen = [entry for entry in chosen if flags.scene in entry.recipes]
        require(chosen, f"no port has the scene {flags.scene!r}; see `glports list`")
    if flags.variant is not None:
        chosen = [entry for entry in chosen if flags.variant in entry.spec.variants]
        require(chosen, f"no port has the variant {flags.variant!r}; see `glports list`")
    return chosen


def take_pictures(
    run: Run, driver: "Driver", options: CheckOptions, flags: Namespace, outputs: Outputs
) -> None:
    from glports.tools.run.headless import photograph, portrait, require_harmless  # these load OpenGL
    from glports.tools.run.pictures import save_picture
    from glports.tools.system.contexts import gl_errors

    if flags.screenshot and run.checked:
        shown = next((each for each in run.checked if not each.result.ok), run.checked[-1])
        with outputs.apart(), gl_errors():
            require_harmless(shown.case.entry, run.checked)
            photograph(shown, options.overrides, flags.screenshot, options.size, flags.plain)
    for entry in dict.fromkeys(each.case.entry for each in run.checked) if flags.pictures else ():
        path = flags.pictures / f"{entry.name}.png"
        with outputs.apart(), gl_errors():
            require_harmless(entry, run.checked)
            save_picture(path, portrait(entry, driver, options.overrides, flags.plain))
            say(f"a picture: {path}")
