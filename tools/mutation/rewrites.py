"""Rewrites of a shader that change its rounding and not its meaning. The check must pass every one."""

import random
import re
from itertools import pairwise

from glports.tools.mutation.tokens import tokens_of

# For each built-in, other ways that a programmer or a driver might work it out.
FORMULAS = {
    "length(v)": ["sqrt(dot(v, v))", "distance(v, 0.0 * (v))"],
    "normalize(v)": ["(v) * inversesqrt(dot(v, v))", "(v) / length(v)"],
    "dot(a, b)": ["dot(b, a)", "-dot(-(a), b)"],
    "cross(a, b)": ["(a).yzx * (b).zxy - (a).zxy * (b).yzx", "-cross(b, a)"],
    "mix(a, b, t)": ["(a) + ((b) - (a)) * (t)", "(b) * (t) + (a) * (1.0 - (t))"],
    "clamp(x, a, b)": ["max(min(x, b), a)"],
    "abs(x)": ["max(x, -(x))"],
    "fract(x)": ["(x) - floor(x)"],
    "inversesqrt(x)": ["1.0 / sqrt(x)"],
}
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!=", "+": "+"}
TERM = r"[\w.]+"
# Whole operands only, so that precedence cannot change.
SWAPPABLE = re.compile(rf"(?<=[(;=] |.\()({TERM}) (<=|>=|==|!=|<|>|\+) ({TERM})(?=[);]| \?| &&| \|\|)")
COMPOUND = re.compile(r"^(\s*)([\w.]+) ([-+*/])= (.*);", re.MULTILINE)
# A point in clip space is the same at twice the size. One that a later stage still works on is not.
PROJECTED = re.compile(r"(?<=gl_Position = )((?:\w*projection|mvp|u_pm) \* .*|corner);", re.IGNORECASE)


def rewritten(slot: str, source: str, seed: int) -> str:
    """Each place that can be rewritten is, with a chance of one half."""
    chance = random.Random(f"{slot} {seed}")
    calls = {call.partition("(")[0]: call for call in FORMULAS}
    prefix = re.sub(r"\W", "_", slot)
    macros = set()
    tokens = tokens_of(source)
    for before, token in reversed(list(pairwise(tokens))):
        if token.text in calls and before.text != "." and chance.random() < 0.5:
            call = calls[token.text]
            which = chance.randrange(len(FORMULAS[call]))
            macros.add(f"#define {prefix}_{which}_{call} ({FORMULAS[call][which]})\n")
            source = f"{source[: token.start]}{prefix}_{which}_{source[token.start :]}"
    source = SWAPPABLE.sub(lambda m: chance.choice([m[0], f"{m[3]} {MIRRORED[m[2]]} {m[1]}"]), source)
    source = COMPOUND.sub(lambda m: chance.choice([m[0], f"{m[1]}{m[2]} = {m[2]} {m[3]} ({m[4]});"]), source)
    source = PROJECTED.sub(lambda m: chance.choice([m[0], f"2.0 * ({m[1]});"]), source)
    if "void main()" in source and chance.random() < 0.5:
        source = source.replace("void main()", "void called()") + "\nvoid main() { called(); }\n"
    version = re.match(r"(#version.*\n)?", source)
    assert version
    return version[0] + "".join(sorted(macros)) + source[version.end() :]
