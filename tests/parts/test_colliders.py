"""What docs/colliders.md says of colliders, for each part that takes them, by the shapes' own equations."""

import numpy as np
import pytest

from glports import Box, CannotRun, Capsule, Cloth, Flock, Particles, Plane, Solid, Sphere, effects
from glports.cpu_reference.cloth_xpbd.scenes import sheet
from glports.cpu_reference.colliders.inputs import NO_COLLIDERS
from glports.cpu_reference.colliders.meshes import BOX_CORNERS, BOX_TRIANGLES
from glports.cpu_reference.colliders.props import turned
from glports.tools.api import check_step
from parts.scene import assert_same_state


def brick(half_size, offset=(0, 0, 0), **options):
    return Solid(BOX_CORNERS * half_size, BOX_TRIANGLES, offset, **options)


def is_inside(collider, points):
    points = points.astype(float)
    match collider:
        case Sphere():
            return np.linalg.norm(points - collider.centre, axis=1) < collider.radius
        case Capsule():
            line, ways = np.subtract(collider.end, collider.start), points - collider.start
            return (
                np.linalg.norm(ways - np.outer(np.clip(ways @ line / (line @ line), 0, 1), line), axis=1)
                < collider.radius
            )
        case Plane():
            return (points - collider.point) @ collider.normal < 0
        case Box():
            centre, half_size = collider.centre, collider.half_size
        case Solid():
            centre, half_size = collider.offset, collider.positions.max(axis=0)
    axes = np.eye(3) if collider.rotation is None else collider.rotation
    return (abs((points - centre) @ axes) < half_size).all(axis=1)


def spray(*generators, gravity=0.0, rate=0):
    emitter = effects.Emitter(rate, [*generators, effects.Life(9, 9)])
    return effects.Effect([emitter], [effects.Ageing(), effects.Euler((0, gravity, 0))])


def flock(colliders):
    random = np.random.default_rng(0)
    return Flock(random.uniform(-1, 1, (200, 3)), random.normal(0, 2, (200, 3)), None, colliders)


def particles(colliders):
    generators = effects.BoxPosition((0, 0, 0), (1, 1, 1)), effects.BoxVelocity((-3, -3, -3), (3, 3, 3))
    return Particles(spray(*generators, gravity=-9.8, rate=900), 400, "add", colliders)


def cloth(colliders):
    across, along, triangles = sheet(100)
    return Cloth(np.column_stack([across, 0 * along + 0.2, along]), triangles, (), colliders)


@pytest.mark.parametrize("make", [flock, particles, cloth])
def test_nothing_ends_a_step_inside_colliders_that_overlap_and_move(make, stepping):
    ball, arm = Sphere((0.4, -0.3, 0.3), 0.45), Capsule((-0.2, -0.6, 0), (0.5, 0.4, -0.6), 0.2)
    crate = Box((-0.5, -0.4, 0.4), (0.4, 0.3, 0.35))  # which stands on the ground
    rock = brick((0.3, 0.2, 0.4), (-0.4, -0.1, -0.4), cell_size=0.04)
    with make([ball, arm, crate, rock, Plane((0, -0.7, 0), (0, 2, 0))]) as part:
        for n in range(40):
            ball.centre, arm.end = (0.4 - 0.02 * n, -0.3, 0.3), (0.5, 0.4 - 0.02 * n, -0.6)
            crate.rotation, rock.rotation = turned((0, 0.04 * n, 0)), turned((0.03 * n, 0, 0.02 * n))
            if n == 25:
                assert (result := check_step(part)), result
            else:
                part.step(1 / 60)
            position = part.read()["position"]
            assert not [each for each in part.colliders if is_inside(each, position).any()], n


@pytest.mark.parametrize("speed", [3.0, 300.0, 30_000.0])
@pytest.mark.parametrize(
    "wall",
    [lambda: Box((0, 0, 0), (0, 9, 9)), lambda: brick((1e-4, 9, 9), cell_size=0.2)],
    ids=["box", "solid"],
)
def test_no_particle_or_boid_passes_through_a_thin_wall(wall, speed, stepping):
    velocity = speed * np.array([(1, -0.3, -0.3), (1.5, 0.3, 0.3)])
    effect = spray(effects.BoxPosition((-1, 0, 0), (0.5, 1, 1)), effects.BoxVelocity(*velocity))
    start = np.random.default_rng(0).uniform((-1.5, -1, -1), (-0.5, 1, 1), (50, 3))
    steady = {"min_speed": speed, "max_speed": speed, "walls": 0, "avoidance": 0}
    with (
        Particles(effect, 200, colliders=[wall()]) as sparks,
        Flock(start, [(speed, 0, 0)] * 50, colliders=[wall()], **steady) as birds,
    ):
        sparks.burst(200)
        for part in sparks, birds:
            part.step(max(2 / speed, 1 / 60))
        assert sparks.read()["position"][:, 0].max() < 0 and birds.read()["position"][:, 0].max() < 0
        assert sparks.read()["velocity"][:, 0].max() < 0


