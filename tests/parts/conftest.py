"""Each test of a part is run twice: with the port's compute passes, and as on a driver that has none."""

from dataclasses import replace

import pytest


@pytest.fixture(params=["compute", "simulated"])
def stepping(request, gl_context, needs, monkeypatch, tmp_path):
    from glports.ports.support.target import target
    from parts.scene import SIZE

    monkeypatch.chdir(tmp_path)
    if request.param == "compute":
        needs("skinning_compute")
    else:
        older = replace(gl_context, version=min(gl_context.version, (4, 1)), vertex_storage_blocks=0)
        monkeypatch.setattr("glports.tools.parts.context.current_driver", lambda: older)
    with target(SIZE):
        yield request.param
