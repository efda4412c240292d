"""`glports exercise`: the list, the folder, the marks and their words, and the window."""

import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from exercise_answers import RIGHT, WRONG
from helpers import ROOT, slow
from PIL import Image

from glports.tools.catalog import find
from glports.tools.exercises.catalogue import CHAPTERS, exercises
from glports.tools.exercises.starter import answers, cut, file_of, filled, own_lines, write_folder
from glports.tools.mutation.mutants import mutants_of
from glports.tools.mutation.survivors import listed

EXERCISES = exercises()
# One of each way in which a fault is told. The other mistakes are slow.
QUICK = (
    "no tint",
    "no deaths",
    "no barrier",
    "its own left out",
    "no end",
    "no dt",
    "no end of capture",
    "a draw for each drop",
    "no test for the centre",
)


def write(name, answer):
    exercise = EXERCISES[name]
    write_folder(exercise)
    file_of(exercise).write_text(filled(exercise, [answer] if isinstance(answer, str) else answer), "utf-8")
    return file_of(exercise)


@pytest.fixture
def able(needs, guarded, tmp_path, monkeypatch):
    """`able(name)` skips an exercise that this driver's version rules out."""
    monkeypatch.chdir(tmp_path)
    return lambda name: needs(EXERCISES[name].setup.port, EXERCISES[name].setup.variant)


def test_the_list_has_every_chapter(glports):
    rows = glports("exercise --json").json
    assert all(row.keys() == {"name", "chapter", "title"} for row in rows)
    by_chapter = Counter(row["chapter"] for row in rows)
    assert len(rows) >= 20 and list(by_chapter) == list(CHAPTERS) and min(by_chapter.values()) >= 3
    table = glports("exercise").out
    assert re.search(r"place-instance .* 3\.3 +yes", table) and re.search(r"prefix-sum .* 4\.3 +no", table)


@pytest.mark.gl
def test_each_says_the_opengl_that_its_port_needs():
    for each in EXERCISES.values():
        assert each.setup.opengl == "{}.{}".format(*find(each.setup.port).gl_version(each.setup.variant))


@pytest.mark.parametrize("name", EXERCISES)
def test_a_starter_is_the_real_code_less_the_answer(name, glports):
    exercise = EXERCISES[name]
    assert filled(exercise, answers(exercise)) == exercise.source.read_text("utf-8")
    glports(f"exercise {name}")
    file = file_of(exercise)
    assert sorted(path.name for path in file.parent.iterdir()) == sorted([file.name, "README.md", "hints.md"])
    given = "".join(path.read_text("utf-8") for path in file.parent.iterdir())
    printed = glports(f"exercise {name} --solution").out
    for answer in answers(exercise):
        assert answer in printed and answer not in given
    lines = file.read_text("utf-8").splitlines()
    own = [lines[number - 1].strip() for number in own_lines(exercise, file)]
    assert "YOUR CODE: " in own[0] and own[-1].endswith("END OF YOUR CODE")


def test_a_students_work_is_never_overwritten(glports, monkeypatch):
    glports("exercise steering")
    folder = Path("exercises/steering").resolve()
    for name in ("flock.comp", "README.md"):
        (folder / name).write_text("mine")
    (folder / "hints.md").unlink()
    for here in (folder.parents[1], folder.parent, folder):
        monkeypatch.chdir(here)
        assert "has been left as it is" in glports("exercise steering").out
        glports("exercise steering --solution")
    assert [(folder / name).read_text() for name in ("flock.comp", "README.md")] == ["mine", "mine"]
    assert sorted(path.name for path in folder.parents[1].rglob("*.md")) == ["README.md", "hints.md"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("exercise steer", "steering"),
        ("exercise --check", "needs an exercise's name"),
        ("exercise steering --json", "leave out the name"),
        ("exercise steering --check", "`glports exercise steering` writes it"),
        ("exercise steering --check --run", "not allowed"),
    ],
)
def test_bad_words_are_refused(words, named, glports):
    assert named in glports(words, code=2).err
    assert not Path("exercises").exists()


def test_a_file_in_the_folders_place_is_kept(glports):
    Path("exercises").write_text("mine")
    assert "cannot write" in glports("exercise steering", code=2).err
    assert Path("exercises").read_text() == "mine"


