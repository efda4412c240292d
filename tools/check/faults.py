"""Faults that drivers are known to have. None of them ever widens a bound."""

from typing import Any, NamedTuple

from glports.ports.support.driver import Driver, loop_iterations_run

PROBED = 1 << 18  # iterations


class Misdrawing(NamedTuple):
    """A picture that fails is tried again with exactly this fault built in, and with the same bounds.
    If it then passes, the check says so by name."""

    what: str
    raster: dict[str, Any]  # fields of a Raster


MISDRAWINGS = {
    "softpipe": Misdrawing(
        "softpipe draws every point 1/8 of a pixel right of its place and 1/8 below it",
        {"point_shift": (0.125, -0.125)},
    )
}


def faults_of(driver: Driver) -> list[str]:
    faults = []
    if driver.version >= (4, 3) and (ran := loop_iterations_run(PROBED)) < PROBED:
        faults.append(
            f"It silently ends a shader's loops after {ran:,} iterations in all (measured just now). "
            "The ports split longer work or refuse it. Mesa 26 has no such cap."
        )
    if driver.renderer.startswith("llvmpipe") and "Mesa 22." in driver.release:
        faults.append("It loses a write to gl_TessLevelOuter[gl_InvocationID]. Constant indices work.")
    if driver.renderer.startswith("llvmpipe"):
        faults += [
            "Its timer queries are far too short, so `glports bench` uses the wall clock.",
            "It hides a missing memory barrier or fence wait, so the check looks for those in the GL calls.",
        ]
    if misdrawing := MISDRAWINGS.get(driver.renderer):
        faults.append(f"{misdrawing.what}.")
    return faults
