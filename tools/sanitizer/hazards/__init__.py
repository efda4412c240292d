"""Checks for faults that lie between GL calls, and not within a shader, such as a missing barrier.

Each kind has a module that keeps what it must remember, such as barriers, fences, fills and errors.
To add one, give its state to `ObjectStates` (objects.py), yield a `Violation` from one of these places, and
test it in tests/sanitizer/test_host.py:

- For a draw or a dispatch, `CommandAccesses.violations` (accesses.py) checks, and `record` updates the state.
- For any other call, `ObjectStates.before` and `after` do both. They see only the calls in their `FAMILIES`,
  which intercept/functions.py defines. transfers.py says which words or texels such a call reads or writes.
- For a call of any family, `ContextState.check` (../context_state.py) runs the quick checks.
"""
