"""Transform feedback: where the last vertex stage's outputs land."""

import numpy as np

from glports.cpu_reference.softgpu.instructions import Kind
from glports.cpu_reference.softgpu.pipeline.outcome import Outcome, Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, FeedbackBinding
from glports.cpu_reference.softgpu.pipeline.vertices import Primitives, require_set
from glports.cpu_reference.softgpu.program import Program
from glports.cpu_reference.softgpu.spirv.pointers import is_padding
from glports.cpu_reference.softgpu.taint import FAULT, UNKNOWN


def layout_of(destination: FeedbackBinding, program: Program) -> tuple[dict[int, int], int]:
    """Return the offset of each output within a vertex, by its row, and the stride. Both are in words."""
    offsets, end = {}, 0
    for output in destination.outputs:
        word = output.offset // 4
        for row in program.slots_of(output.name):
            offsets[row] = word
            word += 2 if program.outputs[row].kind == Kind.DOUBLE else 1
        end = max(end, word, output.stride // 4)
    return offsets, end


def stream_of(destination: FeedbackBinding, program: Program) -> int:
    return next((program.outputs[row].stream for row in layout_of(destination, program)[0]), 0)


def capture(outcome: Outcome, draw: Draw, primitives: Primitives) -> None:
    """Capture whole primitives, for as long as every buffer of their stream has room."""
    vertices, stream = primitives.vertices, primitives.stream
    program, earlier = vertices.program, outcome.captured[stream]
    own = [
        (each.range, *layout_of(each, program)) for each in draw.capture if stream_of(each, program) == stream
    ]
    room = min((bound.size // stride for bound, _, stride in own if stride), default=0) - earlier
    columns = primitives.corners[: max(room, 0) // primitives.corners.shape[1]].reshape(-1)
    outcome.captured[stream] += len(columns)
    if own and len(columns) < primitives.corners.size:
        outcome.statistics[Statistic.NOT_CAPTURED] += primitives.corners.size - len(columns)
    if not len(columns):
        return
    for bound, offsets, stride in own:
        needed = [row for row in offsets if not is_padding(program.outputs[row].name)]
        require_set(outcome, vertices, needed, columns)
        starts = bound.start + (earlier + np.arange(len(columns))) * stride
        for row, offset in offsets.items():
            values, radii = vertices.table[row][:, columns]
            if row in needed:  # it has been reported
                radii[radii >= FAULT] += UNKNOWN - FAULT
            kind, sites = program.outputs[row].kind, vertices.sites(row, columns)
            outcome.trackers[bound.store].put(starts + offset, values, radii, kind, sites)