def test_a_bounce_keeps_that_share_of_the_speed_into_the_surface(stepping):
    effect = spray(effects.BoxPosition((0, 0.1, 0)), effects.BoxVelocity((1, -4, 0), (1, -4, 0)))
    with Particles(effect, 1, colliders=[Plane((0, 0, 0), (0, 1, 0))], bounce=0.25) as sparks:
        sparks.burst(1)
        sparks.step(0.1)
        np.testing.assert_allclose(sparks.read()["velocity"], [(1, 1, 0)], atol=1e-5)
        np.testing.assert_allclose(sparks.read()["position"], [(0.1, 0.075, 0)], atol=1e-3)


def test_a_fast_thin_bat_strikes_what_lies_in_its_way(stepping):
    with Particles(spray(effects.BoxPosition((0, 0, 0), (0.3, 0.3, 0.3))), 50, bounce=0.5) as sparks:
        sparks.colliders = [Box((-1, 0, 0), (0, 1, 1))]
        sparks.burst(50)
        sparks.step(1 / 60)
        sparks.colliders = [Box((1, 0, 0), (0, 1, 1))]  # a new one of the same shape is the old one, moved
        sparks.step(2 / 60)
        assert sparks.read()["position"][:, 0].min() > 1
        np.testing.assert_allclose(sparks.read()["velocity"], [(1.5 * 60, 0, 0)] * 50, atol=1e-3)


def test_a_collider_that_is_new_has_not_moved(stepping):
    with Particles(spray(effects.BoxPosition((0, 0, 0))), 1, colliders=[Sphere((-3, 0, 0), 1)]) as sparks:
        sparks.burst(1)
        sparks.colliders[0] = Sphere((3, 0, 0), 0.5)
        sparks.step(1 / 60)
        assert not sparks.read()["position"].any()


def test_boids_turn_before_they_meet_it(stepping):
    def nearest(**options):
        with Flock([(-4, 0.3, 0)], [(3, 0, 0)], colliders=[Sphere((0, 0, 0), 1)], walls=0, **options) as bird:
            return min(bird.step(1 / 60) or np.linalg.norm(bird.read()["position"]) for _ in range(120))

    assert 1 < nearest(avoidance=0) < 1.01 and nearest() > 1.1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Sphere((0, 0), 1), "a Sphere's centre must be numbers"),
        (Sphere((0, 0, 0), -1), "a Sphere's radius must be 0 or more"),
        (Capsule((0, 0, 0), (np.nan, 0, 0), 1), "a Capsule's end holds NaN"),
        (Box((0, 0, 0), (1, 1, 1), 2 * np.eye(3)), "must only turn"),
        (Plane((0, 0, 0), (0, 0, 0)), "normal cannot be"),
        ((0, 0, 0), "a collider must be a Sphere"),
    ],
)
def test_a_bad_collider_is_named_and_changes_nothing(bad, message, stepping):
    with pytest.raises(CannotRun, match=message):
        cloth([bad])
    with cloth([]) as part:
        before = part.read()
        part.colliders.append(bad)
        with pytest.raises(CannotRun, match=message):
            part.step(0.1)
        assert_same_state(part.read(), before)


def test_a_cloths_pins_can_be_moved_and_changed(stepping):
    across, along, triangles = sheet(25)
    with Cloth(np.column_stack([across, 0 * along, along]), triangles, [4, 0]) as sail:
        sail.pins += (0.5, 0.25, 0)
        sail.step(0.25)
        np.testing.assert_allclose(
            sail.read()["position"][[4, 0]], [(1.5, 0.25, -1), (-0.5, 0.25, -1)], atol=1e-6
        )
        sail.pins[0, 1] += 0.05
        assert check_step(sail)
        sail.pinned = [24]
        held = sail.read()["position"][24]
        sail.step(1)
        state = sail.read()
        assert np.array_equal(state["position"][24], held) and state["position"][:, 1].argmax() == 24
        assert state["pinned"].nonzero()[0].tolist() == [24] and check_step(sail)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"positions": np.zeros((3, 3))}, "no area"),
        ({"positions": [(n, n, n) for n in range(3)]}, "no area"),
        ({"triangles": []}, "no area"),
        ({"triangles": [(0, 0, 1)]}, "no area"),
        ({"triangles": [(0, 1, 3)]}, "from 0 to 2"),
        ({"positions": np.eye(3)[[0, 1, 2, 0, 2, 1]], "triangles": [(0, 1, 2), (3, 4, 5)]}, "Weld"),
        ({"pinned": np.ones(3, bool)}, "flatnonzero"),
        ({"colour": (255, 0, 0)}, "colour must lie within"),
        ({"pinned": [-1]}, "from 0 to 2"),
        ({"pinned": [1, 1]}, "twice"),
        ({"frcition": 1}, "nearest is 'friction'"),
        ({"friction": 3}, "from 0 to 2"),
    ],
)
def test_a_bad_cloth_is_named(changes, message, stepping):
    with pytest.raises(CannotRun, match=message):
        Cloth(**{"positions": np.eye(3), "triangles": [(0, 1, 2)]} | changes)