@pytest.mark.parametrize("name", EXERCISES)
def test_each_fails_as_given_and_passes_when_solved(name, able, glports):
    from glports.tools.exercises.marking import marked
    from glports.tools.system.device import Device

    able(name)
    glports(f"exercise {name}")
    mark = marked(EXERCISES[name], file_of(EXERCISES[name]), Device(), draws=False)
    assert not mark.is_right and "You have not changed" in mark.feedback
    assert mark.can_be_shown  # the window opens on the starter
    assert "right" in glports(f"exercise {name} --check --solution").out


@pytest.mark.parametrize("name", [slow(name) for name in EXERCISES])
def test_a_starters_picture_shows_that_it_is_wrong(name, able, glports):
    able(name)
    glports(f"exercise {name}")
    said = glports(f"exercise {name} --check", code=1).out
    assert "beside the right one" in said and "look alike" not in said


def right_answers():
    for name, written in RIGHT.items():
        for number in range(len(written)):
            is_quick = name in ("square-corners", "flock-pass", "capture-step")
            yield (name, number) if is_quick else slow(name, number)


def test_every_exercise_has_another_answer_and_a_mistake():
    assert RIGHT.keys() == EXERCISES.keys() == {name for name, *_ in WRONG.values()}


@pytest.mark.parametrize(("name", "number"), list(right_answers()))
def test_a_right_answer_that_is_written_another_way_passes(name, number, able, glports):
    able(name)
    write(name, RIGHT[name][number])
    assert f"{name}: right" in glports(f"exercise {name} --check").out


@pytest.mark.parametrize("mistake", [each if each in QUICK else slow(each) for each in WRONG])
def test_a_mistake_is_told_in_a_learners_words(mistake, able, glports):
    name, answer, words = WRONG[mistake]
    able(name)
    file = write(name, answer)
    said = glports(f"exercise {name} --check", code=1).out
    assert [each for each in words if each not in said] == [], said
    assert str(file) in said and not re.search(r"twin|\bbound \d|withheld|element \d", said)
    assert file.with_name("yours-and-right.png").exists() != bool(
        re.search("There is no picture|will do", said)
    )


