"""Optimisation passes over the IR. None changes what is computed, or the site at which a fault is reported.

glslang's optimiser is off, so that lines and variables survive. That leaves a copy for every read of a
variable, and much dead code.
"""

from collections import Counter, defaultdict

from glports.cpu_reference.softgpu.instructions import (
    ATOMIC_MASK,
    COPIES,
    GUESS,
    NOT_FOR_HELPERS,
    ONE_ADDRESS,
    ONE_VIEW,
    UNUSED_RESULT,
    Atomic,
    Kind,
    Op,
)
from glports.cpu_reference.softgpu.spirv import builder
from glports.cpu_reference.softgpu.spirv.builder import BasicBlock, IRInstruction

PURE = {op for op in Op if op < Op.DERIVATIVE_X} | {Op.PROPERTY}  # the same operands give the same result
# A load whose value is never used is dropped, as a compiler would drop it. So reading a whole record for
# the sake of one field does not race with a write to another.
REMOVABLE = PURE | {Op.DERIVATIVE_X, Op.DERIVATIVE_Y, Op.GET_AT, Op.LOAD, Op.INPUT, Op.GATHER}
RUN_BY_HELPERS = {Op.DERIVATIVE_X, Op.DERIVATIVE_Y, Op.BRANCH, Op.UNIFORM_INDEX}  # all that they are for
MEMORY = {Op.LOAD, Op.STORE, Op.ATOMIC}


def optimise(
    blocks: list[BasicBlock], loads: set[int]
) -> tuple[list[IRInstruction], list[BasicBlock], dict[BasicBlock, int]]:
    """Run all the passes. `loads` are the registers that were loaded from a buffer.

    Return the instructions that need run only once, the blocks, and the variables live at each block's start.
    """
    # The last block is kept even if an endless loop bars the way to it.
    reachable = reachable_from((blocks[0], blocks[-1]))
    blocks = merge_blocks([block for block in blocks if block in reachable])
    for block in blocks:
        propagate_copies(block)
        for instr in block.instructions:
            # A part that goes from one buffer to another untouched may be padding that was never filled.
            if instr.may_be_padding and instr.operands[2] in loads:
                instr.flags |= COPIES
    live = eliminate_dead_code(blocks)
    flag_swap_guesses(blocks)
    flag_unneeded_lookups(blocks)
    once = hoist_invariants(blocks)
    fuse_multiply_adds(blocks)
    return once, blocks, live


def reachable_from(first: tuple[BasicBlock, ...], short_of: BasicBlock | None = None) -> set[BasicBlock]:
    found: set[BasicBlock] = set()
    waiting = list(first)
    while waiting:
        if (block := waiting.pop()) not in found and block is not short_of:
            found.add(block)
            waiting += block.successors
    return found


def merge_blocks(blocks: list[BasicBlock]) -> list[BasicBlock]:
    """Merge each block that is entered only from the one before it into that one."""
    entries = Counter(target for block in blocks for target in block.successors)
    kept = blocks[:1]
    for block in blocks[1:]:
        if kept[-1].successors == (block,) and entries[block] == 1:
            kept[-1].instructions[-1:] = block.instructions
        else:
            kept.append(block)
    return kept


def propagate_copies(block: BasicBlock) -> None:
    """Do copy propagation and common subexpression elimination within one basic block."""
    source: dict[int, int] = {}
    copies: defaultdict[int, list[int]] = defaultdict(list)
    versions: Counter[int] = Counter()
    results: dict[tuple[object, ...], int] = {}
    for instr in block.instructions:
        instr.operands = [source.get(each, each) for each in instr.operands]
        if instr.op != Op.MOVE and (instr.op in PURE or instr.op == Op.INDEX):
            key = (
                instr.op,
                instr.kind,
                instr.n,
                instr.site,
                *((each, versions[each]) for each in instr.operands),
            )
            if results.setdefault(key, instr.to) != instr.to:
                instr.op, instr.operands = Op.MOVE, [results[key]]
        for variable in instr.defines:
            versions[variable] += 1
            source.pop(variable, None)
            for copy in copies.pop(variable, ()):
                if source.get(copy) == variable:
                    del source[copy]
        if instr.op in (Op.MOVE, Op.SET) and instr.to != instr.operands[0]:
            source[instr.to] = instr.operands[0]
            copies[instr.operands[0]].append(instr.to)


def bits_of(variables: range) -> int:
    return (1 << len(variables)) - 1 << variables.start


