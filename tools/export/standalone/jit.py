"""Compile with numba. A kernel is called from Python, and a helper from compiled code.

Nothing is cached, because numba's cache would miss an edit to a helper in another file.
"""

import numba
from numba.extending import register_jitable

kernel = numba.njit(error_model="numpy", nogil=True)
lean_kernel = numba.njit(error_model="numpy", nogil=True, _nrt=False)  # allocates nothing
helper = register_jitable(error_model="numpy")
inlined = register_jitable(error_model="numpy", forceinline=True)
