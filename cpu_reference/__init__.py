"""The CPU side: scenes, the twins that judge and the simulators that are judged. No OpenGL."""

import glports.cpu_reference.forwarding  # noqa: F401 - it keeps old names importable
