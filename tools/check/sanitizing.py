"""The sanitizer's settings within a check."""

from dataclasses import replace

from glports.tools.sanitizer import Policy, Settings
from glports.tools.system import glslang

CHECK_POLICY = Policy(
    is_strict=True,  # a port is reference code, so it may not lean on what drivers usually do
    trusts_readbacks=False,  # those are the check's own, and must not hide a fence that the port lacks
    traces_mapped_writes=False,
    detects_unseen_work=False,  # a port makes all its calls through PyOpenGL
    watches_every_call=False,  # the check itself fails on any GL error, and on any object that is left
    uses_guard_zones=True,
    samples_repeated_draws=True,
    defers_disagreements=True,  # the twin may outvote the sanitizer
    stops_after_withholding=True,  # by then the check has failed
)
IN_A_CHECK = Settings(CHECK_POLICY, loop_budget=300_000_000, threads=1)  # the cases share the cores
OF_A_LARGE_CASE = replace(IN_A_CHECK, budget=4_000_000)
CALLS_ALONE = replace(IN_A_CHECK, runs_shaders=False)
NOT_SANITIZED = f"not sanitized: there is no glslang; {glslang.REMEDY}"


def as_far_as_possible(settings: Settings) -> Settings:
    """Return the settings, changed to watch only the calls if there is no glslang."""
    return settings if glslang.found() else replace(settings, runs_shaders=False)
