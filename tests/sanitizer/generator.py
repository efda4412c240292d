"""Random shaders that are right by construction: no race, no index out of range, nothing undefined."""

import random
import re

# In a form, F is any float, V a vec3, U a uint and B a bool. Floats are kept small, so that few overflow.
FORMS = {
    "F": [
        *(
            "(F + F)",
            "(F - F)",
            "(F * F)",
            "(F / (abs(F) + 0.5))",
            "min(F, F)",
            "clamp(F, -2.0, 3.0)",
            "sin(F)",
        ),
        *(
            "mix(F, F, 0.3)",
            "sqrt(abs(F) + 0.1)",
            "dot(V, V)",
            "length(V + 9.0)",
            "V[U % 3u]",
            "float(U % 17u)",
        ),
        *("(B ? F : F)", "value[U % 256u]", "list[U % 4u]", "pair.f[U & 1u]", "smoothstep(-1.0, 2.0, F)"),
    ],
    "V": [
        "vec3(F, F, F)",
        "(V + V)",
        "(V * F)",
        "cross(V, V)",
        "V.zxy",
        "max(V, F)",
        "(mat3(V, V, V) * V)",
        "pair.v",
    ],
    "U": [
        *(
            "(U + U)",
            "(U * U)",
            "(U ^ U)",
            "(U - U)",
            "(U >> (U & 31u))",
            "(U / (U | 1u))",
            "min(U, U)",
            "uint(B)",
        ),
        *("(B ? U : U)", "count[U % 256u]", "uint(int(U) >> 3)", "uint(bitCount(U))"),
    ],
    "B": ["(F < F + 0.013)", "(U < U)", "(U % 3u == 0u)", "(B && B)", "(B || B)", "!B", "(int(U) >= int(U))"],
}
LEAVES = {
    "F": ["x", "f0", "f1", "0.37", "-1.5"],
    "V": ["v0", "vec3(x, 0.2, -0.7)"],
    "U": ["n", "lane", "u0", "u1", "5u"],
}
LEAVES["B"] = ["(n > 50u)", "(x > 0.1)", "(u0 % 2u == 0u)"]
LOCALS = """float f0 = x, f1 = 0.5; uint u0 = n, u1 = i; vec3 v0 = vec3(1.0, x, 2.0);
float list[4] = float[](1.0, 2.0, x, 4.0); Pair pair = Pair(v0, float[](x, 3.0));"""
ASSIGNMENTS = [
    *(
        "f0 = clamp(F, -9.0, 9.0);",
        "f1 = 0.5 * f1 + sin(F);",
        "u0 = U;",
        "u1 += U;",
        "u0++;",
        "v0 = clamp(V, -4.0, 4.0);",
    ),
    *("v0.zx = cos(V.xy);", "v0[U % 3u] = cos(F);", "list[U % 4u] = cos(F);", "pair.f[U & 1u] = cos(F);"),
    "pair = Pair(sin(V), float[](f1, f0));",
]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = []
        self.loops = 0

    def filled(self, form, depth=2):
        def one(kind):
            if depth == 0 or self.random.random() < 0.25:
                return self.random.choice(LEAVES[kind])
            return self.filled(self.random.choice(FORMS[kind]), depth - 1)

        return re.sub(r"\b[FVUB]\b", lambda found: one(found[0]), form)

    def block(self, depth, exits):
        return (
            "{\n" + "\n".join(self.statement(depth, exits) for _ in range(self.random.randint(1, 3))) + "\n}"
        )

    def statement(self, depth, exits):
        """`exits` are the jumps that are allowed here."""
        form = self.random.choice(
            ["set"] * 3 + ["exit", "call"] + ["if", "else", "for", "do", "switch"] * bool(depth)
        )
        if form == "exit" and exits:
            return self.filled("if (B) ") + self.filled(self.random.choice(exits))
        if form == "call" and self.functions:
            return self.filled(
                f"{{ float got = function{self.random.randrange(len(self.functions))}(F, u1, f1); f0 = sin(got); }}"
            )
        if form in ("if", "else"):
            otherwise = f" else {self.block(depth - 1, exits)}" * (form == "else")
            return self.filled("if (B) ") + self.block(depth - 1, exits) + otherwise
        if form in ("for", "do"):
            self.loops += 1
            k, end = f"k{self.loops}", self.filled("U % 4u", 1)
            body = self.block(depth - 1, [*exits, "break;", "continue;"])
            if form == "for":
                return f"for (uint {k} = {end}; {k} > 0u; {k}--) {body}"
            return f"{{ uint {k} = {end}; do {body} while ({k}-- > 0u); }}"
        if form == "switch":
            labels = self.random.sample(["case 0u:", "case 1u:", "case 3u:", "default:"], 3)
            exits = [
                each for each in exits if each != "continue;" or depth == 1
            ]  # see NESTED in test_faults.py
            arms = [
                f"{label} {self.block(depth - 1, exits)} {self.random.choice(['break;', ''])}"
                for label in labels
            ]
            return self.filled("switch (U % 4u) {\n") + "\n".join(arms) + "\n}"
        return self.filled(self.random.choice(ASSIGNMENTS))

    def body(self):
        for number in range(2):
            head = f"float function{number}(float given, inout uint word, out float left)"
            work = self.block(2, ["return F;"])
            self.functions.append(
                f"{head} {{\n{LOCALS}\nf0 = given; left = f1;\n{work}\nword ^= u0; left = f1; return f0;\n}}"
            )
        exchange = "\ntile[lane] = f0; barrier(); f1 = tile[63u - lane]; barrier();\n"
        work = exchange.join(self.block(3, []) for _ in range(2))
        end = "result[i] = f0 + f1 + v0.x + list[n % 4u] + pair.f[1]; tally[i] = u0 + u1; shown[i] = u1;"
        return "\n".join(["struct Pair { vec3 v; float f[2]; };", *self.functions, "---", LOCALS, work, end])
