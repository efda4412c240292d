"""The camera, which a port and its picture both take as given."""

import math

import numpy as np
from numpy.testing import assert_allclose

from glports.cpu_reference import camera as inputs
from glports.cpu_reference.scene import View

# It looks along -x, so the picture's right is -z. A lens of 90 degrees sees as far up as ahead.
VIEW = View(eye=(5.0, 2.0, 3.0), target=(1.0, 2.0, 3.0), lens=90.0, near=1.0, far=9.0)


def test_the_matrices_take_the_frustum_to_the_cube():
    matrix = inputs.Camera(VIEW, (200, 100)).view_projection
    for point, corner in (((4, 3, 1), (1, 1, -1)), ((-4, -7, 21), (-1, -1, 1))):
        *clip, w = matrix @ (*point, 1)
        assert_allclose(np.array(clip) / w, corner, atol=1e-6)


def test_from_points_to_pixels_and_back():
    camera = inputs.Camera(VIEW, (200, 100))
    assert_allclose((camera.distance, camera.pixels_per_unit), (4, 50))
    pixels = camera.pixels_of(np.array([(1, 4, 2), (4.5, 2, 3), (6, 2, 3), (5, 0, 0)]))
    assert_allclose(pixels, [(112.5, 25), (100, 50), (np.inf, np.inf), (np.inf, np.inf)])
    assert_allclose(camera.point_at(112.5, 25, beside=(1, 9, 9)), (1, 4, 2))


def test_orbiting_keeps_the_target_and_stops_short_of_the_poles_and_the_planes():
    camera = inputs.Camera(VIEW, (200, 100))
    assert_allclose(camera.moved().place.eye, VIEW.eye)
    raised = camera.moved(turn=math.pi / 2, rise=math.pi / 6, zoom=2.0)
    assert_allclose(raised.place.eye, (1, 6, 3 - math.sqrt(48)))
    assert_allclose(raised.moved().place.eye, raised.place.eye)
    for rise in (-9, 9):
        assert_allclose(camera.moved(rise=rise).place.eye[0] - 1, 4 * math.cos(1.55))
    assert_allclose([camera.moved(zoom=zoom).distance for zoom in (0.01, 100)], (1, 9))


def test_the_horizon_is_level_from_any_side():
    assert inputs.Camera(View(eye=(1.0, 2.0, 3.0)), (9, 9)).view[0, 1] == 0


def test_the_lens_spans_the_shorter_side():
    for size in ((100, 200), (100, 101), (101, 100), (150, 100)):
        assert_allclose(inputs.Camera(VIEW, size).pixels_per_unit, 50, rtol=1e-6)


def test_an_orbit_is_from_the_front_and_its_zoom_keeps_the_target_between_the_planes():
    front = inputs.seen_from(VIEW, inputs.Orbit(0, 0))
    assert front == VIEW._replace(eye=(1, 2, 7))
    close = inputs.seen_from(VIEW, inputs.Orbit(90, 30, 2))
    assert_allclose((*close.eye, close.near, close.far), (1 + math.sqrt(3), 3, 3, 0.5, 9))
    distant = inputs.seen_from(VIEW, inputs.Orbit(180, -60, 0.5))
    assert_allclose((*distant.eye, distant.near, distant.far), (1, 2 - math.sqrt(48), -1, 1, 18))
    for pole in (-90, 90):
        assert_allclose(
            inputs.seen_from(VIEW, inputs.Orbit(0, pole)).eye[2] - 3, 4 * math.sin(math.pi / 1800)
        )


def test_panning_moves_the_target_across_the_picture_by_so_many_pixels():
    camera = inputs.Camera(VIEW, (200, 100))
    panned = camera.panned(25, 12.5)  # at the target's depth, a unit is 12.5 pixels
    assert_allclose((panned.place.eye, panned.place.target), [(5, 3, 5), (1, 3, 5)], atol=1e-6)
