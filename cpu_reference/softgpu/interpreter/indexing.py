"""The instructions that work out an address, and those that reach a variable or a table by one."""

from glports.cpu_reference.compiling.jit import inlined, lean_helper
from glports.cpu_reference.softgpu.instructions import Op, Property
from glports.cpu_reference.softgpu.interpreter.state import (
    Instr,
    Problem,
    RunState,
    note,
    note_if_used,
    row_of,
    taint_at,
)
from glports.cpu_reference.softgpu.taint import FAULT, UNKNOWN

NEAREST, LINEAR = 0x2600, 0x2601  # OpenGL's own numbers
BLENDS = 1  # this bit is set in every filter that blends the texels of a level
FIRST_INDICES = 1 << 12  # entries of RunState.first_indices
INDEX_MASK = 0xFFFF  # the bits of an entry that hold the index


@lean_helper
def check_indices(run: RunState, instr: Instr) -> None:
    """Check the indices of an INDEX. A lane with a fault goes on with element 0 and a made-up value."""
    address, index = row_of(run, instr.to), row_of(run, instr.a)
    length, base = row_of(run, instr.b), row_of(run, instr.c)
    for lane in range(run.begin, run.end):
        if not run.active[lane] or address[run.stride + lane] < UNKNOWN:
            continue
        radius = index[run.stride + lane]
        note_if_used(run, lane, radius, instr.site)
        if max(radius, length[run.stride + lane]) < UNKNOWN and not 0.0 <= index[lane] < length[lane]:
            note(run, lane, Problem.OUT_OF_RANGE.value, instr.site, 0, 0, int(index[lane]), int(length[lane]))
        address[lane] = base[lane]
        address[run.stride + lane] = taint_at(run, UNKNOWN, instr.site)


@inlined
def mixed(hashed: int, number: int) -> int:
    """Add a number to a hash of 64 bits."""
    hashed = (hashed ^ number) * 0x2545F4914F6CDD1D
    return hashed ^ hashed >> 29 & (1 << 35) - 1


@lean_helper
def check_uniform(run: RunState, instr: Instr) -> None:
    """Check that the index `a` is the same wherever an invocation group runs one dynamic instance.

    The instruction's own number `m`, and the count `b` of its loops' iterations, tell the instances apart.
    The group is a work group of `n` invocations, or with n = 0 a draw: the most that GLSL lets it be.
    A hash table keeps the first index of each instance, from one batch to the next. An entry is one word,
    with the hash above the index, so threads can share the table.
    """
    index, iterations = row_of(run, instr.a), row_of(run, instr.b)
    own = mixed(mixed(1, instr.m), run.draw_number)
    for lane in range(run.begin, run.end):
        if not run.active[lane] or run.is_helper[lane] or index[run.stride + lane] >= UNKNOWN:
            continue
        group = (run.first + lane) // instr.n if instr.n else 0
        hashed = mixed(mixed(own, group), int(iterations[lane]))
        entry, chosen = run.first_indices + (hashed & FIRST_INDICES - 1), int(index[lane])
        first = entry[0]
        if (first ^ hashed) & ~INDEX_MASK:
            entry[0] = hashed & ~INDEX_MASK | chosen & INDEX_MASK
        elif (first ^ chosen) & INDEX_MASK:
            note(run, lane, Problem.NOT_UNIFORM.value, instr.site, 0, 0, chosen, first & INDEX_MASK)


@lean_helper
def query_property(run: RunState, instr: Instr) -> None:
    """Run a PROPERTY, which asks for the size or the state of a buffer or a texture."""
    to, views = row_of(run, instr.to), row_of(run, instr.a)
    for lane in range(run.begin, run.end):
        view = run.views[int(views[lane]) if run.active[lane] else 0]
        if instr.n == Property.WORDS:
            to[lane] = view.size
        elif instr.n <= Property.DEPTH:
            to[lane] = view.extent[instr.n - 1]
        elif instr.n == Property.NEEDS_LEVEL:
            magnify, minify = view.filters[0], view.filters[1]
            has_mipmaps = view.levels > 1 and minify > LINEAR
            to[lane] = has_mipmaps or view.anisotropy > 1.0 or magnify & BLENDS != minify & BLENDS
        else:
            to[lane] = view.levels if instr.n == Property.LEVELS else view.samples
        radius = views[run.stride + lane]
        to[run.stride + lane] = radius if view.is_known else taint_at(run, UNKNOWN, instr.site)


