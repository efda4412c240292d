"""Compare what shaders stored with a plain numpy array. float64.py gives the tolerance."""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.bounded.allowances import FLOAT_TO_TEXEL_STEPS, TINY, ULP
from glports.cpu_reference.expectation import figure
from glports.cpu_reference.softgpu.instructions import Kind
from glports.tools.sanitizer.report.float64 import Float64History

SPREADS = 4  # how many times its spread (see float64.py) a value may be from the exact one
WIDE = 0.05  # of the typical expected value. A tolerance above this says little
MOST_WEAK = 0.02  # the share of values that may have no useful tolerance
SCALARS = {Kind.FLOAT: "f4", Kind.DOUBLE: "f8", Kind.INT: "i4", Kind.UINT: "u4"}


class Tolerance(NamedTuple):
    """What the user adds to the bounds."""

    rtol: float = 0.0
    atol: float = 0.0
    slack: float = 1.0
    step: float = 0.0  # between two values of a texture's format: absolute,
    relative_step: float = 0.0  # and relative


class Match(NamedTuple):
    """How an array compares."""

    failure: str | None
    worst: float = 0.0  # error ÷ bound
    weak: int = 0  # values that differ, and have no useful bound
    compared: int = 0


def require_tolerances(rtol: float, atol: float) -> None:
    if not (0 <= rtol < np.inf and 0 <= atol < np.inf):
        raise ValueError(f"rtol and atol must be finite and not negative, not {rtol} and {atol}")


def numbers_in(expected: object) -> np.ndarray:
    array = np.asarray(expected)
    if array.dtype.kind not in "biufV" or (array.dtype.kind == "V" and not array.dtype.names):
        raise TypeError(f"expected must be an array of real numbers or of records, not of {array.dtype}")
    return array