def scan_liveness(block: BasicBlock, live: int, needed: set[int]) -> tuple[int, list[IRInstruction]]:
    """Walk backwards through a block. Return the variables live at its start, and the instructions to keep.

    `live` has a bit for each variable. `needed` holds the temporaries that are used, and is added to.
    """
    kept = []
    for instr in reversed(block.instructions):
        if instr.op in REMOVABLE:
            if instr.to not in needed:
                continue
            live |= bits_of(instr.variables)
        elif own := bits_of(instr.defines):
            if not live & own:
                continue
            if instr.op != Op.SET_AT:
                live &= ~own
        for each in instr.operands:
            if each < builder.FIRST_TEMPORARY:
                live |= 1 << each
            else:
                needed.add(each)
        kept.append(instr)
    return live, kept[::-1]


def eliminate_dead_code(blocks: list[BasicBlock]) -> dict[BasicBlock, int]:
    """Remove the instructions whose results nothing uses. Return the variables live at each block's start."""
    live = dict.fromkeys(blocks, 0)
    needed: set[int] = set()
    kept = {}
    has_loops = any(block.loop_site for block in blocks)
    before = None
    while before != (state := (len(needed), *live.values())):
        before = state
        for block in reversed(blocks):
            after = 0
            for target in block.successors:
                after |= live[target]
            live[block], kept[block] = scan_liveness(block, after, needed)
        if not has_loops:
            break
    for block in blocks:
        block.instructions = kept[block]
    return live


def flag_swap_guesses(blocks: list[BasicBlock]) -> None:
    """Flag each load that becomes the comparand of a compare-and-swap. If it is stale, the swap fails."""
    instructions = [instr for block in blocks for instr in block.instructions]
    atomics = [each for each in instructions if each.op == Op.ATOMIC]
    waiting = [each.operands[3] for each in atomics if each.flags & ATOMIC_MASK == Atomic.COMPARE_EXCHANGE]
    seen = set()
    while waiting:
        seen.add(register := waiting.pop())
        for instr in (each for each in instructions if each.to == register):
            if instr.op == Op.LOAD:
                instr.flags |= GUESS
            elif instr.op in (Op.SET, Op.MOVE, Op.BITS, Op.FROM_BITS) and instr.operands[0] not in seen:
                waiting.append(instr.operands[0])


def flag_unneeded_lookups(blocks: list[BasicBlock]) -> None:
    """Flag what need not be done of each texture lookup, which is the dearest instruction.

    Its last results may be unused. Helper invocations need it only if a derivative or a branch depends on it.
    """
    instructions, setters = [instr for block in blocks for instr in block.instructions], defaultdict(list)
    for instr in instructions:
        for register in instr.defines or (instr.to,):
            setters[register].append(instr)
    waiting, needed = [each for each in instructions if each.op in RUN_BY_HELPERS], set()
    while waiting:
        needed.add(instr := waiting.pop())
        for register in (*instr.operands, *instr.variables):
            waiting += setters.pop(register, ())
    used = {register for instr in instructions for register in instr.operands}
    for instr in (each for each in instructions if each.op == Op.SAMPLE):
        unused = instr.variables[-1] - max(used.intersection(instr.variables), default=instr.to)
        instr.n += UNUSED_RESULT * unused + NOT_FOR_HELPERS * (instr not in needed)


def hoist_invariants(blocks: list[BasicBlock]) -> list[IRInstruction]:
    """Take out and return the instructions that depend on nothing but constants and uniforms."""
    once: dict[int, IRInstruction] = {}
    for block in blocks:
        kept = []
        for instr in block.instructions:
            same = [each >= builder.FIRST_CONSTANT or each in once for each in instr.operands]
            if instr.op in PURE and all(same):
                once[instr.to] = instr
                continue
            if instr.op == Op.UNIFORM_INDEX and same[0]:
                continue
            if instr.op in MEMORY and same[0]:
                instr.flags |= ONE_VIEW | (ONE_ADDRESS if same[1] else 0)
            kept.append(instr)
        block.instructions = kept
    return list(once.values())


def fuse_multiply_adds(blocks: list[BasicBlock]) -> None:
    """`a * b + c` becomes one instruction, which still rounds twice, where nothing else needs the product."""
    uses = Counter(each for block in blocks for instr in block.instructions for each in instr.operands)
    for block in blocks:
        products: dict[int, IRInstruction] = {}
        fused = set()
        for instr in block.instructions:
            if changed := instr.defines:
                products = {
                    to: each
                    for to, each in products.items()
                    if not any(own in changed for own in each.operands)
                }
            elif instr.op == Op.MULTIPLY and instr.kind == Kind.FLOAT and uses[instr.to] == 1:
                products[instr.to] = instr
            elif instr.op == Op.ADD:
                for term, other in (instr.operands[::-1], instr.operands):
                    if (product := products.get(term)) and product.site == instr.site:
                        instr.op, instr.operands = Op.MULTIPLY_ADD, [*product.operands, other]
                        fused.add(products.pop(term))
                        break
        block.instructions = [instr for instr in block.instructions if instr not in fused]
