"""Every sampler, in a fragment shader, where the level of detail comes of derivatives."""

import numpy as np
import pytest
from OpenGL import GL

from pipeline.scene import agreeing, cover, framebuffer, gl, scattered, triangles, use, watched

SIZES = {
    "1D": (32,),
    "1D_ARRAY": (32, 3),
    "2D": (32, 16),
    "2D_ARRAY": (32, 16, 3),
    "3D": (16, 16, 8),
    "RECTANGLE": (20, 12),
}
SIZES |= {"CUBE_MAP": (32, 32), "CUBE_MAP_ARRAY": (32, 32, 12)}
NAMES = {"RECTANGLE": "2DRect", "CUBE_MAP": "Cube", "CUBE_MAP_ARRAY": "CubeArray"}
PLACES = {
    "1D": "t.x",
    "1D_ARRAY": "t.xy * vec2(1, 2)",
    "2D": "t.xy",
    "2D_ARRAY": "t.xyz * vec3(1, 1, 3)",
    "3D": "t.xyz",
}
PLACES |= {"RECTANGLE": "t.xy * 20.0", "CUBE_MAP": "t.xyz - 0.4", "CUBE_MAP_ARRAY": "vec4(t.xyz - 0.4, t.x)"}


def waves(shape, level):
    """Smooth, so that bounds can be narrow, and different in each level."""
    axes = np.meshgrid(*((np.arange(size) + 0.5) / size for size in shape), indexing="ij")
    phase = sum(axes) * 2 * np.pi
    return np.stack([0.45 + 0.3 * np.sin(phase + channel) + 0.03 * level for channel in range(4)], -1).astype(
        "f4"
    )


def fill(shape, form="RGBA8", filters=("LINEAR", "LINEAR_MIPMAP_LINEAR"), **parameters):
    target, is_depth = gl(f"TEXTURE_{shape}"), "DEPTH" in form
    GL.glBindTexture(target, GL.glGenTextures(1))
    for level in range(1 if shape == "RECTANGLE" else 6 - (shape == "3D")):
        size = [max(each >> level, 1) for each in SIZES[shape]]
        if "ARRAY" in shape:
            size[-1] = SIZES[shape][-1]
        texels = np.ascontiguousarray(waves(size[::-1], level)[..., : 1 if is_depth else 4])
        for each in range(0x8515, 0x851B) if shape == "CUBE_MAP" else [target]:
            layout = GL.GL_DEPTH_COMPONENT if is_depth else GL.GL_RGBA
            getattr(GL, f"glTexImage{len(size)}D")(
                each, level, gl(form), *size, 0, layout, GL.GL_FLOAT, texels
            )
    parameters |= {"MAG_FILTER": gl(filters[0]), "MIN_FILTER": gl(filters[shape != "RECTANGLE"])}
    for name, value in parameters.items():
        GL.glTexParameterfv(target, gl(f"TEXTURE_{name}"), np.array(value, "f4"))


def look_up(shape, call, scale=1.0, shadow="", version=330):
    name = NAMES.get(shape, shape.replace("_ARRAY", "Array"))
    use(
        f"vec4 t = {scale} * tint; colour = vec4({call});",
        f"uniform sampler{name}{shadow} s; out vec4 colour;",
        version=version,
    )
    triangles(cover())


@pytest.mark.parametrize("scale", [0.3, 5.0])
@pytest.mark.parametrize("shape", SIZES)
def test_each_target_magnified_and_minified(shape, scale, opengl):
    opengl(*((4, 0) if shape == "CUBE_MAP_ARRAY" else (3, 3)))
    with agreeing(within=0.2, share=0.5):
        framebuffer()
        fill(shape, WRAP_S=GL.GL_CLAMP_TO_EDGE if "CUBE" in shape or "RECT" in shape else GL.GL_REPEAT)
        look_up(
            shape, f"texture(s, {PLACES[shape]})", scale, version=400 if shape == "CUBE_MAP_ARRAY" else 330
        )


@pytest.mark.parametrize("magnify", ["NEAREST", "LINEAR"])
@pytest.mark.parametrize(
    "minify",
    ["NEAREST", "LINEAR", *(f"{a}_MIPMAP_{b}" for a in ("NEAREST", "LINEAR") for b in ("NEAREST", "LINEAR"))],
)
def test_each_filter(magnify, minify):
    with agreeing(within=0.2, share=0.7):
        framebuffer()
        fill("2D", filters=(magnify, minify))
        look_up("2D", "texture(s, t.xy * t.xy * 2.0)")


