"""`glports explain`: why is my screen black? docs/explain.md describes it.

`launch` starts the program. Inside it, `child` sets up the `timekeeper` and the `recorder`, which decides
which frame to capture. `recording` keeps that frame's events. `analysis` goes back through them from the
picture, to the draws that were lost. For each, `suspects` names what may be wrong, and `diagnosis` replays
the draw with each suspect's cure. Within shaders, `lost_values` follows a value back through the `data_flow`.
`overlaps` finds what shows only in a whole pass, and `buffer_passes` what goes wrong before the draws.
`conclusion` orders all these causes and the findings.
"""