def test_the_picture_is_theirs_beside_the_right_one_and_goes_when_they_are_right(able, glports):
    glports("exercise instanced-draw")
    glports("exercise instanced-draw --check", code=1)
    picture = Path("exercises/instanced-draw/yours-and-right.png")
    pixels = np.array(Image.open(picture))
    theirs, right = (pixels[50:430, left + 10 : left + 630] for left in (8, 656))
    assert theirs.std(axis=(0, 1)).max() == 0 and right.std(axis=(0, 1)).min() > 5

    # As an editor on Windows may save it.
    file = write("instanced-draw", RIGHT["instanced-draw"][0])
    file.write_text(file.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert "The next exercise is point-size" in glports("exercise instanced-draw --check").out
    assert not picture.exists()


@pytest.mark.parametrize(
    ("name", "answer", "named"),
    [
        ("place-instance", "gl_Position = nonsense;", r"instanced\.vert:20: .*nonsense"),
        (
            "square-corners",
            ("", "return vec2(0)"),
            r"corner\.glsl does not compile(.|\n)*12 \|     return vec2",
        ),
        ("instanced-draw", "nonsense()", r"instancing\.py:120: NameError"),
        ("instanced-draw", "GL.glFlush(", r"instancing\.py:120: SyntaxError"),
    ],
)
def test_code_that_cannot_be_run_is_named_by_its_line(name, answer, named, able, glports):
    write(name, answer)
    assert re.search(named, glports(f"exercise {name} --check", code=2).err)


def test_a_port_that_asks_for_another_judge_is_refused(able, glports):
    file = write("additive-blending", "")
    file.write_text(file.read_text("utf-8").replace("=PointRenderer))", '=EmptyRenderer), picture="empty")'))
    assert "put it back as it was" in glports("exercise additive-blending --check", code=2).err


def test_a_crash_is_a_mark_with_its_line(able):
    write("instanced-draw", "import faulthandler\nfaulthandler._sigsegv()")
    command = [sys.executable, "-m", "glports.tools", "exercise", "instanced-draw", "--check"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 1 and "instancing.py:121: " in ran.stdout, ran


def test_an_exercise_that_the_driver_is_too_old_for_says_so(mesa, able, glports):
    glports("exercise steering")
    command = [sys.executable, "-m", "glports.tools", "exercise", "steering", "--check"]
    old = {**os.environ, **mesa, "MESA_GL_VERSION_OVERRIDE": "4.1"}
    ran = subprocess.run(command, capture_output=True, text=True, env=old)
    assert ran.returncode == 2 and "steering needs OpenGL 4.3" in ran.stderr, ran


@pytest.mark.parametrize("name", [slow(name) for name, each in EXERCISES.items() if each.slot])
def test_no_slip_in_a_solution_passes(name, able, tmp_path):
    """An exercise is marked in only some of its port's scenes. They must catch all that the others would."""
    from glports.ports.support.shaders import ShaderError
    from glports.tools.check.portcheck import check_port
    from glports.tools.exercises.answer import Answer
    from glports.tools.system.contexts import offscreen

    able(name)
    exercise = EXERCISES[name]
    lines = {n + 1 for taken in cut(exercise)[1] for n in range(taken.start, taken.stop)}
    answer = Answer(exercise, tmp_path / exercise.source.name)
    cases, caught, passed = answer.cases(), 0, []
    with offscreen():
        for mutant in mutants_of(exercise.slot, exercise.source.read_text("utf-8")):
            if mutant.line in lines and mutant.label not in listed(exercise.slot):
                answer.file.write_text(mutant.source, "utf-8")
                with suppress(ShaderError):
                    is_passed = all(check_port(case, answer.overrides).result.ok for case in cases)
                    passed += [mutant.label] * is_passed
                    caught += not is_passed
    assert caught and passed == []


def test_the_manuals_mark_is_the_real_one(able, glports):
    page = (ROOT / "docs/exercises.md").read_text("utf-8")
    shown = re.search(r"```text\n(place-instance: .*?)```", page, re.DOTALL)[1]
    write("place-instance", WRONG["centre scaled too"][1])
    said = glports("exercise place-instance --check", code=1).out.replace("\\", "/")
    pixels = re.compile(r"[\d,]+ pixels.*?alpha\n.*?\n.*?\n", re.DOTALL)  # which depend on the driver
    assert pixels.sub("", shown) in pixels.sub("", said)


def test_python_that_has_slipped_out_of_its_function_is_pointed_at(able, glports):
    file = write("instance-attributes", "x = 1")
    file.write_text(file.read_text("utf-8").replace("        x = 1", "    x = 1"), "utf-8")
    assert "is indented less than the gap" in glports("exercise instance-attributes --check", code=1).out


def test_an_output_that_is_never_set_is_named(able, glports):
    """Some drivers will not link such a shader, and others run it."""
    write("move-mass", "out_position_mass = position_mass;")
    ran = glports("exercise move-mass --check", code=None)
    assert ran.code and "out_velocity" in ran.out + ran.err and "semicolon" not in ran.err


def test_a_project_in_a_folder_of_that_name_keeps_its_exercises(glports, monkeypatch):
    (project := Path("exercises/glports")).mkdir(parents=True)
    monkeypatch.chdir(project)
    glports("exercise steering")
    assert Path("exercises/steering/flock.comp").is_file()


def test_a_save_in_the_window_inherits_no_state_from_the_last(gl_context, tmp_path):
    from OpenGL import GL

    from glports.ports.support.driver import current_driver, integer
    from glports.tools.exercises.window import ExerciseSession

    session = ExerciseSession(exercise := EXERCISES["additive-blending"], tmp_path, current_driver())
    GL.glBlendEquation(GL.GL_FUNC_REVERSE_SUBTRACT)
    GL.glEnable(GL.GL_RASTERIZER_DISCARD)
    session.use_code(exercise.source.read_bytes())
    session.port.close()
    assert integer(GL.GL_BLEND_EQUATION_RGB) == GL.GL_FUNC_ADD and not GL.glIsEnabled(
        GL.GL_RASTERIZER_DISCARD
    )
