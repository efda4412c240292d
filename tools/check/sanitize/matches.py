"""Compare what shaders stored with a plain numpy array. The tolerance is the shaders' own bound."""

from typing import Any, NamedTuple

import numpy as np

from glports.cpu_reference.bounded.numbers import TINY, ULP
from glports.cpu_reference.expectation import figure
from glports.cpu_reference.machine.code import Kind
from glports.tools.check.findings import Place
from glports.tools.check.sanitize.ledger import BOUND, Ledger

WIDE = 0.05  # of the typical expected value. A bound above this says little
MOST_WEAK = 0.02  # the share of values that may have no useful bound
KINDS = {Kind.FLOAT: "f4", Kind.DOUBLE: "f8", Kind.INT: "i4", Kind.UINT: "u4"}


class Tolerance(NamedTuple):
    """What the user adds to the bounds."""

    rtol: float = 0.0
    atol: float = 0.0
    slack: float = 1.0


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


def matched(
    name: str, got: np.ndarray, expected: np.ndarray, known: np.ndarray, ledger: Ledger, given: Tolerance
) -> Match:
    """`known` holds a BOUND for each value."""
    got, expected, known = map(np.atleast_1d, (got, expected, known))
    with np.errstate(all="ignore"):
        wanted = expected.astype(float)
        error = np.where(
            (got == expected) | (np.isnan(wanted) & np.isnan(got.astype(float))), 0, np.abs(got - wanted)
        )
        size = np.where(np.isfinite(wanted), np.abs(wanted), 0)
        allowed = given.atol + given.rtol * size
        weak = np.zeros(got.shape, bool)
        bound = allowed + np.zeros(got.shape)
        if got.dtype.kind == "f":
            # A reference that was worked out in float32 has as much rounding of its own.
            is_narrow = expected.dtype.kind == "f" and expected.dtype.itemsize <= got.dtype.itemsize
            own = known["radius"] * (2 if is_narrow else 1) * given.slack
            last_digit = max(np.finfo(got.dtype).eps, ULP * (expected.dtype == np.float32)) * size + TINY
            typical = np.sqrt(np.mean(size**2)) or np.inf
            is_vague = (known["taint"] > 0) | (own > WIDE * np.maximum(size, typical))
            # Where there is no useful bound, a tolerance that was given stands alone.
            if given.rtol or given.atol:
                bound += last_digit + np.where(is_vague, 0, own)
            else:
                bound += last_digit + np.where(known["taint"] > 0, np.inf, own)
                weak = is_vague & (error > last_digit) & (error < np.inf)
        wrong = ~(error <= bound) | (error == np.inf)
        ratio = np.where(error == 0, 0, np.nan_to_num(error / bound, nan=np.inf, posinf=np.inf))

    prefix = f"{name}: " * bool(name)
    if wrong.any():
        at = np.unravel_index(np.where(wrong, np.where(bound > 0, ratio, np.inf), -1).argmax(), got.shape)
        index = str(tuple(map(int, at))) if got.ndim > 1 else int(at[0])
        return Match(
            f"{prefix}{wrong.sum():,} of {got.size:,} values differ. At index {index}: "
            f"got {figure(got[at].item())}, expected {figure(expected[at].item())}, "
            f"bound {bound[at]:.3g}; {origin_of(known[at], ledger)}",
            float(ratio[at]),
        )
    if weak.sum() > MOST_WEAK * got.size:
        return Match(
            f"{prefix}a pass would mean little: {weak.sum():,} of {got.size:,} values differ, and were not "
            "judged or have too wide a bound. That comes of a sampled command, the order of atomics, "
            "undecided comparisons, or errors that grow from pass to pass. Check fewer passes, or give "
            "rtol or atol",
            np.inf,
        )
    return Match(None, float(ratio[~weak].max(initial=0)), int(weak.sum()), int(got.size - weak.sum()))


def origin_of(known: np.void, ledger: Ledger) -> str:
    if not known["place"]:
        return "no shader that was judged stored it"
    place: Place = list(ledger.places)[known["place"] - 1]
    return f"stored by {place}" + f": {place.text.strip()}" * bool(place.text)


def as_stored(expected: np.dtype, kinds: set[int]) -> np.dtype:
    """numpy's defaults are float64 and int64, and a buffer's are 32 bits wide."""
    if expected.names:
        fields = [
            (name, as_stored(expected[name].base, kinds - {Kind.INT, Kind.UINT}), expected[name].shape)
            for name in expected.names
        ]
        return expected if all(base == expected[name].base for name, base, _ in fields) else np.dtype(fields)
    if expected.kind == "f" and expected.itemsize == 8:
        return np.dtype("f8" if Kind.DOUBLE in kinds else "f4")
    if expected.kind == "b" or expected.itemsize == 8:
        return np.dtype(
            "u4" if Kind.INT not in kinds and (Kind.UINT in kinds or expected.kind != "i") else "i4"
        )
    return expected


def laid_out(words: np.ndarray, known: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A view of the buffer's words, in the shape of `expected`."""
    stored = known["place"] > 0
    kinds = set(np.unique(known["kind"][stored]).tolist()) - {-1}
    dtype = as_stored(expected.dtype, kinds)
    has_a_word_each = expected.size == len(words)
    if not dtype.names and len(kinds) == 1 and (dtype.itemsize >= 4 or has_a_word_each):
        own = np.dtype(KINDS[Kind(*kinds)])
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


def bounds_at(leaf: np.ndarray, words: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The BOUND of each value of an array that is a view of `words`."""
    start = leaf.ctypes.data - words.ctypes.data
    indices: Any = np.indices(leaf.shape, sparse=True)
    offsets = start + sum(index * stride for index, stride in zip(indices, leaf.strides, strict=True))
    return known[np.broadcast_to(offsets, leaf.shape) // 4]


def by_value(got: np.ndarray, ledger: Ledger) -> np.ndarray:
    """For an array whose buffer is not known: the widest BOUND of the stored words with its value."""
    known = np.concatenate(
        [np.zeros(1, BOUND), *(each[each["place"] > 0] for each in ledger.bounds.values())]
    )
    known = known[np.lexsort((known["radius"], known["taint"] == 0, known["place"] > 0, known["bits"]))]
    with np.errstate(all="ignore"):
        is_double = got.dtype == np.float64 and (known["kind"] == Kind.DOUBLE).any()
        bits = (
            got.view(np.uint64).astype(np.uint32)
            if is_double
            else got.astype("f4" if got.dtype.kind == "f" else "u4").view("u4")
        )
    found = np.array(known[np.searchsorted(known["bits"], bits, side="right") - 1])
    found[found["bits"] != bits] = 0
    return found
