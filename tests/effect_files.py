"""A file of effects, as a user would write it."""

SNOW = '''\
from glports.cpu_reference.particles.effects import *
from glports.cpu_reference.particles.scenes import Params, colours, effect, rate


@effect(Params(gravity=-8), count=300, check_steps=6)
def snow(p, t, count):
    """Flakes from a flat cloud."""
    cloud = BoxPosition((0, 0.2, 0), (0.4, 0.0, 0.1))
    emitter = Emitter(4 * rate(p, count), [cloud, colours(p), Life(2, 4)])
    return Effect([emitter], [Ageing(), ColourByAge(), Euler((0, p.gravity, 0))])
'''
