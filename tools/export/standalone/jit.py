"""Compile with numba. A kernel is called from Python, and a helper from compiled code.

Nothing is cached, because numba's cache would miss an edit to a helper in another file.
"""

from functools import partial

import numba
from numba import extending

kernel = numba.njit(error_model="numpy", nogil=True)
lean_kernel = numba.njit(error_model="numpy", nogil=True, _nrt=False)  # allocates nothing
helper = extending.register_jitable(error_model="numpy")
inlined = extending.register_jitable(error_model="numpy", forceinline=True)
overload = partial(extending.overload, strict=False)
