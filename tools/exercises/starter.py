"""Cut an exercise's gaps out of the real code, and write the student's folder."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from textwrap import dedent, indent

from glports.cpu_reference.files.output import whole_file
from glports.tools.exercises.catalogue import Exercise, Gap, exercises
from glports.tools.system.excerpts import indent_of, span

FOLDER = "exercises"
START, END = "YOUR CODE", "END OF YOUR CODE"
TASK = """\
# {title}

{task}
Edit `{file}`, where it says `{start}`.
The chapter is docs/{chapter}.md, and [hints.md](hints.md) has hints.{primer}

    glports exercise {name} --run         # a window that shows and marks each save
    glports exercise {name} --check       # marks it, and says what is wrong
    glports exercise {name} --solution    # prints the answer

It needs OpenGL {opengl}, which a Mac {mac}.
To start again, delete `{file}` and run `glports exercise {name}`.
"""


def comment(exercise: Exercise, words: str) -> str:
    return f"{'//' if exercise.slot else '#'} {words}"


def cut(exercise: Exercise) -> tuple[list[str], list[slice]]:
    """The lines of the real code, and which of them each gap takes."""
    lines = exercise.source.read_text("utf-8").splitlines()
    return lines, [span(lines, gap.first, gap.last, gap.after) for gap in exercise.gaps]


def filled(exercise: Exercise, answers: Sequence[str]) -> str:
    """The whole file, with this code in each gap."""
    lines, spans = cut(exercise)
    for taken, answer in reversed(list(zip(spans, answers, strict=True))):
        lines[taken] = indent(answer, " " * indent_of(lines[taken.start])).splitlines()
    return "\n".join(lines) + "\n"


def between_markers(exercise: Exercise, gap: Gap, code: str) -> str:
    start, end = comment(exercise, f"{START}: {gap.todo}"), comment(exercise, END)
    return f"{start}\n{code}\n{end}"


def starter(exercise: Exercise) -> str:
    return filled(exercise, [between_markers(exercise, gap, gap.stub) for gap in exercise.gaps])


def answers(exercise: Exercise) -> list[str]:
    """What the real code has in each gap."""
    lines, spans = cut(exercise)
    return [dedent("\n".join(lines[taken])) for taken in spans]


def solution(exercise: Exercise) -> str:
    pairs = zip(exercise.gaps, answers(exercise), strict=True)
    return "\n\n".join(between_markers(exercise, gap, answer) for gap, answer in pairs)


def lines_in(file: Path) -> list[str]:
    return file.read_text("utf-8-sig", errors="replace").split("\n")


def own_lines(exercise: Exercise, file: Path) -> list[int]:
    """The numbers of the lines that are not the code round the gaps. The markers may have been deleted."""
    given = filled(exercise, [""] * len(exercise.gaps)).split("\n")
    lines = lines_in(file)
    blocks = SequenceMatcher(None, given, lines, autojunk=False).get_matching_blocks()
    kept = {block.b + n for block in blocks for n in range(block.size)}
    return [n + 1 for n, line in enumerate(lines) if n not in kept and line.strip()]


def file_of(exercise: Exercise) -> Path:
    """The student's file. It is the same one from within `exercises`, or from any exercise's folder."""
    here = Path.cwd()
    is_in_one = here.parent.name == FOLDER and here.name in exercises()
    folder = Path("." if here.name == FOLDER else ".." if is_in_one else FOLDER)
    return folder / exercise.name / exercise.source.name


def task_page(exercise: Exercise) -> str:
    mac = "has" if exercise.runs_on_a_mac else "lacks"
    primer = "\nFor the language, see docs/exercises.md#a-little-more-glsl." if exercise.slot else ""
    return TASK.format(
        **vars(exercise),
        primer=primer,
        file=exercise.source.name,
        start=START,
        opengl=exercise.setup.opengl,
        mac=mac,
    )


def hints_page(exercise: Exercise) -> str:
    folded = (
        f"<details><summary>Hint {number}</summary>\n\n{hint}\n\n</details>\n"
        for number, hint in enumerate(exercise.hints, 1)
    )
    return "\n".join([f"# Hints for {exercise.name}\n\nTake one at a time.\n", *folded])


def write_folder(exercise: Exercise) -> bool:
    """Write whichever files are missing, and no other. Returns whether the student's file was one."""
    file = file_of(exercise)
    texts = {
        file.with_name("README.md"): task_page(exercise),
        file.with_name("hints.md"): hints_page(exercise),
        file: starter(exercise),
    }
    missing = [path for path in texts if not path.exists()]
    for path in missing:
        with whole_file(path) as stream:
            stream.write(texts[path].encode())
    return file in missing
