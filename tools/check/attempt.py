"""Check one case. Whatever goes wrong with a stock port is that case's failure, and the rest go on."""

from collections.abc import Callable
from dataclasses import replace

from glports.tools.check.cases import Case, Checked, Remembering, check_simulator
from glports.tools.check.lockstep import Result
from glports.tools.check.options import CheckOptions
from glports.tools.system.blame import BrokenPort, port_errors


def failed(case: Case, why: str, has_died: bool = False) -> Checked:
    result = Result(case.scene.state)
    result.failure = why
    result.needs_all_steps = True
    return Checked(case, result, has_died=has_died)


class Attempts:
    """Variants of one scene mostly pass through the same states, and then share the twin's answers."""

    def __init__(self, options: CheckOptions, on_step: Callable[[], None] = lambda: None) -> None:
        self.options = options
        self.on_step = on_step
        self.scene: tuple[object, ...] = ()
        self.answers: dict[bytes, object] = {}

    def check(self, case: Case) -> Checked:
        options = self.options
        if options.cpu:
            return check_simulator(case, options.slack, self.on_step)
        from glports.ports.support.shaders import ShaderError  # these load OpenGL
        from glports.tools.check.portcheck import SIZE, check_port

        if self.scene != (scene := (case.entry, case.scene.name, case.is_large)):
            self.scene, self.answers = scene, {}
        shares = (
            len(case.entry.spec.variants) > 1 and case.steps * len(case.scene.state["position"]) < 500_000
        )
        remembering = Remembering(**vars(case), answers=self.answers) if shares else case
        try:
            with port_errors():
                checked = check_port(
                    remembering,
                    options.overrides,
                    options.slack,
                    options.size or SIZE,
                    on_step=self.on_step,
                )
        except (ShaderError, BrokenPort) as error:
            if not case.entry.is_stock:
                raise
            return failed(case, str(error))
        if not options.keeps_pictures:  # they are large
            checked.canvas = checked.drawn = None
        return replace(checked, case=case)
