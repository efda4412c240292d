"""Matrices that are transposed, in the wrong order, or made with a near plane of zero."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import Draw, Store
from glports.cpu_reference.softgpu.program import Role, Stage
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.recording.images import replace_all
from glports.tools.sanitizer.explain.replay import Edit, Replay, with_store
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect, quote_names
from glports.tools.sanitizer.explain.suspects.uniforms import uniform_blocks, uniforms_of, with_uniform
from glports.tools.sanitizer.intercept.gl import constant
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.memory import key_of

LAST_ROW = np.array([0, 0, 0, 1])  # of an affine matrix
MOST_ELEMENTS = 256  # of an array in a block that are looked at
NEAR = 0.1  # the near plane that a cure puts in place of one at zero
# The matrix stack behind each word in the name of a built-in uniform, such as gl_ModelViewMatrix.
MATRIX_STACKS = {"Projection": "PROJECTION", "ModelView": "MODELVIEW"}


class Matrix(NamedTuple):
    """A 4 × 4 matrix that the shaders are given. It is written as on paper, and multiplies column vectors."""

    name: str
    rows: np.ndarray
    place: Place
    set_to: Callable[[np.ndarray], Edit]


def with_uniform_matrix(name: str, rows: np.ndarray) -> Edit:
    return with_uniform(name, rows.T.ravel())


def with_block_matrix(key: object, start: int, is_row_major: bool, rows: np.ndarray) -> Edit:
    """Return an edit that sets a matrix in a uniform block. `start` counts words."""

    def edit(draw: Draw) -> Draw:
        found: list[Store] = []
        replace_all(draw, Store, lambda each: found.append(each) if each.key == key else None)
        words = found[0].words.copy()
        words[start : start + 16].view("f4")[:] = (rows if is_row_major else rows.T).ravel()
        return with_store(key, words)(draw)

    return edit


def matrices_of(replay: Replay) -> list[Matrix]:
    """Return the 4 × 4 matrices of the stages before the rasteriser."""
    found = {}
    for value in uniforms_of(replay):
        if len(value.numbers) == 16 and value.stage != Stage.FRAGMENT:
            name, rows = value.name, value.numbers.reshape(4, 4).T.astype(float)
            stacks = [constant(stack) for word, stack in MATRIX_STACKS.items() if word in name]
            place = value.place or replay.place_of(*stacks)
            found[name] = Matrix(name, rows, place, partial(with_uniform_matrix, name))
    found |= {each.name: each for each in matrices_in_blocks(replay)}
    return [each for each in found.values() if np.isfinite(each.rows).all() and each.rows.any()]


def matrices_in_blocks(replay: Replay) -> Iterator[Matrix]:
    for stage, block, binding in uniform_blocks(replay, Role.STORAGE_BLOCK):
        interface, key = replay.event.programs[stage].interface, key_of(binding.store)
        members, place = dict(interface.layout), replay.event.uploads.get(key, replay.event).place
        variables = next(each.variables for each in interface.blocks if each.name == block)
        for variable in variables if stage != Stage.FRAGMENT else ():
            member, first = members[variable.name], variable.offset // 4
            if member.matrix_stride != 16 or variable.components != 4:
                continue
            end = min(
                (each.offset // 4 for each in variables if each.offset > variable.offset),
                default=binding.size,
            )
            is_array = member.array_stride == 64
            for n, start in enumerate(range(first, end - 15, 16)[: MOST_ELEMENTS if is_array else 1]):
                numbers = binding.store.words[binding.start + start :][:16].view("f4").astype(float)
                rows = numbers.reshape(4, 4) if member.row_major else numbers.reshape(4, 4).T
                name = f"{variable.name.removesuffix('[0]')}[{n}]" if is_array else variable.name
                set_to = partial(with_block_matrix, key, binding.start + start, bool(member.row_major))
                yield Matrix(name, rows, place, set_to)


def is_affine(rows: np.ndarray) -> bool:
    return bool(np.allclose(rows[3], LAST_ROW, atol=1e-6))


def depth_terms(rows: np.ndarray) -> tuple[float, float] | None:
    """Return a and b such that z = a w + b in clip space. They exist if a perspective projection is last."""
    z, w = rows[2, :3], rows[3, :3]
    if not w.any():
        return None
    a = z @ w / (w @ w)
    is_parallel = np.linalg.norm(z - a * w) <= 1e-4 * np.linalg.norm(w)
    return (a, rows[2, 3] - a * rows[3, 3]) if is_parallel else None


def is_projection(rows: np.ndarray) -> bool:
    """Say whether a matrix ends in a perspective projection whose far plane is twice its near one or more."""
    terms = depth_terms(rows)
    return terms is not None and 1 - 1e-4 <= terms[0] <= 3 and terms[1] <= 1e-5


def why_transposed(rows: np.ndarray) -> str | None:
    """Say why a matrix looks transposed, if it does."""
    if not is_affine(rows) and is_affine(rows.T):
        return "its last row holds a translation"
    is_block_diagonal = not (rows[:2, 2:].any() or rows[2:, :2].any())
    if is_block_diagonal and abs(rows[2, 3]) == 1 != abs(rows[3, 2]) and not rows[3, 3]:
        return "the -1 of a perspective projection is in its last column"
    if is_projection(rows.T) and not (is_projection(rows) or is_affine(rows)):
        return "its columns are the rows of a projection"
    return None


def blame_transposed(replay: Replay, matrices: list[Matrix], transposed: list[Matrix]) -> Suspect:
    first, names = transposed[0], [each.name for each in transposed]
    looks = "looks transposed:" if len(names) == 1 else f"look transposed: in `{first.name}`,"
    message = f"{quote_names(names)} {looks} {why_transposed(first.rows)}."
    # A rotation does not show that it is transposed, but it was sent along with the rest of its array.
    arrays = {each.partition("[")[0] for each in names}
    edits = [each.set_to(each.rows.T) for each in matrices if each.name.partition("[")[0] in arrays]
    # If one GL call has sent them all, for several callers, its flag is likelier than each of those.
    calls = {each.call for each in uniforms_of(replay) if each.name in names}
    is_shared = len(calls) == 1 < len({each.place for each in transposed})
    place = (is_shared and calls.pop()) or first.place
    return Suspect(CauseKind.MATRIX, place, message, Cure(f"{quote_names(names)} transposed", *edits))


def bad_matrices(replay: Replay) -> Iterator[Suspect]:
    matrices = matrices_of(replay)
    if transposed := [each for each in matrices if why_transposed(each.rows)]:
        suspect = blame_transposed(replay, matrices, transposed)
        is_obvious = not has_plausible_positions(replay, matrices) or drops_translation(replay, transposed)
        confidence = Confidence.OBVIOUS if is_obvious else Confidence.LIKELY
        yield suspect._replace(message=out_of_view_text(replay) + suspect.message, confidence=confidence)
    for matrix in matrices:
        yield from malformed_matrix(replay, matrix)
    if replay.loss <= Loss.NO_PIXEL:
        yield from wrong_order(replay, matrices)


def has_plausible_positions(replay: Replay, matrices: list[Matrix]) -> bool:
    """Say whether the positions are such as right matrices give. A shader may well multiply row vectors."""
    if replay.positions is None:
        return True
    _, _, z, w = replay.positions.T
    projections = [rows for each in matrices for rows in (each.rows, each.rows.T) if is_projection(rows)]
    terms = filter(None, map(depth_terms, projections))
    return bool(np.allclose(w, 1)) or any(np.allclose(z, a * w + b, 1e-3, 1e-3) for a, b in terms)


def drops_translation(replay: Replay, matrices: list[Matrix]) -> bool:
    """Say whether the shader looks for a translation in the last column, and has no use for the last row.

    So it is with `(bone * position).xyz`, and not with a shader that multiplies row vectors.
    """
    moving = [each for each in matrices if is_affine(each.rows.T)]
    if not moving:
        return False
    own, bare, moved = (replay.positions_with(*each) for each in ([], *translation_edits(moving)))
    return np.array_equal(own, bare) and not np.array_equal(own, moved)


def translation_edits(matrices: list[Matrix]) -> tuple[list[Edit], list[Edit]]:
    """Return the edits that take a translation out of each last row, and those that put it in the column."""
    bare = [each.set_to(np.vstack([each.rows[:3], LAST_ROW])) for each in matrices]
    moved = [
        np.vstack([np.column_stack([each.rows[:3, :3], each.rows[3, :3]]), LAST_ROW]) for each in matrices
    ]
    return bare, [each.set_to(rows) for each, rows in zip(matrices, moved, strict=True)]


def out_of_view_text(replay: Replay) -> str:
    count = replay.statistics[Statistic.VERTICES]
    is_out = replay.loss == Loss.OUT_OF_VIEW and count > 1
    return f"all {count:,} vertices are outside the view. " if is_out else ""


def malformed_matrix(replay: Replay, matrix: Matrix) -> Iterator[Suspect]:
    name, rows, place, set_to = matrix
    if (terms := depth_terms(rows)) and abs(terms[0] - 1) < 1e-6 and abs(terms[1]) < 1e-6:
        message = f"the near plane of `{name}` is at 0, which puts everything on the far plane."
        cure = Cure(f"a near plane at {NEAR}", set_to(rows - 2 * NEAR * np.outer([0, 0, 1, 0], LAST_ROW)))
        yield Suspect(CauseKind.MATRIX, place, message, cure, Confidence.SURE)
    elif np.array_equal(rows[3], [0, 0, -1, 0]) and not is_projection(rows) and rows[:3, 3].any():
        message = f"`{name}` looks like view × projection. The projection must be on the left."
        cure = Cure("the other order", set_to(swap_factors(rows)))
        yield Suspect(CauseKind.MATRIX, place, out_of_view_text(replay) + message, cure)
    elif replay.loss <= Loss.NO_PIXEL and "[" not in name and np.linalg.matrix_rank(rows[[0, 1, 3]]) < 3:
        message = f"`{name}` flattens everything to a line or a point, as a scale of 0 does."
        yield Suspect(CauseKind.MATRIX, place, message, Cure("the identity matrix", set_to(np.eye(4))))


def swap_factors(rows: np.ndarray) -> np.ndarray:
    """Turn view × projection into projection × view, for a rigid view and a far plane at infinity."""
    scales = np.linalg.norm(rows[:3, [0, 1, 3]], axis=0) * (1, 1, -1)
    view = np.eye(4)
    view[:3, :3] = rows[:3, [0, 1, 3]] / np.where(scales, scales, 1)
    view[:3, 3] = -view[:3, 2] - rows[:3, 2]
    projection = np.array([[scales[0], 0, 0, 0], [0, scales[1], 0, 0], [0, 0, -1, scales[2]], [0, 0, -1, 0]])
    return projection @ view


def wrong_order(replay: Replay, matrices: list[Matrix]) -> Iterator[Suspect]:
    """Suspect that the shader multiplies its matrices in the wrong order.

    Another order is tried by giving the matrices each other's values.
    """
    projections = [each for each in matrices if is_projection(each.rows)]
    if len(projections) != 1 or not 1 < len(matrices) <= 3 or has_plausible_positions(replay, projections):
        return
    message = f"{out_of_view_text(replay)}The projection `{projections[0].name}` is not applied last."
    _, *other_orders = permutations(matrices)
    for order in reversed(other_orders):
        moves = {
            one.name: one.set_to(other.rows)
            for one, other in zip(matrices, order, strict=True)
            if one is not other
        }
        if projections[0].name in moves:
            cure = Cure(f"{quote_names(list(moves))} in each other's places", *moves.values())
            confidence = Confidence.GUESS if len(moves) > 2 else Confidence.LIKELY
            yield Suspect(CauseKind.MATRIX, replay.position_place, message, cure, confidence)