@lean_helper
def locate_texel(run: RunState, instr: Instr) -> None:
    """Run a TEXEL, which gives the address of an image's texel, or -1 outside the image."""
    to, views = row_of(run, instr.to), row_of(run, instr.a)
    xs, ys, zs = row_of(run, instr.b), row_of(run, instr.c), row_of(run, instr.d)
    for lane in range(run.begin, run.end):
        if run.active[lane]:
            view = run.views[int(views[lane])]
            x, y, z = xs[lane], ys[lane], zs[lane]
            radius = max(xs[run.stride + lane], ys[run.stride + lane], zs[run.stride + lane])
            note_if_used(run, lane, radius, instr.site)
            is_inside = 0 <= x < view.extent[0] and 0 <= y < view.extent[1] and 0 <= z < view.extent[2]
            to[lane] = ((z * view.extent[1] + y) * view.extent[0] + x) * view.channels if is_inside else -1.0
            to[run.stride + lane] = taint_at(run, UNKNOWN, instr.site) if radius >= FAULT else radius


@lean_helper
def access_variable(run: RunState, instr: Instr) -> None:
    """Run a FORGET, a GET_AT or a SET_AT. These work on a variable that spans several registers."""
    to, offsets, source = row_of(run, instr.to), row_of(run, instr.a), row_of(run, instr.b)
    stride = run.stride
    for lane in range(run.begin, run.end):
        if not run.active[lane]:
            continue
        if instr.op == Op.FORGET:
            for register in range(instr.n):
                to[2 * register * stride + lane] = 0.0
                to[(2 * register + 1) * stride + lane] = taint_at(run, FAULT, instr.site)
            continue
        element, radius = row_of(run, instr.n + int(offsets[lane])) + lane, offsets[stride + lane]
        if instr.op == Op.GET_AT:
            to[lane] = element[0]
            to[stride + lane] = radius if radius >= UNKNOWN else max(element[stride], radius)
            continue
        element[0], element[stride] = source[lane], source[stride + lane]
        for register in range(instr.m if radius else 0):  # the driver may have set any other element
            to[(2 * register + 1) * stride + lane] = max(to[(2 * register + 1) * stride + lane], radius)


@lean_helper
def access_table(run: RunState, instr: Instr) -> None:
    """Run an INPUT, a GATHER or an OUTPUT. These read and write the tables that lie between the stages."""
    if instr.op == Op.INPUT:
        table = run.inputs
    elif instr.op == Op.GATHER:
        table = run.previous
    else:
        table = run.outputs
    slot = table.rows[instr.n] if table.rows else instr.n
    values, columns, stride = table.data + 2 * slot * table.columns, table.columns, run.stride
    to, a, b, active = row_of(run, instr.to), row_of(run, instr.a), row_of(run, instr.b), run.active
    if instr.op == Op.INPUT:
        values = values + (run.first - run.origin)
        for lane in range(run.lanes):
            to[lane] = values[lane]
        for lane in range(run.lanes):
            to[stride + lane] = values[columns + lane]
    elif instr.op == Op.GATHER:
        unset = taint_at(run, FAULT, instr.site)
        for lane in range(run.lanes):
            to[lane] = values[int(a[lane])] if slot >= 0 else 0.0
            to[stride + lane] = values[columns + int(a[lane])] if slot >= 0 else unset
    else:
        for lane in range(run.begin, run.end):
            if active[lane]:
                values[int(b[lane])] = a[lane]
                values[columns + int(b[lane])] = a[stride + lane]
