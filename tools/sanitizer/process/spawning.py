"""Tell whether a child process could make GL calls that nobody watches."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from glports.tools.sanitizer.process.journal import BOOTSTRAP, FOLDER_VARIABLE, path_of

# These start other programs.
SHELLS = "sh", "bash", "dash", "zsh", "env", "timeout", "nice", "xvfb-run", "cmd", "powershell", "pwsh"
SHELL_SUFFIXES = ".sh", ".bash", ".bat", ".cmd", ".ps1"
SYSTEM_FOLDERS = "/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"  # their scripts name much that they never run
ONLY_MENTION = "echo", "printf", "which", "type", "unset"  # these do not run their arguments
PYTHON = re.compile(r"(\$\{?)?python[\d.]*[wt]?(\}|:-.*)?|pyw?")  # or a variable of that name
SKIPS_SITECUSTOMIZE = re.compile(r"-[a-zA-Z]*[IES][a-zA-Z]*")  # matches a flag of Python's
CHANGES_PATH = re.compile(  # other than by adding to it
    r"PYTHONPATH=(?!\S*[$%]\{?PYTHONPATH)|(unset|-u)\s[\w ]*PYTHONPATH|\benv\s+(-i?|--ignore-environment)\s",
    re.IGNORECASE,
)
GL_LIBRARY = re.compile(rb"lib(GL|EGL|OpenGL|GLESv2|glfw|glut)\.so|OpenGL\.framework|(?i:opengl32\.dll)")
DRIVER = re.compile(rb"/lib((GLX|EGL)_\w+|OSMesa)\.so")  # libGL loads one only when it is used
OWN_PROGRAMS = b"glports.tools.programs."  # such as the tessellator, which is not to be watched


def split_command(command: Any) -> list[str]:
    """Return a command's arguments. On Windows it comes as one line, in which quotes keep each whole."""
    if isinstance(command, str):
        return [each.replace('"', "") for each in re.findall(r'(?:"[^"]*"|[^\s"])+', command)]
    return [os.fsdecode(each) for each in command] if isinstance(command, list | tuple) else []


def program_name(program: str | Path) -> str:
    return Path(program).name.lower().removesuffix(".exe")


def describe_unfollowed(command: list[str]) -> str:
    return f"the child process {' '.join(command[:3])}, which could not be followed"


def may_run_unwatched(
    arguments: list[str], environment: Mapping[str, str], folder: str = "", scripts: tuple[Path, ...] = ()
) -> bool:
    """Say whether a command starts a Python that lacks our bootstrap, or a program linked with OpenGL.

    It runs in `folder`. `scripts` are those that have led to it, which are not read again.
    """
    name = program_name(arguments[0])
    if name in SHELLS:
        return has_unwatched_command(" ".join(arguments), environment, folder, scripts)
    if PYTHON.fullmatch(name):  # by its name alone, since a space in its path has split it
        # Only the end of the path is compared, since this process may have another copy of glports.
        folders = (Path(each).parts[-3:] for each in environment.get("PYTHONPATH", "").split(os.pathsep))
        has_bootstrap = FOLDER_VARIABLE in environment and BOOTSTRAP.parts[-3:] in folders
        flags = takewhile(lambda each: each.startswith("-") and each not in ("-c", "-m"), arguments[1:])
        return not has_bootstrap or any(map(SKIPS_SITECUSTOMIZE.fullmatch, flags))
    with suppress(OSError, ValueError):
        local = Path(folder, arguments[0])
        program = local if local.is_file() else Path(shutil.which(arguments[0]) or "")
        if program in scripts:
            return False
        with program.open("rb") as file:
            head = file.read(1 << 20)  # the names of its libraries come early
        if b"\0" in head:
            return bool(GL_LIBRARY.search(head)) and os.access(program, os.X_OK)
        if not program.as_posix().startswith(SYSTEM_FOLDERS):
            text = script_commands(head.decode(errors="replace"), program.suffix, arguments)
            return has_unwatched_command(text, environment, folder, (*scripts, program))
    return False


def script_commands(text: str, suffix: str, arguments: list[str]) -> str:
    """Return a shell script's text with its arguments filled in, or the `#!` line of any other script."""
    first = text.partition("\n")[0].removeprefix("#!") if text.startswith("#!") else ""
    if suffix not in SHELL_SUFFIXES and not re.search(r"\b(ba|da|z|k)?sh\b", first):
        return first
    given = {str(n): each for n, each in enumerate(arguments)} | dict.fromkeys("@*", " ".join(arguments[1:]))
    text = re.sub(r"(?m)(^|\s)#.*", "", text).replace("\\\n", " ")
    return re.sub(r"\$\{?([\d@*])\}?", lambda found: given.get(found[1], ""), text)


def has_unwatched_command(
    text: str, environment: Mapping[str, str], folder: str, scripts: tuple[Path, ...]
) -> bool:
    """Look through a shell's text. Any word may name a program, unless it is one that is only printed."""
    inherited = {} if CHANGES_PATH.search(text) else environment
    for command in re.split(r"[\n;&|()`]", text):
        words = re.findall(r"[^\s'\"]+", command)
        for start, word in enumerate(words):
            if word in ONLY_MENTION:
                break
            if program_name(word) not in SHELLS and may_run_unwatched(
                words[start:], inherited, folder, scripts
            ):
                return True
            if PYTHON.fullmatch(program_name(word)):  # the rest are its arguments
                break
    return False


def unwatched_descendants(process: int, shared: Path, parent_command: bytes = b"") -> Iterator[str]:
    """Describe the processes below this one that have loaded a driver and have no journal. Only Linux tells.

    That finds what no command line shows, such as a program that `make` starts.
    """
    files = Path(f"/proc/{process}")
    with suppress(OSError):  # it may end at any time
        command = (files / "cmdline").read_bytes()
        # Between fork and exec, a child has its parent's command and its parent's libraries.
        is_other = command not in (b"", parent_command) and OWN_PROGRAMS not in command
        has_journal = path_of(shared, process).exists  # asked twice, since it may be starting
        if (
            is_other
            and not has_journal()
            and DRIVER.search((files / "maps").read_bytes())
            and not has_journal()
        ):
            yield describe_unfollowed(os.fsdecode(command).rstrip("\0").split("\0"))
        for thread in files.glob("task/*"):
            for child in (thread / "children").read_text().split():
                yield from unwatched_descendants(int(child), shared, command)
