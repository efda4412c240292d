"""How far a correct driver may be from the exact result of each operation.

The twins and the software GPU both take their figures from here, and tests/test_allowances.py holds the two
together. Those of the rasteriser are in `pixels`, and those of texture filters in the interpreter's sampling.
"""

import math

ULP = 2.0**-23  # a unit in the last place of a float32, relative to the number, at its largest
TINY = 2.0**-126  # anything smaller may be flushed to zero
HUGE = 2.0**127 * (2 - ULP)  # the greatest float32

# From GLSL 4.60, section 4.7.1, "Range and Precision". Other functions inherit from their formulas.
ROUNDING_ULPS = 1.0  # + - * and conversions. It is not a half, because the direction of rounding is open
DIVIDE_ULPS = 2.5
INVERSE_SQRT_ULPS = 2.0
SQRT_ULPS = INVERSE_SQRT_ULPS + DIVIDE_ULPS  # inherited from 1 / inversesqrt(x)
NORMALIZE_ULPS = SQRT_ULPS + DIVIDE_ULPS  # inherited from x / length(x)
EXP_ULPS, EXP_ULPS_PER_UNIT = 3.0, 2.0  # 3 + 2 |x|
LOG_ULPS = 3.0
LOG_ERROR, LOG_FROM, LOG_TO = 2.0**-21, 0.5, 2.0  # in this range of x, the allowance is absolute

# GLSL gives the trigonometric functions no precision. Direct3D 11's `sincos` has this absolute error for
# angles up to this size, and desktop GPUs are built to that.
SINE_ERROR, SINE_RANGE = 0.0008, 100 * math.pi
ATAN_ULPS = 4096.0  # from Vulkan, "Precision of GLSL.std.450 Instructions"

# OpenGL gives none for texel conversions. These are Direct3D's "Data Conversion Rules", in steps of the
# format. For sRGB the step is that of the stored byte, and 0 and 1 are exact.
FLOAT_TO_TEXEL_STEPS = 0.6
SRGB_DECODE_STEPS = 0.5

# No specification gives the rest, so they are our assumptions.
ANGLE_REDUCTION_ULPS = 2.0  # of an angle beyond SINE_RANGE
ATAN_ERROR = 2.0**-15  # more, since the error of a driver's polynomial does not shrink with the angle
ASIN_ERROR = 2.0**-10  # about what ATAN_ULPS comes to at the widest angle
TANH_ERROR = 2.0**-21  # more than its formula inherits
ADDITIVE_BLEND_ULPS = 2 * ROUNDING_ULPS  # a product and a sum, which is all that the twins' pictures need
BLEND_ULPS = 2 * ADDITIVE_BLEND_ULPS  # any equation, with factors that are themselves worked out
ATTRIBUTE_ULPS, TEXEL_ULPS = 3.0, 2.0  # of a normalised integer that is read as a float
REGROUPING_ULPS = 8.0  # of each input, in the second run that comes before a driver is blamed
MEDIUMP_ULP = 2.0**-10  # that run allows a mediump float to have only 16 bits
SRGB_ENCODE_STEPS = 1.0  # more than FLOAT_TO_TEXEL_STEPS, since a driver may only approximate the curve