def pool_spreads(spreads: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Widen each spread by the usual spread of values of its size.

    A few random histories may all keep close by chance, so a value's own spread can be too small.
    """
    exponents = np.frexp(sizes)[1]
    usual = np.zeros(spreads.shape)
    for exponent in np.unique(exponents[spreads > 0]):
        alike = (exponents == exponent) & (spreads > 0)
        usual[alike] = np.median(spreads[alike])
    return np.maximum(spreads, usual)


def could_be_stored(wanted: np.ndarray, got: np.ndarray, is_ordered: np.ndarray) -> np.ndarray:
    """Say which words could hold what is wanted, had the atomics run in another order.

    Such a word then holds what some other word does now, or a sum that was rounded otherwise.
    """
    stored = np.sort(got[is_ordered])
    if not len(stored):
        return np.zeros(wanted.shape, bool)
    after = np.searchsorted(stored, wanted).clip(0, len(stored) - 1)
    nearest = np.minimum(np.abs(stored[after] - wanted), np.abs(stored[(after - 1).clip(0)] - wanted))
    return nearest <= 1e-3 * np.abs(wanted)


def matched(
    name: str,
    got: np.ndarray,
    expected: np.ndarray,
    known: np.ndarray,
    history: Float64History,
    tolerance: Tolerance,
) -> Match:
    """Compare an array with the expected one. `known` holds a float64.WORD_REFERENCE for each value."""
    got, expected, known = map(np.atleast_1d, (got, expected, known))
    is_ordered, is_float = known["is_ordered"], got.dtype.kind == "f"
    has_tolerance = tolerance.rtol or tolerance.atol
    with np.errstate(all="ignore"):
        wanted, actual = expected.astype(float), got.astype(float)
        is_equal = (got == expected) | (np.isnan(wanted) & np.isnan(actual))
        error = np.where(is_equal, 0, np.abs(actual - wanted))
        size = np.where(np.isfinite(wanted), np.abs(wanted), 0)
        bound = tolerance.atol + tolerance.rtol * size
        weak = is_possible = np.zeros(got.shape, bool)
        exact = actual
        if is_float:
            is_double = got.itemsize == 8
            was_run = (known["kind"] == (Kind.DOUBLE if is_double else Kind.FLOAT)) & ~is_ordered
            exact, spreads = np.where(was_run, known["exact"], actual), np.where(was_run, known["spread"], 0)
            # A reference that was worked out in float32 has as much rounding of its own.
            sides = 2 if expected.dtype.kind == "f" and expected.itemsize <= got.itemsize else 1
            radius = SPREADS * pool_spreads(spreads, np.abs(exact)) * sides * tolerance.slack
            epsilon = max(np.finfo(got.dtype).eps, ULP if expected.dtype == np.float32 else 0)
            roundings = max(history.commands, 1) if is_double else 1
            last_place = (
                (epsilon + tolerance.relative_step) * size * roundings
                + FLOAT_TO_TEXEL_STEPS * tolerance.step
                + TINY
            )
            wide = WIDE * np.maximum(size, np.sqrt(np.mean(size**2)) or np.inf)
            is_unbounded = is_ordered | (radius > wide) | (np.abs(actual - exact) > wide + last_place)
            # The driver's own rounding, which may be far coarser, has been judged command by command.
            is_possible = np.abs(exact - wanted) <= radius + last_place
            is_possible |= is_ordered & could_be_stored(wanted, actual, is_ordered)
            error = np.where(is_unbounded, error, np.fmin(error, np.abs(exact - wanted)))
            bound = bound + last_place + np.where(is_unbounded, 0, radius)
            if not has_tolerance:  # where there is no useful bound, a tolerance that was given stands alone
                weak = is_unbounded & is_possible & (error > bound)
        wrong = ~(error <= bound) & ~weak
        ratio = np.where(error == 0, 0, np.nan_to_num(error / bound, nan=np.inf, posinf=np.inf))

    prefix = f"{name}: " if name else ""
    if not has_tolerance and (weak | (wrong & is_ordered & is_float)).sum() > MOST_WEAK * got.size:
        return Match(
            f"{prefix}a pass would mean little: {(weak | wrong).sum():,} of {got.size:,} values differ, "
            "and have no useful tolerance. "
            "That comes of the order of atomics, or of errors that grow from pass to pass. "
            "Check fewer passes, or give rtol or atol",
            np.inf,
        )
    if wrong.any():
        at = np.unravel_index(np.where(wrong, np.where(bound > 0, ratio, np.inf), -1).argmax(), got.shape)
        index = str(tuple(map(int, at))) if got.ndim > 1 else int(at[0])
        return Match(
            f"{prefix}{wrong.sum():,} of {got.size:,} values differ. At index {index}: "
            f"got {figure(got[at].item())}, expected {figure(expected[at].item())}, "
            f"bound {bound[at]:.3g}; {describe_origin(known[at], history)}"
            f"{describe_blame(known[at], exact[at], is_possible[at])}",
            float(ratio[at]),
        )
    return Match(None, float(ratio[~weak].max(initial=0)), int(weak.sum()), int(got.size - weak.sum()))


def describe_unset(name: str, is_unset: np.ndarray) -> str:
    at = np.argwhere(np.atleast_1d(is_unset))[0].tolist()
    return (
        f"{name}{': ' if name else ''}{is_unset.sum():,} of {is_unset.size:,} values were never written, "
        f"so they could match only by luck. The first is at index {tuple(at) if len(at) > 1 else at[0]}"
    )


def describe_origin(known: np.void, history: Float64History) -> str:
    if not known["place"]:
        return "no shader that was run stored it"
    place = history.place(known["place"])
    return f"stored by {place}: {place.quotation}" if place.text else f"stored by {place}"


def describe_blame(known: np.void, exact: float, is_possible: bool) -> str:
    if not known["place"] or known["is_ordered"] or known["kind"] > Kind.DOUBLE:
        return ""
    in_float64 = f"\nIn float64 the shader gives {figure(exact)}"
    if is_possible:
        return f"{in_float64}, as expected, so it is the driver's rounding that is off"
    return f"{in_float64}, so it is the shader that differs, and not the driver"


def storage_dtype(expected: np.dtype, kinds: set[int]) -> np.dtype:
    """Return the type in which a buffer holds the expected values: 32 bits wide, where numpy has 64."""
    if names := expected.names:
        floats = kinds - {Kind.INT, Kind.UINT}
        fields = [(name, storage_dtype(expected[name].base, floats), expected[name].shape) for name in names]
        return expected if all(base == expected[name].base for name, base, _ in fields) else np.dtype(fields)
    if expected.kind == "f" and expected.itemsize == 8:
        return np.dtype("f8" if Kind.DOUBLE in kinds else "f4")
    if expected.kind == "b" or expected.itemsize == 8:
        is_unsigned = Kind.INT not in kinds and (Kind.UINT in kinds or expected.kind != "i")
        return np.dtype("u4" if is_unsigned else "i4")
    return expected


def laid_out(words: np.ndarray, known: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return a view of the buffer's words, in the shape of `expected`."""
    stored = known["place"] > 0
    kinds = set(np.unique(known["kind"][stored]).tolist()) - {-1}
    dtype = storage_dtype(expected.dtype, kinds)
    has_a_word_each = expected.size == len(words)
    if not dtype.names and len(kinds) == 1 and (dtype.itemsize >= 4 or has_a_word_each):
        own = np.dtype(SCALARS[Kind(*kinds)])
        dtype = dtype if {own.kind, expected.dtype.kind} == {"i", "u"} and expected.itemsize == 4 else own
    elif not dtype.names and dtype.itemsize < 4 and has_a_word_each:
        dtype = np.dtype(f"{dtype.kind}4")
    shape = expected.shape
    if not dtype.names and shape[-1:] == (3,) and words.nbytes == expected.size // 3 * 4 * dtype.itemsize:
        shape = (*shape[:-1], 4)  # std430 pads a vec3 to four
    needed = int(np.prod(shape)) * dtype.itemsize
    if needed > words.nbytes or stored[(needed + 3) // 4 :].any():
        raise AssertionError(
            f"the sizes differ: expected has the shape {expected.shape}, which is {needed:,} bytes as "
            f"{dtype}, and the buffer has {words.nbytes:,}"
        )
    got = words.view(np.uint8)[:needed].view(dtype).reshape(shape)
    return got[..., :3] if shape != expected.shape else got


def known_at(leaf: np.ndarray, words: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return, for each value in a view of `words`, its item in an array that has one for each word."""
    start = leaf.ctypes.data - words.ctypes.data
    indices: Any = np.indices(leaf.shape, sparse=True)
    offsets = start + sum(index * stride for index, stride in zip(indices, leaf.strides, strict=True))
    return known[np.broadcast_to(offsets, leaf.shape) // 4]


def look_up_by_value(got: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Match an array whose buffer is not known to the stored words, by value.

    Of the stored words that have a value, the one with the widest spread is taken.
    """
    known = known[np.lexsort((known["spread"], ~known["is_ordered"], known["place"] > 0, known["bits"]))]
    with np.errstate(all="ignore"):
        if got.dtype == np.float64 and (known["kind"] == Kind.DOUBLE).any():
            bits = got.view(np.uint64).astype(np.uint32)
        else:
            bits = got.astype("f4" if got.dtype.kind == "f" else "u4").view("u4")
    found = np.array(known[np.searchsorted(known["bits"], bits, side="right") - 1])
    found[found["bits"] != bits] = 0
    found["kind"][found["place"] == 0] = -1
    return found
