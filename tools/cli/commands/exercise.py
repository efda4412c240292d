"""`glports exercise`"""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from glports.cpu_reference.errors import CannotRun, choose
from glports.cpu_reference.files.output import failures_of
from glports.cpu_reference.scene import require
from glports.ports.support.libraries import require_opengl
from glports.tools.cli.typed import device_of
from glports.tools.exercises.catalogue import Exercise, exercises
from glports.tools.exercises.starter import file_of, solution, task_page, write_folder
from glports.tools.run.outputs import Outputs
from glports.tools.run.pictures import save_picture
from glports.tools.system.terminal import console, show, show_json, table

PICTURE = "yours-and-right.png"


def main(flags: Namespace) -> int:
    if flags.name is None:
        for flag in ("run", "check", "solution"):
            require(
                not getattr(flags, flag), f"--{flag} needs an exercise's name; `glports exercise` lists them"
            )
        show_list(flags.json)
        return 0
    require(not flags.json, "--json is for the list of exercises; leave out the name")
    exercise = choose("exercise", flags.name, exercises())
    if not (flags.run or flags.check):
        show(solution(exercise) if flags.solution else start(exercise))
        return 0

    file = exercise.source if flags.solution else file_of(exercise)
    require(file.is_file(), f"there is no {file} here; `glports exercise {exercise.name}` writes it")
    require_opengl()
    if flags.check:
        return check(exercise, file, flags)
    from glports.tools.exercises.window import run_exercise  # it loads OpenGL

    run_exercise(exercise, file, device_of(flags))
    return 0


def show_list(as_json: bool) -> None:
    listed = exercises().values()
    if as_json:
        show_json([{"name": each.name, "chapter": each.chapter, "title": each.title} for each in listed])
        return
    rows = table(["chapter", "name", "you write", "in", "OpenGL"], [], "Mac")
    for each in listed:
        mac = "yes" if each.runs_on_a_mac else "no"
        rows.add_row(each.chapter, each.name, each.title, each.language, each.setup.opengl, mac)
    console().print(rows)
    show(f"\nTo begin: glports exercise {next(iter(exercises()))}")


def start(exercise: Exercise) -> str:
    file = file_of(exercise)
    is_new = write_folder(exercise)
    news = f"Your file is {file}" if is_new else f"{file} was there already, and has been left as it is"
    return f"{task_page(exercise)}\n{news}. This page is README.md, beside it."


def check(exercise: Exercise, file: Path, flags: Namespace) -> int:
    from glports.tools.exercises.marking import marked, marks  # it loads OpenGL

    picture = file.with_name(PICTURE)
    outputs = Outputs()
    if not flags.solution:
        with outputs.apart(), failures_of(picture):
            picture.unlink(missing_ok=True)  # it is of an earlier answer
    arguments = exercise, file, device_of(flags), not flags.solution
    # A child process imports its parent's main module again, which only our own command is sure to bear.
    if flags.is_command:
        with closing(marks(*arguments)) as in_a_child:
            if isinstance(mark := next(in_a_child), CannotRun):
                raise mark
    else:
        mark = marked(*arguments)

    verdict, style = ("right", "green") if mark.is_right else ("not yet", "red")
    console().print(f"{exercise.name}{' (the solution)' * flags.solution}: {verdict}", style=style)
    show(mark.feedback)
    if not flags.solution:
        if mark.picture is not None:
            with outputs.apart():
                save_picture(picture, mark.picture)
                alike = " They look alike: the eye would miss this fault." * mark.looks_right
                show(f"\nYour picture is beside the right one in {picture}.{alike}")
        if not mark.can_be_shown:
            show("\nThere is no picture, because this code would stop with an error, or could hang a GPU.")
        show(what_next(exercise) if mark.is_right else f"Hints are in {file.with_name('hints.md')}.")
    return outputs.exit_code(mark.is_right)


def what_next(exercise: Exercise) -> str:
    names = list(exercises())
    if not (later := names[names.index(exercise.name) + 1 :]):
        return "That was the last exercise."
    return f"Read on in docs/{exercises()[later[0]].chapter}.md. The next exercise is {later[0]}."
