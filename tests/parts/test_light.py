"""Materials in a Light, by judges other than the twin: three.js, a white furnace, and closed forms."""

import json

import numpy as np
import pytest
from gltf_files import CARD, CUBE, SQUARE, Props, lit
from numpy.testing import assert_allclose
from OpenGL import GL
from PIL import Image
from pyglm import glm
from skies import by_axis, write_hdr

from glports import CannotRun, Character, Light
from glports.cpu_reference.gltf.srgb import decoded
from glports.cpu_reference.skinning.creature import ball
from glports.ports.support.target import target
from parts.scene import VIEW, assert_alike, character, cloth, covered, picture

FLAT = glm.ortho(-0.1, 0.1, -0.1, 0.1, -5, 5)  # every line of sight is parallel to z
FACING = [(0, 0, 1)] * 4
UPRIGHT = SQUARE[:, :2] * (1, -1) + (0, 1)  # glTF's v runs down the image
LEAN = np.array([191, 204, 210]) / 127.5 - 1  # to the right, and up


def drawn(part, light, view=None, projection=FLAT, side=1, model=None):
    """Top row first. Alpha is 0 where nothing was drawn."""
    found = np.empty((side, side, 4), np.float32)
    with target((side, side), GL.GL_RGBA32F):
        GL.glClearColor(0, 0, 0, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        part.draw(glm.mat4() if view is None else view, projection, model, light)
        GL.glReadPixels(0, 0, side, side, GL.GL_RGBA, GL.GL_FLOAT, found)
    return found[::-1]


def radiance(image):
    """PBR Neutral, undone. It only takes away an offset, for as long as nothing is bright."""
    shown = decoded(image.astype(float))[..., :3]
    assert shown.max() < 0.76
    least = shown.min(axis=-1, keepdims=True)
    return shown - least + np.where(least < 0.04, np.sqrt(0.16 * least.clip(0)), least + 0.04)


def seen(part, light, **options):
    return radiance(drawn(part, light, **options))[0, 0]


def material(colour=(1, 1, 1), metallic=0.0, roughness=1.0, **more):
    made = lit(colour, **more)
    made["pbrMetallicRoughness"] |= {"metallicFactor": metallic, "roughnessFactor": roughness}
    return made


def card(*arguments):
    file = Props()
    file.mesh(CARD, material(*arguments))
    return Character(file.save())


def unit(vector):
    return np.divide(vector, np.linalg.norm(vector))


def appendix_b(colour, metallic, roughness, normal, view, light):
    """The specification's sample implementation, times the cosine, for a sun of 1 lux."""
    half, alpha2, colour = unit(view + light), roughness**4, np.array(colour)
    nl, nv, nh, vh = normal @ light, normal @ view, normal @ half, view @ half
    d = alpha2 / (np.pi * (nh**2 * (alpha2 - 1) + 1) ** 2)
    g = np.prod([2 * c / (c + np.sqrt(alpha2 + (1 - alpha2) * c**2)) for c in (nl, nv)])
    f0 = 0.04 * (1 - metallic) + colour * metallic
    f = f0 + (1 - f0) * (1 - vh) ** 5
    return nl * ((1 - f) * colour * (1 - metallic) / np.pi + f * d * g / (4 * nl * nv))


def beside_three_js(name, models):
    """The mean of the worst channel's difference, of 255, where both pictures have the model."""
    path = models.with_name("materials") / name
    setting = json.loads(path.with_suffix(".json").read_text())
    theirs = np.array(Image.open(path.with_suffix(".png")), float)
    with Character(path.with_suffix(".glb")) as model:
        light = Light(setting["towards_sun"], setting["sun"], sky=0)
        ours = 255 * drawn(model, light, setting["view"], setting["projection"], len(theirs))
    both = (ours[..., 3] > 0) & (theirs[..., 3] > 0)
    assert both.sum() > 0.98 * max((ours[..., 3] > 0).sum(), (theirs[..., 3] > 0).sum())
    return np.abs(ours.round() - theirs)[both][:, :3].max(axis=1).mean()


def test_normal_maps_and_their_mirror_images_look_as_in_three_js(stepping, models):
    assert beside_three_js("NormalTangentMirrorTest", models) <= 3.5


def test_the_sample_spheres_look_much_as_in_three_js(stepping, models):
    """The bare Appendix B differs by 17. What is left lies mostly in the metals' highlights."""
    assert beside_three_js("MetalRoughSpheresNoTextures", models) <= 7


def test_in_a_white_furnace_white_vanishes_and_nothing_is_brighter(stepping):
    """An even light from all round. Each ball shows every angle of view."""
    file, (points, uv, triangles) = Props(), ball(16)
    bumps = {"normalTexture": file.texture(np.random.default_rng(0).integers(60, 256, (8, 8, 3)))}
    for n, (metallic, roughness, white) in enumerate(np.ndindex(3, 6, 2)):
        made = material(
            (1, 1, 1) if white else (1, 0.5, 0.1), metallic / 2, roughness / 5, **bumps if n % 3 else {}
        )
        place = {"translation": [2.2 * (2 * metallic + white) - 5.5, 2.2 * roughness - 5.5, 0]}
        file.mesh((points, triangles.ravel()), made, place, NORMAL=points, TEXCOORD_0=uv)
    with Character(file.save()) as balls:
        image = drawn(
            balls, Light((0, 1, 0), 0, 0.5), projection=glm.ortho(-6.6, 6.6, -6.6, 6.6, -2, 2), side=240
        )
    returned, is_ball = radiance(image) / 0.5, image[..., 3] > 0
    is_white = is_ball & (np.arange(240) // 40 % 2 == 1)
    assert is_white.sum() > 15_000 and returned[is_ball].max() < 1.001
    assert returned[is_white].min() > 0.999 > returned[is_ball & ~is_white][:, 2].max()


@pytest.mark.parametrize("metallic, roughness, turn", [(1, 0.6, 0), (1, 1, 1.2), (0, 0.7, 0.5)])
def test_a_furnace_made_of_many_suns_gives_back_as_much(metallic, roughness, turn, stepping):
    """The sun's BRDF, summed over a hemisphere, owes nothing to the table that the sky's light comes from."""
    suns, model = 150, glm.rotate(turn, glm.vec3(0, 1, 0))
    height, around = np.sqrt((np.arange(suns) + 0.5) / suns), np.arange(suns) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    ways = np.column_stack([ring * np.cos(around), ring * np.sin(around), height]) @ np.array(model)[:3, :3].T
    with card((1, 1, 1), metallic, roughness) as white:
        shares = [seen(white, Light(way, 0.5, 0), model=model)[0] / 0.5 for way in ways]
    assert np.mean(np.pi * np.divide(shares, height)) == pytest.approx(0.99, abs=0.02)


@pytest.mark.parametrize("metallic, roughness", [(0, 0.3), (0, 1), (1, 0.2)])
def test_the_sun_is_reflected_as_appendix_b_says(metallic, roughness, stepping):
    colour, sun, way = (0.8, 0.5, 0.3), np.array([1.0, 0.8, 0.9]), unit((1, 0.3, 0.4))
    normal, view = np.array([np.sin(0.5), 0, np.cos(0.5)]), np.array([0, 0, 1])
    with card(colour, metallic, roughness) as part:
        got = seen(part, Light(way, sun, 0), model=glm.rotate(0.5, glm.vec3(0, 1, 0)))
    # So smooth a metal loses little to a second bounce.
    assert_allclose(got, sun * appendix_b(colour, metallic, roughness, normal, view, way), rtol=0.004)


def leaning_card(uv=UPRIGHT, node=(), reference=(), **attributes):
    file = Props()
    normals = file.texture([[np.rint(127.5 * (LEAN + 1))]]) | dict(reference)
    made = material(normalTexture=normals, doubleSided=True)
    return file, file.mesh(CARD, made, node, NORMAL=FACING, TEXCOORD_0=uv, **attributes)


def assert_normal(file, normal, **options):
    """Three suns, from three sides, settle it."""
    with Character(file.save(), dual_quaternion=options.pop("dual", False)) as part:
        if part.clips:
            part.play(0, loop=False)
            part.step(1)
        for way in unit(normal) + 0.5 * np.identity(3):
            wanted = appendix_b((1, 1, 1), 0, 1, unit(normal), np.array([0, 0, 1]), unit(way))
            assert_allclose(seen(part, Light(way, 2, 0), **options), 2 * wanted, rtol=0.002)


@pytest.mark.parametrize(
    "changes, signs",
    [
        ({}, (1, 1, 1)),
        ({"TANGENT": [(1, 0, 0, 1)] * 4}, (1, 1, 1)),
        ({"TANGENT": [(-1, 0, 0, -1)] * 4}, (-1, 1, 1)),  # the file's own count, whatever the uv says
        ({"uv": 1 - SQUARE[:, :2]}, (-1, 1, 1)),
        ({"uv": SQUARE[:, :2]}, (1, -1, 1)),
        ({"node": {"scale": [-1, 1, 1]}}, (-1, 1, 1)),
        ({"node": {"scale": [3, -1, 1]}, "TANGENT": [(1, 0, 0, 1)] * 4}, (1, -1, 1)),
        ({"reference": {"scale": 0.5}}, (0.5, 0.5, 1)),
        ({"reference": {"texCoord": 1}, "TEXCOORD_1": 1 - SQUARE[:, :2]}, (-1, 1, 1)),
    ],
)
def test_a_normal_map_leans_right_by_its_red_and_up_by_its_green(changes, signs, stepping):
    assert_normal(leaning_card(**changes)[0], LEAN * signs)


def test_a_mirror_in_the_model_matrix_mirrors_the_map_and_its_back_is_a_hollow(stepping):
    assert_normal(leaning_card()[0], LEAN * (-1, 1, 1), model=glm.scale(glm.vec3(-1, 1, 1)))
    assert_normal(leaning_card()[0], LEAN * (1, -1, 1), model=glm.rotate(np.pi, glm.vec3(0, 1, 0)))


@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("by", ["joint", "mirror", "tangent target", "position target"])
def test_the_map_goes_with_the_clip(by, dual, stepping):
    """All but the mirror give the card a quarter of a turn."""
    file, primitive = leaning_card(**{"TANGENT": [(1, 0, 0, 1)] * 4} if by == "tangent target" else {})
    if by == "joint":
        file.clip("Turn", (0, "rotation", {0: (0, 0, 0, 1), 0.5: (0, 0, 0.5**0.5, 0.5**0.5)}))
    elif by == "mirror":
        file.clip("Flip", (0, "scale", {0: (1, 1, 1), 0.5: (-1, 1, 1)}), interpolation="STEP")
    else:
        turned = CARD[0][:, [1, 0, 2]] * (-1, 1, 1)
        name, delta = ("TANGENT", [(-1, 1, 0)] * 4) if "tangent" in by else ("POSITION", turned - CARD[0])
        primitive["targets"] = [{name: file.accessor(delta)}]
        file.clip("Turn", (0, "weights", {0: 0, 0.5: 1}))
    assert_normal(file, LEAN[[0, 1, 2] if by == "mirror" else [1, 0, 2]] * (-1, 1, 1), dual=dual)


def test_the_maps_hold_plain_numbers_and_occlusion_dims_only_the_sky(stepping):
    file = Props()
    packed = file.texture([[(255, 255, 255), (51, 102, 204)]], magFilter=9728, minFilter=9728) | {
        "texCoord": 1
    }
    made = material((0.9, 0.6, 0.3), 0.5, 0.75, occlusionTexture=packed | {"strength": 0.5})
    made["pbrMetallicRoughness"] |= {
        "metallicRoughnessTexture": packed,
        "baseColorTexture": file.texture([[(255, 255, 255)]]),
    }
    file.mesh(CARD, made, TEXCOORD_0=[(0.25, 0.5)] * 4, TEXCOORD_1=[(0.75, 0.5)] * 4)
    with Character(file.save()) as mapped, card((0.9, 0.6, 0.3), 0.4, 0.3) as plain:
        for light, share in ((Light((1, 0, 2), 1, 0), 1), (Light((1, 0, 2), 0, 0.5), 0.6)):
            assert_allclose(seen(mapped, light), share * seen(plain, light), rtol=0.002)


def test_a_mirror_shows_the_sky_and_a_rough_metal_blurs_it(stepping):
    """The sky is red along +x, green along +y and blue along +z, wherever the camera is."""
    light = Light((0, 1, 0), 0, write_hdr("axes.hdr", by_axis(64)))
    with card((1, 1, 1), 1, 0) as mirror, card((1, 1, 1), 1, 1) as rough:
        for way in map(unit, [(1, 0, 1), (-1, 0.3, 0.2), (0, -1, 0.5), (0.4, 1, -0.5)]):
            tilt = glm.mat4_cast(glm.quat(glm.vec3(0, 0, 1), glm.vec3(*unit(way + np.array([0, 0, 1])))))
            assert_allclose(seen(mirror, light, model=tilt), 0.3 + 0.2 * way, atol=0.006)
            head_on = glm.lookAt(glm.vec3(*way), glm.vec3(), glm.vec3(0, 1, 0))
            options = {"view": head_on, "model": glm.inverse(glm.mat4(glm.mat3(head_on)))}
            assert_allclose(seen(mirror, light, **options), 0.3 + 0.2 * way, atol=0.006)
            assert_allclose(seen(rough, light, **options), 0.3 + 0.2 * 2 / 3 * way, atol=0.006)


def test_a_highlight_stays_put_with_any_kind_of_projection(stepping):
    with card((0.5, 0.5, 0.5), 1, 0.5) as metal:
        light, view = Light((0.3, 0.2, 1), 0.5, 0), glm.translate(glm.vec3(0, 0, -3))
        wanted = seen(metal, light)
        for projection in (glm.perspective(0.5, 1, 1, 9), glm.infinitePerspective(0.5, 1, 1)):
            assert_allclose(seen(metal, light, view=view, projection=projection), wanted, rtol=1e-4)


@pytest.mark.parametrize("make", [character, cloth])
def test_a_light_is_a_direction_with_more_to_say(make, stepping):
    with make() as part:
        assert_alike(picture(part, light=(1, 2, 3)), picture(part, light=Light((2, 4, 6))))
        if make is cloth:  # the character has a card that glows
            dark = picture(part, light=Light((1, 2, 3), sun=0, sky=0))
            assert covered(dark).sum() > 60 and not dark[covered(dark)][:, :3].any()
        blue = picture(part, light=Light((1, 2, 3), sun=(0, 0, 9), sky=(0, 0, 1)))
        red = picture(part, light=Light((1, 2, 3), sun=(9, 0, 0), sky=(1, 0, 0)))
        assert (red - blue)[..., 0].max() > 0.5


def test_polished_metal_is_not_clay(stepping):
    pictures = []
    for metallic, roughness in (0, 1), (1, 0):
        file = Props()
        file.mesh(CUBE, material((0.9, 0.6, 0.3), metallic, roughness))
        with Character(file.save()) as part:
            pictures.append(picture(part, VIEW))
    assert np.abs(np.subtract(*pictures))[covered(pictures[0])].max(axis=1).mean() > 0.1


@pytest.mark.parametrize(
    "arguments, words",
    [
        (((0, 0, 0),), "towards_sun"),
        (((0, 1),), "towards_sun"),
        (((0, 1, 0), -1), "sun must be from 0"),
        (((0, 1, 0), (1, 1)), "sun"),
        (((0, 1, 0), 3, float("nan")), "sky"),
        (((0, 1, 0), 3, np.ones((4, 8, 3))), "cannot be an image"),
        (((0, 1, 0), 3, "nowhere.hdr"), "cannot read the sky nowhere.hdr"),
    ],
)
def test_a_bad_light_is_refused_by_name(arguments, words):
    with pytest.raises(CannotRun, match=words):
        Light(*arguments)
