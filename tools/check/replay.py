"""Keep the state from before a failure, and give the command that repeats it."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files import statefile
from glports.cpu_reference.files.names import as_file_name, printable
from glports.tools.check.cases import Checked
from glports.tools.check.options import CheckOptions
from glports.tools.check.results import Run
from glports.tools.system.terminal import say

FAILURES = Path("glports-failures")


def keep_states(run: Run, options: CheckOptions) -> None:
    """The first failure's state goes where `--save` says. With no failure, the very last state does."""
    failed = [each for each in run.checked if not each.result.ok]
    if options.save and run.checked and not failed:
        last = run.checked[-1]
        statefile.save(options.save, last.case.entry.reference_name, last.case.at(last.result.after))
    for each in failed:
        case = each.case
        name = (
            "-".join(
                map(
                    as_file_name,
                    (case.entry.name, case.variant, case.scene.name, *(["large"] if case.is_large else [])),
                )
            )
            + ".npz"
        )
        path = options.save if options.save and each is failed[0] else FAILURES / name
        state, steps = (
            (case.scene.state, case.steps) if each.result.needs_all_steps else (each.result.before, 1)
        )
        try:
            statefile.save(path, case.entry.reference_name, case.at(state))
        except CannotRun as error:  # the disagreement is still the news
            say(f"no state is kept for a replay: {error}")
            continue
        words = ["glports", "check", case.entry.as_typed, f"--load={path}", f"--steps={steps}"]
        words += [f"--effect={options.effect}"] if options.effect else []
        each.replay = command_line([*words, *repeated(each, options)], sys.platform)


def repeated(checked: Checked, options: CheckOptions) -> Iterator[str]:
    """The flags that a saved state does not hold. It does hold the model, its clips and the view."""
    yield "--cpu" if options.cpu else f"--variant={checked.case.variant}"
    yield from (
        f"--shader={slot}={file}" for slot, file in options.overrides.items() if slot in checked.slots
    )
    if options.slack != 1:
        yield f"--slack={options.slack:g}"
    if options.size:
        yield "--size={}x{}".format(*options.size)
    if options.device.number is not None:
        yield f"--device={options.device.number}"
    if options.device.hidden_window:
        yield "--hidden-window"


def command_line(words: Iterable[str], platform: str) -> str:
    return " ".join(map(quoted_for_windows if platform == "win32" else quoted_for_posix, words))


def quoted_for_posix(word: str) -> str:
    if printable(word) == word:
        return shlex.quote(word)
    # In $'...' the shell itself turns these codes back into the bytes, so none reaches the terminal.
    encoded = word.encode(errors="surrogateescape")
    return "$'" + re.sub(rb"[^\w./=-]", lambda byte: b"\\x%02x" % ord(byte[0]), encoded).decode() + "'"


def quoted_for_windows(word: str) -> str:
    """For PowerShell and cmd alike, where that can be. Forward slashes suit both, and Git Bash too."""
    word = word.replace("\\", "/")
    if re.fullmatch(r"[\w./:=-]+", word):
        return word
    if not re.search('[$`"“”„]', word):
        return f'"{word}"'
    # Within double quotes PowerShell would act on these. Its single quotes, curly or not, are doubled.
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
