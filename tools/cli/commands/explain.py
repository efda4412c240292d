"""`glports explain`"""

from argparse import Namespace

from glports.tools.cli.watched import program_of
from glports.tools.explain import telling
from glports.tools.explain.asking import ask
from glports.tools.explain.explanation import Wishes
from glports.tools.system.terminal import say, show, show_json


def main(flags: Namespace) -> int:
    program = program_of(flags)
    wishes = Wishes(flags.frame, flags.pixel, bool(flags.report), flags.timeout)
    explanation, report = ask(program.name, program.words, wishes, keeps_stdout=flags.json)
    if flags.json:
        show_json(telling.as_json(explanation, report))
    else:
        show("\n".join(telling.lines_of(explanation, report)))
    if flags.report:
        from glports.tools.explain.page import write_report  # slow to import

        write_report(flags.report, program.name, explanation, report)
    if explanation.trouble:
        say(f"glports: {program.name}: {explanation.trouble}")
        return 2
    return 1 if explanation.is_blank or report.errors else 3 if report.not_run else 0
