"""Every port, variant and scene against its twin: the same check as `glports check`."""

from contextlib import ExitStack

import numpy as np
import pytest
from helpers import PORTS, case_of, running, slow, stepped, variants

from glports.cpu_reference.camera import Camera
from glports.tools.catalog import find
from glports.tools.catalog.choice import Choice
from glports.tools.check.cases import cases_of
from glports.tools.check.lockstep import Result, difference, lockstep
from glports.tools.check.portcheck import SIZE, check_port, drawn_by, shaders_of

# The default variant is tried in every scene, and the others in two. The rest are among the slow tests.
CASES = [
    (port, variant, scene)
    if variant == find(port).spec.default_variant or n < 2
    else slow(port, variant, scene)
    for port, variant in variants()
    for n, scene in enumerate(find(port).recipes)
]


@pytest.mark.parametrize(("port", "variant", "scene"), CASES)
def test_port_agrees_with_its_twin(port, variant, scene, needs, gl_context):
    needs(port, variant)
    (case,) = cases_of(find(port), [variant], Choice(scene=scene))
    checked = check_port(case)
    assert checked.result
    assert not (gl_context.software and checked.result.overruled)  # or a fault of the sanitizer's would hide
    assert checked.result.worst > 0  # float32 was really at work
    draws = case.entry.variant(variant).picture != "empty"
    assert checked.canvas.covered.any() == draws


@pytest.mark.parametrize("count", [1, slow(63), slow(64), 65, slow(1000)])
@pytest.mark.parametrize("port", PORTS)
def test_counts_around_a_group_boundary(port, count, needs, gl_context):
    needs(port)
    count = min(count, 130) if find(port).takes_crowds else count  # each member is a whole model
    assert check_port(case_of(port, count=count, steps=2), size=(48, 30)).result


def test_a_flocks_box_may_lie_anywhere(needs, gl_context):
    """No stock scene moves it, because a copy of the port that has no such uniform must pass them all."""
    needs("boids_grid")
    result = check_port(case_of("boids_grid", name="strays", steps=1, centre="1.5,0.7,-2.5")).result
    assert result, result


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_feedback_with_no_draw_or_readback_between_steps(steps, gl_context):
    case = case_of("mass_spring", name="tattered", steps=steps)
    with running("mass_spring", case.scene) as port:
        assert difference(check_port(case).result.after, stepped(port, steps)) is None


@pytest.mark.slow
def test_all_ports_take_turns_in_one_context(gl_context):
    """Each must set the GL state that it relies on: a divisor, a blend mode, a binding."""
    cases = [
        case_of(*each, count=40) for each in variants() if not find(each[0]).obstacle(each[1], gl_context)
    ]
    alone = [check_port(case).drawn for case in cases]
    with ExitStack() as stack:
        ports = [stack.enter_context(running(case.entry.name, case.scene, case.variant)) for case in cases]
        results = [Result(case.scene.state) for case in cases]
        turns = [lockstep(p, r, c.expect, c.steps) for p, r, c in zip(ports, results, cases, strict=True)]
        for _ in zip(*turns, strict=True):
            for port, case in zip(ports, cases, strict=True):
                drawn_by(port, Camera(case.scene.view, (16, 16)))
        for case, port, result, picture in zip(cases, ports, results, alone, strict=True):
            assert result, case
            together = drawn_by(port, Camera(case.scene.view, SIZE))
            np.testing.assert_allclose(together, picture, atol=1e-5, err_msg=str(case))  # sums in any order


@pytest.mark.parametrize("port", PORTS)
def test_listed_shaders_are_the_ones_loaded(port, needs, gl_context):
    entry = find(port)
    for variant in entry.spec.variants:
        needs(port, variant)
    scenes = [None, *(name for name, recipe in entry.recipes.items() if recipe.has_colliders)]
    loads = shaders_of([case_of(port, each, name, 8) for each in entry.spec.variants for name in scenes], {})
    assert {slot for each in loads.values() for slot in each.loaded} == set(entry.slots)
