"""The sanitizer's one entry point and its one table of GL functions. setup.cfg has the import rules."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from glports.cpu_reference import softgpu
from glports.tools import sanitizer
from glports.tools.sanitizer.intercept.functions import Family, family_of


def test_the_names_that_mypy_sees_are_those_that_python_gives():
    tree = ast.parse(Path(sanitizer.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]
    assert {
        node.module: tuple(each.name for each in node.names) for node in imports
    } == sanitizer.NAMES_BY_MODULE
    assert all(hasattr(sanitizer, each.name) for node in imports for each in node.names)
    assert not hasattr(sanitizer, "CommandRun")


def test_to_start_a_child_needs_no_numba_and_no_opengl():
    names = "ChildOptions, Settings, explain_program, run_program"
    program = f"import sys; from glports.tools.sanitizer import {names}\n"
    program += "print({'numba', 'OpenGL'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_no_two_classes_share_a_name():
    files = [file for package in (sanitizer, softgpu) for file in Path(package.__file__).parent.rglob("*.py")]
    names = Counter(
        name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text("utf-8"))
    )
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("glMultiDrawElementsIndirectCountARB", Family.DRAW),
        ("glDrawBuffers", Family.FIXED_STATE),
        ("glDrawPixels", Family.DRAW_PIXELS),
        ("glClearBufferfv", Family.CLEAR),
        ("glClearBufferData", Family.BUFFER_CLEAR),
        ("glGetnTexImageARB", Family.TEXTURE_READ),
        ("glXGetProcAddressARB", Family.GET_PROC_ADDRESS),
        ("glClearColor", Family.OTHER),
        ("glXQueryVersion", None),
        ("glfwInit", None),
    ],
)
def test_names_that_look_alike_are_told_apart(name, family):
    assert family_of(name) is family


@pytest.mark.gl
def test_the_table_agrees_with_the_registry_of_functions():
    from glports.tools.sanitizer.intercept.declarations import declared, signature_of

    signatures = [signature_of(name) for name in declared() if family_of(name)]
    for each in signatures:
        families = [family for family in Family if re.fullmatch(family.value, each.name)]
        assert families == [*dict.fromkeys([family_of(each.name), Family.OTHER])]
    of_window_systems = {Family.GET_PROC_ADDRESS, Family.SWAP, Family.RELEASE_CONTEXT}
    assert {family_of(each.name) for each in signatures} == set(Family) - of_window_systems
    # The snapshot tells the forms of a draw apart by these arguments.
    arguments = {"Indirect": "indirect", "Elements": "type", "Multi": "drawcount", "Count": "maxdrawcount"}
    for each in (each for each in signatures if family_of(each.name) is Family.DRAW):
        assert [word in each.name for word in arguments] == [
            own in each.arguments for own in arguments.values()
        ]
