"""A scene of quads, as the article's system sees it."""

from helpers import scene_of

from glports.cpu_reference.particles_quads import inputs


def test_the_effect_keeps_its_own_colours_and_takes_the_four_shared_parameters():
    effect = inputs.effect_of(
        scene_of("particles_quads", "tunnel", dt=0.1, emission=2, gravity=3, bounce=0.4)
    )
    assert effect.name == "tunnel" and effect.params[:4] == (0.1, 2, 3, 0.4)
    assert effect.params.start_colour_min == (0.7, 0.0, 0.7, 1.0)
