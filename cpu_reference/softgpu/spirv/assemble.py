"""The compiler's back end: allocate registers, find where branches reconverge, and encode the IR."""

from itertools import accumulate

import numpy as np

from glports.cpu_reference.softgpu.instructions import INSTRUCTION, Op
from glports.cpu_reference.softgpu.program import CONSTANT, Program, Slot
from glports.cpu_reference.softgpu.spirv.builder import (
    FIRST_CONSTANT,
    FIRST_TEMPORARY,
    BasicBlock,
    IRInstruction,
)
from glports.cpu_reference.softgpu.spirv.guards import Dependencies
from glports.cpu_reference.softgpu.spirv.interface import StageInterface
from glports.cpu_reference.softgpu.spirv.optimise import optimise, reachable_from


def assemble(interface: StageInterface) -> Program:
    """Make the program of a shader that has been translated. Its interface holds the builder too."""
    builder, variables = interface.builder, interface.variables
    zero = builder.constant(0).register
    once, blocks, live = optimise(builder.blocks, builder.loads)
    reconvergence = post_dominators(blocks)
    dependencies = Dependencies(interface, once, reconvergence)
    for block in {reconvergence[each] for each in blocks if each.instructions[-1].op == Op.BRANCH}:
        block.instructions.insert(0, IRInstruction(Op.REJOIN, 0, []))
    blocks = [BasicBlock(once), *blocks]
    physical, count = allocate_registers(blocks, builder.variables, zero)
    starts = dict(
        zip(blocks, accumulate((len(block.instructions) for block in blocks), initial=0), strict=False)
    )
    regions, assigned = regions_of(blocks[1:], reconvergence, starts, live)

    rows = []
    pool: list[int] = []
    for block in blocks:
        for instr in block.instructions:
            n, m = (
                (starts[instr.targets[0]], starts[instr.targets[-1]]) if instr.targets else (instr.n, instr.m)
            )
            loops = [target.loop_site for target in instr.targets if starts[target] <= starts[block]]
            operands = [physical.get(each, each) for each in instr.operands]
            first_four = (operands + [physical[zero]] * 4)[:4]
            site = instr.site or max(loops, default=0)
            to = physical.get(instr.to, instr.to)
            rows.append((instr.op, instr.kind, instr.flags, site, to, n, m, *first_four, len(pool)))
            if len(operands) > 4:
                pool += operands
    constants = [
        (physical.get(register, register), *constant)
        for register, constant in builder.constants.items()
        if register in physical or register < FIRST_TEMPORARY
    ]
    code = np.array(rows, INSTRUCTION)
    return Program(
        stage=interface.stage,
        modes=interface.module.modes,
        code=code,
        start=len(once),
        operands=np.array(pool, int),
        regions=regions,
        assigned=assigned,
        registers=count,
        constants=np.array(constants, CONSTANT),
        sites=list(builder.sites),
        resources=variables.resources,
        shared_words=variables.shared_words,
        uniforms=variables.uniforms,
        inputs=renumber_slots(interface.inputs, code, Op.INPUT),
        gathered=renumber_slots(interface.gathered, code, Op.GATHER),
        outputs=interface.outputs,
        captures=interface.captures,
        ops=frozenset(code["op"].tolist()),
        main_line=variables.declaration_line("main"),
        guards=dependencies.guards(),
        sources=dependencies.sources(),
    )


def renumber_slots(slots: list[Slot], code: np.ndarray, op: Op) -> list[Slot]:
    """Return the slots that the optimised code still reads, and give the code their new numbers."""
    used, code["n"][code["op"] == op] = np.unique(code["n"][code["op"] == op], return_inverse=True)
    return [slots[each] for each in used]


def allocate_registers(blocks: list[BasicBlock], count: int, zero: int) -> tuple[dict[int, int], int]:
    """Allocate registers to constants and temporaries. Return the assignment, and the number of registers.

    A temporary that lives within one block gives up its register after its last use.
    """
    home = {
        instr.to: block for block in blocks for instr in block.instructions if instr.to >= FIRST_TEMPORARY
    }
    lasting = {zero}
    last_use = {}
    for block in blocks:
        for instr in block.instructions:
            for each in instr.operands:
                last_use[each] = instr
                if each >= FIRST_CONSTANT or home.get(each, block) is not block:
                    lasting.add(each)
    physical = {each: count + n for n, each in enumerate(sorted(lasting))}
    count += len(physical)
    free: list[int] = []
    for instr in (instr for block in blocks for instr in block.instructions):
        dying = {each for each in instr.operands if last_use[each] is instr}
        if instr.to >= FIRST_TEMPORARY and instr.to not in lasting:
            if not free:
                free.append(count)
                count += 1
            physical[instr.to] = free.pop()
            if instr.to not in last_use:
                dying.add(instr.to)
        # Only now, so that no result shares a register with its own operand.
        free += [physical[each] for each in dying if each >= FIRST_TEMPORARY and each not in lasting]
    return physical, count


def post_dominators(blocks: list[BasicBlock]) -> dict[BasicBlock, BasicBlock]:
    """Return the immediate post-dominator of each block: the first that all paths from it must come to."""
    bit = {block: 1 << n for n, block in enumerate(blocks)}
    everything = (1 << len(blocks)) - 1
    always = dict.fromkeys(blocks, everything)
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            common = everything if block.successors else 0
            for target in block.successors:
                common &= always[target]
            if always[block] != common | bit[block]:
                always[block] = common | bit[block]
                changed = True
    by_set = {always[block]: block for block in blocks}
    return {block: by_set.get(always[block] & ~bit[block], blocks[-1]) for block in blocks}


def regions_of(
    blocks: list[BasicBlock],
    reconvergence: dict[BasicBlock, BasicBlock],
    starts: dict[BasicBlock, int],
    live: dict[BasicBlock, int],
) -> tuple[np.ndarray, np.ndarray]:
    """Number the branches, and list what may be written between each and the place where its arms meet."""
    variables = {block: {each for instr in block.instructions for each in instr.defines} for block in blocks}
    views = {block: {each for instr in block.instructions for each in instr.writes} for block in blocks}
    regions: list[list[int]] = []
    assigned: list[int] = []
    for block in blocks:
        if block.instructions[-1].op == Op.BRANCH:
            block.instructions[-1].flags = len(regions)
            within = reachable_from(block.successors, reconvergence[block])
            first_variable = len(assigned)
            changed = set().union(*(variables[each] for each in within))
            assigned += [each for each in changed if live[reconvergence[block]] >> each & 1]
            first_view = len(assigned)
            assigned += set().union(*(views[each] for each in within))
            regions.append([starts[reconvergence[block]], first_variable, first_view, len(assigned)])
    return np.array(regions, np.int64).reshape(-1, 4), np.array(assigned, np.int64)
