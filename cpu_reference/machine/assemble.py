"""Tidy the translated steps, and lay them out as the interpreter's code.

glslang's optimiser is off, so that lines and variables survive. That leaves a copy for every read of a
variable, and those are removed here.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from glports.cpu_reference.machine.builder import FIRST_CONSTANT, FIRST_TEMPORARY, Block, Builder, Step
from glports.cpu_reference.machine.code import COPIES, WIDTH, A, Op
from glports.cpu_reference.machine.program import CONSTANT

# A load whose value is never used is dropped, as a compiler would drop it. So reading a whole record for
# the sake of one field does not race with a write to another.
REMOVABLE = {*(op for op in Op if op <= Op.PROPERTY), Op.SET, Op.GET_AT, Op.LOAD, Op.SAMPLE}


def assembled(builder: Builder) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, np.ndarray]:
    """The code, its regions and what they assign, the number of registers, and the constants."""
    zero = builder.constant(0).register
    blocks = joined(reachable(builder.blocks))
    for block in blocks:
        forward_copies(block)
        for step in block.steps:
            # A part that goes from one buffer to another untouched may be padding that was never filled.
            if step.may_be_padding and step.operands[2] in builder.loads:
                step.how |= COPIES
    remove_unused(blocks)
    places, count = allocated(blocks, builder.variables, zero)

    starts = dict(zip(blocks, accumulate((len(block.steps) for block in blocks), initial=0), strict=False))
    regions, assigned = regions_of(blocks, starts)
    rows = []
    for block in blocks:
        for step in block.steps:
            targets = [starts[target] for target in step.targets] or [step.n, step.m]
            site = max(
                [target.loop_site for target in step.targets if starts[target] <= starts[block]], default=0
            )
            operands = [places.get(each, each) for each in step.operands]
            operands += [places[zero]] * (WIDTH - A - len(operands))
            site = step.site or site
            rows.append(
                [step.op, places.get(step.to, step.to), step.how, site, targets[0], targets[-1], *operands]
            )
    constants = [
        (places.get(register, register), *about)
        for register, about in builder.values.items()
        if register in places or register < FIRST_TEMPORARY
    ]
    return np.array(rows, np.int32), regions, assigned, count, np.array(constants, CONSTANT)


def successors(block: Block) -> tuple[Block, ...]:
    return block.steps[-1].targets


def reached_from(first: tuple[Block, ...], short_of: Block | None = None) -> set[Block]:
    found: set[Block] = set()
    waiting = list(first)
    while waiting:
        if (block := waiting.pop()) not in found and block is not short_of:
            found.add(block)
            waiting += successors(block)
    return found


def reachable(blocks: list[Block]) -> list[Block]:
    """The end is kept even if an endless loop bars the way to it."""
    found = reached_from((blocks[0], blocks[-1]))
    return [block for block in blocks if block in found]


def joined(blocks: list[Block]) -> list[Block]:
    """A block that is only entered from the one before becomes part of it."""
    entries = Counter(target for block in blocks for target in successors(block))
    kept = blocks[:1]
    for block in blocks[1:]:
        if successors(kept[-1]) == (block,) and entries[block] == 1:
            kept[-1].steps[-1:] = block.steps
        else:
            kept.append(block)
    return kept


def variables_set_by(step: Step) -> range:
    size = {Op.SET: 1, Op.FORGET: step.n, Op.SET_AT: step.m}.get(step.op, 0)
    return range(step.to, step.to + size)


def forward_copies(block: Block) -> None:
    """Read a value from where it first was, for as long as that still holds it."""
    source: dict[int, int] = {}
    copies: defaultdict[int, list[int]] = defaultdict(list)
    for step in block.steps:
        step.operands = [source.get(each, each) for each in step.operands]
        for variable in variables_set_by(step):
            source.pop(variable, None)
            for copy in copies.pop(variable, ()):
                if source.get(copy) == variable:
                    del source[copy]
        if step.op in (Op.MOVE, Op.SET) and step.to != step.operands[0]:
            source[step.to] = step.operands[0]
            copies[step.operands[0]].append(step.to)


def reads_of(step: Step) -> Iterator[int]:
    yield from step.operands
    if step.op == Op.GET_AT:
        yield from range(step.how, step.how + step.m)


def remove_unused(blocks: list[Block]) -> None:
    reads = Counter(each for block in blocks for step in block.steps for each in reads_of(step))
    for _ in range(2):  # a variable may be set further on than its last read, which the first pass removes
        for block in reversed(blocks):
            kept = []
            for step in reversed(block.steps):
                written = variables_set_by(step) if step.op == Op.FORGET else [step.to]
                if (step.op in REMOVABLE or step.op == Op.FORGET) and not any(
                    reads[each] for each in written
                ):
                    reads.subtract(reads_of(step))
                else:
                    kept.append(step)
            block.steps = kept[::-1]


def allocated(blocks: list[Block], count: int, zero: int) -> tuple[dict[int, int], int]:
    """Places for constants and temporaries. One that lives within a block gives up its place when it dies."""
    home = {step.to: block for block in blocks for step in block.steps if step.to >= FIRST_TEMPORARY}
    lasting = {zero}
    last_use = {}
    for block in blocks:
        for step in block.steps:
            for each in step.operands:
                last_use[each] = step
                if each >= FIRST_CONSTANT or home.get(each, block) is not block:
                    lasting.add(each)
    places = {each: count + n for n, each in enumerate(sorted(lasting))}
    count += len(places)
    free: list[int] = []
    for step in (step for block in blocks for step in block.steps):
        dying = {each for each in step.operands if last_use[each] is step}
        if step.to >= FIRST_TEMPORARY and step.to not in lasting:
            places[step.to] = free.pop() if free else (count := count + 1) - 1
            dying |= {step.to} - last_use.keys()
        # Only now, so that no result shares a place with its own operand.
        free += [places[each] for each in dying if each >= FIRST_TEMPORARY and each not in lasting]
    return places, count


def rejoining(blocks: list[Block]) -> dict[Block, Block]:
    """For each block, the first that all paths from it must come to: its immediate post-dominator."""
    bit = {block: 1 << n for n, block in enumerate(blocks)}
    everything = (1 << len(blocks)) - 1
    always = dict.fromkeys(blocks, everything)
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            common = everything if successors(block) else 0
            for target in successors(block):
                common &= always[target]
            if always[block] != common | bit[block]:
                always[block] = common | bit[block]
                changed = True
    by_set = {always[block]: block for block in blocks}
    return {block: by_set.get(always[block] & ~bit[block], blocks[-1]) for block in blocks}


def regions_of(blocks: list[Block], starts: dict[Block, int]) -> tuple[np.ndarray, np.ndarray]:
    """What may happen between each branch and the place where its arms meet again. Numbers the branches."""
    meeting = rejoining(blocks)
    variables = {block: {each for step in block.steps for each in variables_set_by(step)} for block in blocks}
    views = {block: {each for step in block.steps for each in step.writes} for block in blocks}
    barriers = {block for block in blocks if any(step.op == Op.BARRIER for step in block.steps)}
    regions: list[list[int]] = []
    assigned: list[int] = []
    for block in blocks:
        if block.steps[-1].op == Op.BRANCH:
            block.steps[-1].how = len(regions)
            within = reached_from(successors(block), meeting[block])
            bounds = [len(assigned)]
            for table in (variables, views):
                assigned += set().union(*(table[each] for each in within))
                bounds.append(len(assigned))
            regions.append([starts[meeting[block]], bool(within & barriers), *bounds])
    return np.array(regions, np.int64).reshape(-1, 5), np.array(assigned, np.int64)
