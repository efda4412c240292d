"""The machine's instructions. Each works on one scalar, in every invocation of a work group at once.

A register holds a value, a radius and a taint for each invocation, which is called a lane. An integer is held
as the float64 that equals it, and a bool as 0 or 1.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

# Conversions for compiled code. An unsigned index spares it the test for a negative one.
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[Any], int] = np.uintp  # type: ignore[assignment]

# The columns of an instruction. N and M are plain numbers, and A onwards name registers.
OP, TO, HOW, SITE, N, M, A, B, C, D, E = range(11)
WIDTH = A + 9

# Taints. Of two, the greater wins. Any above these is the site at which an unset or undefined value arose.
CLEAN = 0
ORDERED = 1  # it depends on the order of atomics. It is one legal value, and the driver's may be another
UNSURE = 2  # it depends on a comparison that rounding leaves undecided, or on something unknown
UNSET = 3  # of a word of memory only: reading it gives a site

# A site is a place in the source. Its line is in its upper bits.
LINE_SHIFT = 10

# Registers that are filled for each work group. The first three have x, y and z.
LOCAL_ID, GROUP_ID, GROUP_COUNT, LOCAL_INDEX, FIRST_FREE = 0, 3, 6, 9, 10


class Kind(IntEnum):
    """The type of a scalar."""

    FLOAT = 0
    DOUBLE = 1
    INT = 2
    UINT = 3
    BOOL = 4


class Op(IntEnum):
    """Those up to PROPERTY have no effect but their result, so they may run in idle lanes too."""

    MOVE = 0
    ADD = 1
    SUBTRACT = 2
    MULTIPLY = 3
    DIVIDE = 4
    WHOLE_ADD = 5  # HOW: the Kind to wrap to
    WHOLE_SUBTRACT = 6
    WHOLE_MULTIPLY = 7
    LESS = 8  # HOW: 1 to negate
    EQUAL = 9
    AND = 10  # HOW: 1 for or
    SELECT = 11  # A ? B : C.  HOW: the Kind
    UNDEFINED_IF = 12  # A, tainted with SITE where B holds
    FUNCTION = 13  # HOW: a Function.  N: the Kind of the result
    PROPERTY = 14  # of the view A.  HOW: a Property

    SET = 15
    FORGET = 16  # N registers from TO are unset again
    GET_AT = 17  # the register N + A
    SET_AT = 18  # the register N + A becomes B. The variable is the M registers from TO
    INDEX = 19  # C + N * A, where A must be from 0 to B - 1
    LEVEL = 20  # the view of the mipmap level B of the view A
    TEXEL = 21  # the address of (B, C, D) in the view A, or -1.  HOW: 1 if outside is a fault
    LOAD = 22  # the word B + N of the view A.  HOW: a Kind and flags.  M: the site of a word that is unset
    STORE = 23  # the same word becomes C.  D: the site, if it varies.  M: an output's own origin
    ATOMIC = 24  # the same word, with the operand C and the comparand D.  M: an Atomic
    SAMPLE = 25  # see sampling.py
    BARRIER = 26
    FENCE = 27  # HOW: a bit for each Space
    TRACE = 28  # the value A, and the indices B to E
    JUMP = 29  # to N
    BRANCH = 30  # to N if A, or else to M.  HOW: its region
    END = 31


# Flags of a LOAD, a STORE or an ATOMIC, above its Kind.
KIND_MASK = 7
COHERENT = 8
COPIES = 16  # an unset value may be stored: it is only a fault once it is used
OF_TEXEL = 32  # N is a channel, which the format may lack


class Space(IntEnum):
    """Each has its own memory barrier."""

    BUFFER = 0
    IMAGE = 1
    COUNTER = 2
    SHARED = 3
    PRIVATE = 4  # uniforms, attributes and outputs, on which there can be no race


class Property(IntEnum):
    WORDS = 0
    WIDTH = 1
    HEIGHT = 2
    DEPTH = 3
    LEVELS = 4


class Atomic(IntEnum):
    """Those before EXCHANGE leave the same value in any order."""

    READ = 0
    ADD = 1
    MIN = 2
    MAX = 3
    AND = 4
    OR = 5
    XOR = 6
    EXCHANGE = 7
    COMPARE_EXCHANGE = 8


class Function(IntEnum):
    """The instructions that are rare enough to share one loop."""

    # Of floats
    NEGATE = 0
    ABS = 1
    MIN = 2
    MAX = 3
    SQRT = 4
    INVERSE_SQRT = 5
    MIX = 6
    FLOOR = 7
    ROUND = 8
    ROUND_EVEN = 9
    TRUNC = 10
    EXP = 11
    EXP2 = 12
    LOG = 13
    LOG2 = 14
    POWER = 15
    SIN = 16
    COS = 17
    ASIN = 18
    ATAN = 19
    NARROW = 20  # to a float, from an integer or a double
    SCALE = 21  # ldexp
    WIDEN_BOUND = 22  # A, with B added to its radius
    # Of doubles
    DOUBLE_ADD = 23
    DOUBLE_MULTIPLY = 24
    DOUBLE_DIVIDE = 25
    DOUBLE_SQRT = 26
    # Those that need their operand's very bits
    TO_WHOLE = 27
    EXPONENT = 28
    IS_NAN = 29
    IS_INF = 30
    BITS = 31
    HALF_BITS = 32
    DOUBLE_BITS = 33  # B: which word
    FROM_BITS = 34
    FROM_HALF_BITS = 35
    FROM_DOUBLE_BITS = 36
    UNKNOWN = 37
    # Of integers
    QUOTIENT = 38
    REMAINDER = 39
    SHIFT_LEFT = 40
    SHIFT_RIGHT = 41
    BIT_AND = 42
    BIT_OR = 43
    BIT_XOR = 44
    BIT_COUNT = 45
    BIT_REVERSE = 46
    HIGHEST_BIT = 47
    HIGH_PRODUCT = 48