@pytest.mark.parametrize("ground", [Sphere((0, -10, 0), 10), Box((0, -50, 0), (50, 50, 50))])
def test_particles_at_rest_on_a_large_collider_are_judged(ground, stepping):
    effect = spray(effects.BoxPosition((0, 0.02, 0), (0.5, 0, 0.5)), gravity=-9.8)
    with Particles(effect, 50, colliders=[ground], bounce=0) as sparks:
        sparks.burst(50)
        sparks.step(0.5)
        assert (result := check_step(sparks)) and result.compared["position"] >= 3 * 45
        run = sparks._system.run
        sparks._system.run = lambda effect, world: run(effect, world=NO_COLLIDERS)
        assert not check_step(sparks)


def test_a_step_of_which_nothing_can_be_judged_is_no_pass(stepping):
    effect = spray(effects.BoxPosition((0, 0, 0)))
    with Particles(effect, 1, colliders=[brick((1, 1, 1), cell_size=0.25)]) as in_the_very_middle:
        in_the_very_middle.colliders[0].offset = (1e-9, 1e-9, 1e-9)
        in_the_very_middle.burst(1)
        with pytest.raises(CannotRun, match="cannot judge this step"):
            check_step(in_the_very_middle)


def test_particles_are_squeezed_out_of_a_wedge_that_opens_along_no_axis(stepping):
    sides = [Plane((0, 0, 0), (np.sin(a), -np.cos(a), 0)) for a in np.radians([55, 35 + 180])]
    with Particles(
        spray(effects.BoxPosition((-0.3, -0.3, 0), (0.2, 0.2, 0.2))), 50, colliders=sides
    ) as sparks:
        sparks.burst(50)
        sparks.step(1 / 60)
        assert not [each for each in sides if is_inside(each, sparks.read()["position"]).any()]


def test_a_particle_that_skims_a_solid_does_not_bounce_in_the_air(stepping):
    effect = spray(effects.BoxPosition((-1.5, 0.145, 0)), effects.BoxVelocity((150, -0.3, 0), (150, -0.3, 0)))
    with Particles(effect, 1, colliders=[brick((2, 0.1, 0.3), cell_size=0.03)]) as sparks:
        sparks.burst(1)
        sparks.step(1 / 60)
        np.testing.assert_array_equal(sparks.read()["velocity"], np.float32([(150, -0.3, 0)]))


@pytest.mark.parametrize(
    "foot",
    [
        lambda y: Capsule((-0.1, y + 0.08, 0), (0.1, y + 0.08, 0), 0.08),
        lambda y: Box((0, y + 0.202, 0), (0.2,) * 3),
    ],
    ids=["foot", "crate"],
)
def test_a_rug_that_is_trodden_on_stays_on_the_ground(foot, stepping):
    across, along, triangles = sheet(144)
    rest = np.column_stack([across / 2, 0 * along + 0.04, along / 2])
    with Cloth(rest, triangles, colliders=[Plane((0, 0, 0), (0, 1, 0)), foot(0.15)]) as rug:
        for height in np.linspace(0.15, -0.1, 35).clip(0):
            rug.colliders[1] = foot(height)
            rug.step(1 / 60)
            position = rug.read()["position"]
            assert position[:, 1].max() < 0.15 and not any(
                is_inside(each, position).any() for each in rug.colliders
            )


def test_check_step_fails_a_cloth_whose_pins_are_not_the_ones_asked_for(stepping):
    with cloth([]) as part:
        part._solver.pin_only(np.array([3]))
        assert "pinned" in check_step(part).failure
        part.pinned = [1, 2]
        part._solver.aim = lambda pins, targets: None
        part.pins += 0.01
        assert "target" in check_step(part).failure
