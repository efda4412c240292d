"""Find the comparisons with which a shader tests for NaN on purpose. In any other, a NaN is a fault."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from glports.cpu_reference.softgpu.instructions import COMPARISONS, EXPECTS_NAN, Op
from glports.cpu_reference.softgpu.spirv.builder import FIRST_CONSTANT, FIRST_TEMPORARY, Builder
from glports.cpu_reference.softgpu.spirv.module import Module

LESS, GREATER = {"FOrdLessThan", "FOrdLessThanEqual"}, {"FOrdGreaterThan", "FOrdGreaterThanEqual"}
EQUALITIES = {"FOrdEqual", "FOrdNotEqual", "FUnordNotEqual"}
FLOAT_COMPARISONS = LESS | GREATER | EQUALITIES
LOGICAL = {"LogicalAnd", "LogicalOr", "LogicalNot", "Any", "All", "Phi"}  # a Phi ends an && or an ||
# These only name a value. Each has so many ids, and then plain numbers.
READS = {"Load": 1, "AccessChain": 99, "CompositeExtract": 1, "VectorShuffle": 2}
HUGE = 1e20  # a comparison with such a constant asks whether a number is finite


class NanTests:
    """The tests for NaN in one module.

    `tests` are those such as isnan(x), x != x and x <= 0.0 || x >= 0.0: see `expect_tested_nans`. A
    comparison that is negated, as in !(x > 0.0), or that is with a huge constant, expects a NaN for itself.
    So does a test for zero, since x - x != 0.0 is one more way to ask.
    """

    def __init__(self, module: Module) -> None:
        self.constants = module.constants
        bodies = (each for function in module.functions.values() for each in function.body)
        wanted = FLOAT_COMPARISONS | LOGICAL | READS.keys() | {"IsNan"}
        self.definitions = {each.words[1]: each for each in bodies if each.name in wanted}
        self.tests = {key for key, each in self.definitions.items() if each.name == "IsNan"}
        self.expecting: set[int] = set()  # the ids of comparisons
        phis = (each for each in self.definitions.values() if each.name == "Phi")
        joined = {key for phi in phis for key in phi.words[2::2]}
        self.negated = {words[2] for name, words, _ in self.definitions.values() if name == "LogicalNot"}
        for key, (name, words, _) in self.definitions.items():
            if name in FLOAT_COMPARISONS:
                if self.expression(words[2]) == self.expression(words[3]):
                    self.tests.add(key)
                sizes = [abs(each) for side in words[2:] for each in self.constants.get(side, ((), ()))[1]]
                if sizes and (max(sizes) >= HUGE or (name in EQUALITIES and max(sizes) == 0)):
                    self.expecting.add(key)
            elif name == "LogicalNot" and words[2] not in joined:  # glslang negates the left side of an ||
                self.expecting.update(self.comparisons_in(key))
            elif name in ("LogicalOr", "Phi") and self.has_opposites(self.alternatives_in(key)):
                self.tests.update(self.alternatives_in(key))
        self.expecting |= self.tests

    def expression(self, key: int) -> Hashable:
        """Return something that is equal for two reads of the same variable, or of the same part of one."""
        if key not in self.definitions or self.definitions[key].name not in READS:
            return key
        name, (_, _, *operands), _ = self.definitions[key]
        return name, *map(self.expression, operands[: READS[name]]), *operands[READS[name] :]

    def comparisons_in(self, key: int) -> list[int]:
        """Return the comparisons of floats that a logical expression is made of."""
        name, words, _ = self.definitions.get(key, ("", [], 0))
        if name not in LOGICAL:
            return [key] if name in FLOAT_COMPARISONS else []
        operands = words[2::2] if name == "Phi" else words[2:]
        return [found for each in operands for found in self.comparisons_in(each)]

    def alternatives_in(self, key: int) -> list[int]:
        """Return the comparisons of floats that an expression joins with ||."""
        name, words, _ = self.definitions.get(key, ("", [], 0))
        if name == "LogicalOr" or (name == "Phi" and words[2] in self.negated):
            operands = words[2::2] if name == "Phi" else words[2:]
            return [found for each in operands for found in self.alternatives_in(each)]
        return [key] if name in FLOAT_COMPARISONS else []

    def has_opposites(self, comparisons: list[int]) -> bool:
        """Say whether one of these asks if a is below b, and another if b is below a."""
        pairs = set()
        for name, words, _ in (self.definitions[each] for each in comparisons):
            if name not in EQUALITIES:
                pairs.add(tuple(map(self.expression, words[2:] if name in LESS else words[:1:-1])))
        return any(pair[::-1] in pairs for pair in pairs)


def closure(first: Iterable[Hashable], edges: Mapping[Hashable, list[Hashable]]) -> set[Hashable]:
    found, waiting = set(), list(first)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += edges.get(node, ())
    return found


def expect_tested_nans(builder: Builder, tested: list[int]) -> None:
    """Let a comparison expect a NaN if it reads a value that goes into a tested one, or comes of one.

    `tested` are the registers that the shader tests for NaN. The code has yet to be optimised.
    """
    instructions = [each for block in builder.blocks for each in block.instructions]
    # A node is a register, or a view that is loaded from. Each of these maps it to others:
    sources: defaultdict[Hashable, list[Hashable]] = defaultdict(list)  # those that it is worked out from,
    results: defaultdict[Hashable, list[Hashable]] = defaultdict(list)  # those that are worked out from it,
    terms: defaultdict[Hashable, list[Hashable]] = defaultdict(list)  # its sources within one expression,
    originals: defaultdict[Hashable, list[Hashable]] = defaultdict(list)  # and those that it is a copy of
    for instr in instructions:
        read: list[Hashable] = [*instr.variables] if instr.op == Op.GET_AT else []
        if instr.op in (Op.LOAD, Op.SAMPLE):
            read.append(("view", instr.operands[0]))
        else:
            read += [n for n in instr.operands if n < FIRST_CONSTANT or builder.constants[n].uniform]
        for node in instr.defines or [instr.to] * (instr.to >= FIRST_TEMPORARY):
            sources[node] += read
            terms[node] += read * (node >= FIRST_TEMPORARY)
            originals[node] += read * (instr.op in (Op.SET, Op.MOVE, Op.GET_AT, Op.LOAD))
            for each in read:
                results[each].append(node)
    related = closure(tested, sources) | closure(closure(closure(tested, terms), originals), results)
    for instr in instructions:
        if instr.op in COMPARISONS and instr.n < EXPECTS_NAN and closure(instr.operands, terms) & related:
            instr.n += EXPECTS_NAN
