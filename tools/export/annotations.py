"""An exported program has no panel and no `--set`, so its parameters need only a type and a comment."""

import ast
from dataclasses import fields

from glports.cpu_reference.parameters import About


def without_abouts(text: str) -> str:
    """Each `Annotated[T, About(...)]` becomes `T`, with the meaning and the limits as a comment."""
    lines = text.split("\n")
    statements = (each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.AnnAssign))
    for statement in sorted(statements, key=lambda each: -each.lineno):
        if plain := plain_line(statement):
            lines[statement.lineno - 1 : statement.end_lineno] = [" " * statement.col_offset + plain]
    return "\n".join(lines)


def plain_line(statement: ast.AnnAssign) -> str | None:
    """For a field, or for an alias of a field's type. None for any other statement."""
    for part in ("annotation", "value"):
        match getattr(statement, part):
            case ast.Subscript(
                ast.Name("Annotated"),
                ast.Tuple([kind, ast.Call(ast.Name("About"), [ast.Constant(str(meaning)), *_]) as call]),
            ):
                setattr(statement, part, kind)
                return f"{ast.unparse(statement)}  # {meaning}{allowed(call)}"
    return None


def allowed(call: ast.Call) -> str:
    given = dict(zip((each.name for each in fields(About)), call.args, strict=False))
    given |= {each.arg or "": each.value for each in call.keywords}
    words = {"least": "at least", "greatest": "at most"}
    limits = [f"{word} {ast.unparse(given[name])}" for name, word in words.items() if name in given]
    return f" ({', '.join(limits)})" if limits else ""
