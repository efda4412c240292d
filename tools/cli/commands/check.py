"""`glports check`"""

from argparse import Namespace

from glports.cpu_reference import statefile
from glports.cpu_reference.scene import require
from glports.tools.catalog import Entry, find, working
from glports.tools.catalog.choice import Choice
from glports.tools.catalog.overrides import overrides_of
from glports.tools.check import results
from glports.tools.check.options import CheckOptions
from glports.tools.check.replay import keep_states
from glports.tools.check.results import Run
from glports.tools.check.runner import check_on_cpu, check_on_gpu
from glports.tools.cli.typed import choice_of, device_of, require_no_gl_flags
from glports.tools.system.terminal import say, show_json


def main(flags: Namespace) -> int:
    require(flags.steps != 0, "a check needs at least one step")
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
    )
    run = (
        check_on_cpu(chosen, choice, options) if flags.cpu else with_pictures(chosen, choice, options, flags)
    )
    keep_states(run, options)
    if flags.report:
        from glports.tools.report import write_report  # slow to import

        write_report(flags.report, run)
    if flags.json:
        show_json(results.as_json(run))
    results.show_results(run, stderr=flags.json)
    return 0 if run.ok else 1


def chosen_ports(flags: Namespace) -> list[Entry]:
    """Those named, or else all that the other flags can apply to."""
    if flags.ports:
        return [find(name) for name in dict.fromkeys(flags.ports)]
    if flags.load:
        return [find(statefile.load(flags.load).port)]
    chosen = [entry for entry in working(gl=not flags.cpu) if entry.takes_models or not flags.model]
    if flags.model and flags.count:
        chosen = [entry for entry in chosen if entry.takes_crowds]
    if flags.scene is not None and not flags.model:
        chosen = [entry for entry in chosen if flags.scene in entry.recipes]
        require(chosen, f"no port has the scene {flags.scene!r}; see `glports list`")
    if flags.variant is not None:
        chosen = [entry for entry in chosen if flags.variant in entry.spec.variants]
        require(chosen, f"no port has the variant {flags.variant!r}; see `glports list`")
    return chosen


def with_pictures(chosen: list[Entry], choice: Choice, options: CheckOptions, flags: Namespace) -> Run:
    """The check on the GPU, and then the pictures that were asked for."""
    from glports.tools.run.headless import photograph, portrait  # these load OpenGL
    from glports.tools.run.pictures import save_picture
    from glports.tools.system.contexts import chosen_device

    with chosen_device(options.device) as driver:
        run = check_on_gpu(chosen, choice, options, driver)
        if flags.screenshot:
            shown = next((each for each in run.checked if not each.result.ok), run.checked[-1])
            photograph(shown.case, shown.result.after, options.overrides, flags.screenshot, options.size)
        for entry in dict.fromkeys(each.case.entry for each in run.checked) if flags.pictures else ():
            path = flags.pictures / f"{entry.name}.png"
            save_picture(path, portrait(entry, driver, options.overrides))
            say(f"a picture: {path}")
    return run