CALLS = [
    "texture(s, t.xy, 1.5)",
    "textureLod(s, t.xy, 4.0 * t.x)",
    "textureGrad(s, t.xy, vec2(0.1, 0.0), vec2(0.0, 0.02))",
    "textureProj(s, vec3(t.xy, 0.5 + t.x))",
    "textureOffset(s, t.xy, ivec2(3, -2))",
    "textureProjLodOffset(s, vec4(t.xy, 0, 2), 1.0, ivec2(1))",
    "texelFetch(s, ivec2(gl_FragCoord.xy) % textureSize(s, 2), 2)",
]


@pytest.mark.parametrize("call", CALLS)
def test_each_way_to_look_up(call):
    with agreeing(within=0.15):
        framebuffer()
        fill("2D")
        look_up("2D", call)


def test_gathering_and_asking_for_the_level(opengl):
    opengl(4, 0)
    with agreeing(within=1):
        framebuffer()
        fill("2D", SWIZZLE_G=GL.GL_ALPHA)
        look_up(
            "2D",
            "textureGather(s, t.xy, 1) + textureGatherOffset(s, t.xy, ivec2(1))"
            " + textureQueryLod(s, t.xy * 5.0).y",
            version=400,
        )


PARAMETERS = {
    "a border": {
        "WRAP_S": GL.GL_CLAMP_TO_BORDER,
        "WRAP_T": GL.GL_MIRRORED_REPEAT,
        "BORDER_COLOR": (0.9, 0.1, 0.5, 0.25),
    },
    "swizzles": {
        "SWIZZLE_R": GL.GL_ALPHA,
        "SWIZZLE_G": GL.GL_ONE,
        "SWIZZLE_B": GL.GL_ZERO,
        "SWIZZLE_A": GL.GL_RED,
    },
    "a bias and limits": {"LOD_BIAS": 2.5, "MAX_LOD": 2.0},
    "a least level": {"MIN_LOD": 3.0},
    "a base level": {"BASE_LEVEL": 2, "MAX_LEVEL": 3},
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameters(name):
    with agreeing(within=0.1, share=0.7):
        framebuffer()
        fill("2D", **PARAMETERS[name])
        look_up("2D", "texture(s, t.xy * 1.4 - 0.2)")


FORMATS = """R8 RG16 RGB565 RGBA4 RGB5_A1 RGB10_A2 RGBA8_SNORM RGB16F RGB9_E5 SRGB8 SRGB8_ALPHA8
COMPRESSED_RG_RGTC2 DEPTH_COMPONENT24"""


@pytest.mark.parametrize("form", FORMATS.split())
def test_formats(form):
    with agreeing(within=0.2, share=0.7):
        framebuffer()
        fill("2D", form)
        look_up("2D", "texture(s, t.xy)", 0.5)


SHADOWS = {
    "1D": "texture(s, t.xyy)",
    "2D": "texture(s, t.xyz) + textureProj(s, vec4(t.yxz, 1.2))",
    "2D_ARRAY": "texture(s, t.xyxz)",
    "RECTANGLE": "texture(s, vec3(t.xy * 20.0, t.z))",
    "CUBE_MAP": "texture(s, vec4(t.xyz - 0.4, t.y))",
}


@pytest.mark.parametrize("filtering", ["NEAREST", "LINEAR"])
@pytest.mark.parametrize("shape", SHADOWS)
def test_shadow_samplers(shape, filtering):
    function = GL.GL_LEQUAL if filtering == "LINEAR" else GL.GL_GREATER
    with agreeing(within=0.1, share=0.6):
        framebuffer()
        fill(
            shape,
            "DEPTH_COMPONENT24",
            (filtering, filtering),
            COMPARE_MODE=GL.GL_COMPARE_REF_TO_TEXTURE,
            COMPARE_FUNC=function,
        )
        look_up(shape, SHADOWS[shape], shadow="Shadow")


def test_a_multisampled_texture_is_read_roughly():
    with watched() as report:
        GL.glBindTexture(target := GL.GL_TEXTURE_2D_MULTISAMPLE, texture := GL.glGenTextures(1))
        GL.glTexImage2DMultisample(
            target, min(GL.glGetIntegerv(GL.GL_MAX_SAMPLES), 4), GL.GL_RGBA8, 48, 37, True
        )
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        framebuffer()
        for right in (0, 1):
            use(
                f"colour = texelFetch(s, ivec2(gl_FragCoord.xy) + {right}, 0);",
                "uniform sampler2DMS s; out vec4 colour;",
            )
            triangles(cover())
            assert [each.kind for each in report.errors] == ["out_of_range"][:right]
    assert report.not_run == []


def test_a_texture_that_was_drawn_into_is_read_in_the_next_pass():
    with agreeing(within=0.1, share=0.7):
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA16F, 48, 37, 0, GL.GL_RGBA, GL.GL_FLOAT, None)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferTexture(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)
        GL.glViewport(0, 0, 48, 37)
        use()
        triangles(cover())
        triangles(scattered(3))
        GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
        framebuffer()
        look_up("2D", "texture(s, t.xy)")
