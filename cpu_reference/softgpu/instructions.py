"""The interpreter's instructions. Each works on one scalar, in a whole batch of invocations at once.

An invocation of the batch is a *lane*. A register holds a value and a radius (see taint.py) for each lane. An
integer is held as the float64 that equals it, and a bool as 0 or 1.
"""

from enum import IntEnum, auto

import numpy as np

# `a` to `d` name registers, and so does `to`. An instruction with more operands has them all in a list, from
# the index `operands`. `n` and `m` are plain numbers.
FIELDS = ("op", "kind", "flags", "site", "to", "n", "m", "a", "b", "c", "d", "operands")
INSTRUCTION = np.dtype([(name, "i4") for name in FIELDS])

# Registers that are filled for each batch. The first two have x, y and z.
LOCAL_ID, GROUP_ID, LOCAL_INDEX, INVOCATION, FIRST_FREE = 0, 3, 6, 7, 8


class Kind(IntEnum):
    """The type of a scalar."""

    FLOAT = 0
    DOUBLE = 1
    INT = 2
    UINT = 3
    BOOL = 4


class Op(IntEnum):
    """The opcodes. Those up to PROPERTY have no effect but their result, so may run in idle lanes too."""

    # Those that round. rules.py has the rule of each, as far as PERTURB.
    ADD = 0
    SUBTRACT = auto()
    MULTIPLY = auto()
    MULTIPLY_ADD = auto()
    DIVIDE = auto()
    SQRT = auto()
    INVERSE_SQRT = auto()
    MIX = auto()
    EXP = auto()  # n: 1 if the base is e, and 0 if it is 2
    LOG = auto()
    POWER = auto()
    SIN = auto()  # n: 1 for the cosine
    ASIN = auto()
    ATAN = auto()
    NARROW = auto()  # to a float, from an integer or a double
    # Those that do not
    MOVE = auto()
    NEGATE = auto()
    ABS = auto()
    MIN = auto()
    MAX = auto()
    FLOOR = auto()
    TRUNC = auto()
    ROUND = auto()  # n: 1 if a half goes to the even side, and 0 if it may go to either
    SCALE = auto()  # ldexp
    EXPONENT = auto()
    WIDEN = auto()  # a, with b added to its radius
    LESS = auto()
    LESS_EQUAL = auto()
    EQUAL = auto()  # n: 1 to negate
    AND = auto()  # n: 1 for or
    SELECT = auto()  # a ? b : c
    CANCEL_UNSET = auto()  # a, which is a lerp to b by c. See spirv/lerps.py
    TAINT_IF = auto()  # a, with the Taint n where b holds
    IS_NAN = auto()  # n: 1 for isinf()
    TO_WHOLE = auto()
    BITS = auto()
    FROM_BITS = auto()
    DOUBLE_BITS = auto()  # n: which word
    FROM_DOUBLE_BITS = auto()
    WHOLE_ADD = auto()
    WHOLE_SUBTRACT = auto()
    WHOLE_MULTIPLY = auto()
    HIGH_PRODUCT = auto()
    QUOTIENT = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()
    BIT_AND = auto()
    BIT_OR = auto()
    BIT_XOR = auto()
    BIT_COUNT = auto()
    BIT_REVERSE = auto()
    HIGHEST_BIT = auto()
    DERIVATIVE_X = auto()  # n: a Derivative
    DERIVATIVE_Y = auto()
    SET = auto()  # the variable `to` becomes a, in the active lanes only
    INDEX = auto()  # c + n * a, where a must be from 0 to b - 1
    PERTURB = auto()  # never in a program: the interpreter rounds a result at random with it

    PROPERTY = auto()  # of the view a.  n: a Property
    FORGET = auto()  # n registers from `to` are unset again
    GET_AT = auto()  # the register n + a
    SET_AT = auto()  # the register n + a becomes b
    TEXEL = auto()  # the address of (b, c, d) in the image a, or -1
    LOAD = auto()  # the word b + n of the view a.  m: the site of a word that is unset
    STORE = auto()  # the same word becomes c
    ATOMIC = auto()  # the same word, with the operand c and the comparand d.  flags: an Atomic, too
    SAMPLE = auto()  # see sampling.py
    INPUT = auto()  # the slot n of this invocation's own inputs
    GATHER = auto()  # the slot n of the vertex a of the stage before
    OUTPUT = auto()  # a goes to the slot n of the column b
    DISCARD = auto()
    WARN_IF = auto()
    BARRIER = auto()
    FENCE = auto()  # n: a bit for each Space
    REJOIN = auto()  # the arms of a branch meet again here
    TRACE = auto()  # the first operand, and the indices that follow it
    UNIFORM_INDEX = auto()  # a must be dynamically uniform. See indexing.check_uniform
    JUMP = auto()  # to n
    BRANCH = auto()  # to n if a, or else to m.  flags: its region
    END = auto()


COMPARISONS = Op.LESS, Op.LESS_EQUAL, Op.EQUAL
ENDS_LOOP = 1  # is the n of a LESS or a LESS_EQUAL that is a loop's whole condition
EXPECTS_NAN = 2  # is added to the n of a comparison in which a NaN is no fault

# Flags of a LOAD, a STORE or an ATOMIC. Below them is the Atomic.
ATOMIC_MASK = 15
COHERENT = 16
COPIES = 32  # an unset value may be stored: it is only a fault once it is used
OF_TEXEL = 64  # n is a channel, which the format may lack
GUESS = 128  # what is read is only the first try of a compare-and-swap
ONE_VIEW = 256  # all lanes have the same view
ONE_ADDRESS = 512


class Space(IntEnum):
    """The kinds of memory. Each has its own memory barrier."""

    BUFFER = 0
    IMAGE = 1
    COUNTER = 2
    SHARED = 3  # a control shader's outputs too


class Property(IntEnum):
    WORDS = 0
    WIDTH = 1
    HEIGHT = 2
    DEPTH = 3
    LEVELS = 4
    SAMPLES = 5
    NEEDS_LEVEL = 6  # whether the level of detail can change what is read


class Derivative(IntEnum):
    EITHER = 0
    FINE = 1
    COARSE = 2


class Lookup(IntEnum):
    """The ways to read a texture."""

    AT_LEVEL = 0
    BY_GRADIENTS = 1
    FETCH = 2
    GATHER = 3
    QUERY_LEVEL = 4


# The operands of a SAMPLE. The place, the offset and each gradient have three.
VIEW, PLACE, LAYER, LEVEL, REFERENCE, OFFSET, ACROSS, UP = 0, 1, 4, 5, 6, 7, 10, 13
NOT_FOR_HELPERS = 16  # is added to the n of a SAMPLE whose result no helper invocation needs
UNUSED_RESULT = 32  # is added once for each result after the last that is used


class Atomic(IntEnum):
    """The atomic operations. Those before EXCHANGE leave the same value in any order."""

    READ = 0
    ADD = 1
    MIN = 2
    MAX = 3
    AND = 4
    OR = 5
    XOR = 6
    EXCHANGE = 7
    COMPARE_EXCHANGE = 8
