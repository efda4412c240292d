"""Find the uniforms and inputs that may decide whether a variable is left unset.

A driver may give an unset variable the value that it has on the other path, and then drop the input that
chose the path. No value can be made up for such an input, since the fault depends on it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from glports.cpu_reference.softgpu.instructions import Kind, Op
from glports.cpu_reference.softgpu.program import Program, Stage
from glports.cpu_reference.softgpu.spirv.builder import BasicBlock, IRInstruction, Scalar
from glports.cpu_reference.softgpu.spirv.interface import StageInterface
from glports.cpu_reference.softgpu.spirv.optimise import reachable_from
from glports.cpu_reference.softgpu.taint import Taint

PRODUCTS = Op.MULTIPLY, Op.MULTIPLY_ADD, Op.WHOLE_MULTIPLY


class Dependencies:
    """What each register of a shader is worked out from.

    `once` and the keys of `reconvergence` are all of its code that is not dead.
    """

    def __init__(
        self,
        interface: StageInterface,
        once: list[IRInstruction],
        reconvergence: dict[BasicBlock, BasicBlock],
    ) -> None:
        self.interface = interface
        self.instructions = once + [each for block in reconvergence for each in block.instructions]
        self.setters = defaultdict(list)  # with the branches that decide whether it is set
        self.unset = {key for key, each in interface.builder.constants.items() if each.taint == Taint.FAULT}
        for instr in self.instructions:
            for register in instr.defines or (instr.to,):
                self.setters[register].append(instr)
            # Had the variable been set on every path, this would have been a dead store.
            if instr.op == Op.SET and instr.operands[0] in self.unset:
                self.unset.add(instr.to)
        for block, rejoin in reconvergence.items():
            if (branch := block.instructions[-1]).op == Op.BRANCH:
                arms = reachable_from(block.successors, rejoin)
                for register in {each.to for arm in arms for each in arm.instructions if each.op == Op.SET}:
                    self.setters[register].append(branch)

    def is_zero(self, register: int) -> bool:
        """Say whether a register is the constant zero, or a variable that is only ever set to that."""
        setters = [each for each in self.setters[register] if each.op != Op.BRANCH]
        if len(setters) == 1 and setters[0].op in (Op.SET, Op.MOVE):
            return self.is_zero(setters[0].operands[0])
        builder = self.interface.builder
        return builder.known(Scalar(builder, register, Kind.FLOAT)) == 0

    def needed_by(self, instr: IRInstruction) -> list[int]:
        """Return the operands, but for one with a constant weight of zero, which any driver may drop."""
        if instr.op == Op.MIX and self.is_zero(instr.operands[2]):
            return instr.operands[:1]
        if instr.op in PRODUCTS and any(map(self.is_zero, instr.operands[:2])):
            return instr.operands[2:]
        return instr.operands

    def inputs_of(self, registers: Iterable[int]) -> frozenset[str]:
        """Return the names of the uniforms and the inputs that these registers depend on."""
        interface, names, seen, waiting = self.interface, set(), set(), list(registers)
        while waiting:
            if (register := waiting.pop()) in seen:
                continue
            seen.add(register)
            if (constant := interface.builder.constants.get(register)) and constant.uniform:
                uniforms = interface.variables.uniforms
                names |= {each.name for each in uniforms if 0 <= constant.value - each.word < each.words}
            for instr in self.setters[register]:
                waiting += self.needed_by(instr)
                if instr.op in (Op.INPUT, Op.GATHER):
                    names.add(
                        (interface.inputs if instr.op == Op.INPUT else interface.gathered)[instr.n].name
                    )
        return frozenset(names)

    def guards(self) -> frozenset[str]:
        choices = [each for register in self.unset for each in self.setters[register] if each.op == Op.BRANCH]
        choices += [
            each for each in self.instructions if each.op == Op.SELECT and self.unset & {*each.operands}
        ]
        return self.inputs_of(each.operands[0] for each in choices)

    def sources(self) -> dict[str, frozenset[str]]:
        """Return the names of the uniforms and the inputs that each varying depends on."""
        registers = defaultdict(list)
        for instr in self.instructions if self.interface.stage != Stage.FRAGMENT else ():
            if instr.op == Op.OUTPUT:
                registers[self.interface.outputs[instr.n].name].append(instr.operands[0])
        return {name: self.inputs_of(each) for name, each in registers.items() if name != "gl_Position"}


def with_guards_of(later: Program, program: Program) -> Program:
    """Return a program whose guards take in all that feeds the guards of the next stage."""
    slots = [each for each in later.inputs + later.gathered if each.name in later.guards]
    names, locations = {each.name for each in slots}, {each.location for each in slots} - {None}
    linked = {each.name for each in program.outputs if each.name in names or each.location in locations}
    guards = program.guards.union(*(program.sources.get(name, ()) for name in linked))
    return program if guards == program.guards else replace(program, guards=guards)
