"""A scene of quads, as the article's system sees it."""

import numpy as np
from helpers import scene_of

from glports.cpu_reference.particles.look import Look, with_look
from glports.cpu_reference.particles_quads import inputs


def test_the_effect_keeps_its_own_colours_and_takes_the_four_shared_parameters():
    effect = inputs.effect_of(
        scene_of("particles_quads", "tunnel", dt=0.1, emission=2, gravity=3, bounce=0.4)
    )
    assert effect.name == "tunnel" and effect.params[:4] == (0.1, 2, 3, 0.4)
    assert effect.params.start_colour_min == (0.7, 0.0, 0.7, 1.0)


def test_a_look_with_no_sprite_takes_the_atlas_and_a_particle_with_no_size_the_parameter():
    scene = scene_of("particles_quads", "tunnel", size=0.25, spin=-3)
    assert inputs.look_of(scene) is None
    look = inputs.look_of(with_look(scene, Look("alpha")))
    assert look.sprite is scene.fixed["atlas"] and (look.blend, look.tiles, look.spin) == ("alpha", (3, 2), 3)
    assert inputs.look_of(with_look(scene, Look(sprite=look.sprite))).tiles == (1, 1)
    assert inputs.sizes_of(np.float32([[-1, -1], [0, 2]]), scene.params).tolist() == [[0.25, 0.25], [0, 2]]
