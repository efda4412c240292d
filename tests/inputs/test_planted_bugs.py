"""The test of the tests in this folder: each bug that is planted in the arithmetic must fail one of them."""

import ast
import warnings
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from helpers import ROOT

TESTED = [path.parent.name for path in sorted(ROOT.glob("cpu_reference/*/inputs.py"))] + ["camera"]
OPERATORS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.FloorDiv: ast.Mult,
    ast.Mod: ast.Add, ast.Pow: ast.Mult,
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq,
}  # fmt: skip
FUNCTIONS = {"min": "max", "max": "min", "sin": "cos", "cos": "sin", "argmax": "argmin", "ceil": "floor"}

# Bugs that change no result, by the line that they make.
HARMLESS = {
    "camera": ["glm.vec3(0, 2, 0)", "(w >= 0)"],  # up is only a direction; x / 0 is infinite anyway
    "cape": ["(0.0, 1.01, 0.0)"],  # a normal is only a direction
    "cloth": ["(0, 0, 0, 3)"],  # any point outside the ball will do
    "mass_spring": ["1.01e-30"],  # it only keeps a divisor from being zero
    "particles_gpu": ["colour': 5", "'time': 5"],  # a slice past the end is the whole row
    # The sign is 1 or -1; of four axes, 2 is -2; a whole number of turns drops out.
    "skinning_compute": ["turn /= np.sign", "+2", "(math.sqrt(5) + 1)"],
    "skinning_deferred": ["reshape(-2, 3)"],  # numpy takes any negative size for -1
    "springs": ["1.01e-30"],
}


def changes_to(node):
    """Each is a field of the node, and a wrong value for it."""
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in OPERATORS:
            yield "op", OPERATORS[type(op)]()
        case ast.Compare(ops=[op, *others]) if type(op) in OPERATORS:
            yield "ops", [OPERATORS[type(op)](), *others]
        case ast.UnaryOp(op=ast.USub()):
            yield "op", ast.UAdd()
        case ast.Constant(value=float(value)):
            yield "value", value * 1.01 or 0.01
        case ast.Constant(value=int(value)) if not isinstance(value, bool):
            yield "value", value + 1
        case ast.Name(id=name) if name in FUNCTIONS:
            yield "id", FUNCTIONS[name]
        case ast.Attribute(attr=name) if name in FUNCTIONS:
            yield "attr", FUNCTIONS[name]
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp):
        yield "value", ast.BinOp(node.value, ast.Mult(), ast.Constant(0))


def bugs_in(source):
    """The line that each makes, and the module's code with it."""
    tree = ast.parse(source)
    right = ast.unparse(tree).splitlines()
    for node in ast.walk(tree):
        for field, wrong in changes_to(node):
            original = getattr(node, field)
            setattr(node, field, wrong)
            code = ast.unparse(tree)
            setattr(node, field, original)
            line = next(new for new, old in zip(code.splitlines(), right, strict=True) if new != old)
            if "Annotated" not in line:  # the range of a parameter is no arithmetic
                yield line.strip(), code


@contextmanager
def restored(module):
    saved = vars(module).copy()
    try:
        yield
    finally:
        vars(module).update(saved)


def passes(tests, code):
    with restored(tests.inputs), warnings.catch_warnings(action="error"):
        try:
            exec(code, vars(tests.inputs))
            for name, test in vars(tests).items():
                if name.startswith("test_"):
                    test()
        except (Exception, pytest.fail.Exception):
            return False
    return True


@pytest.mark.parametrize("name", TESTED)
def test_every_planted_bug_is_caught(name):
    tests = import_module(f"inputs.test_{name}")
    source = Path(tests.inputs.__file__).read_text("utf-8")
    assert passes(tests, source)
    missed = [line for line, code in bugs_in(source) if passes(tests, code)]
    harmful = [line for line in missed if not any(mark in line for mark in HARMLESS.get(name, ()))]
    assert not harmful, "\n".join(harmful)
