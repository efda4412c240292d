"""Fitting the field to a framebuffer."""

from glports.cpu_reference.instancing import inputs
from glports.cpu_reference.instancing.scenes import Params


def test_the_field_fills_the_framebuffer_and_squares_stay_square():
    params = Params(width=400.0, height=300.0)
    assert inputs.visible(params, (800, 200)) == (400, 100)
    assert inputs.visible(params, (300, 900)) == (100, 300)
