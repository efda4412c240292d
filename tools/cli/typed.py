"""From the flags that several commands share, to typed values."""

from argparse import Namespace

from glports.cpu_reference.gltf.load import Remix
from glports.cpu_reference.scene import require
from glports.tools.catalog.choice import Choice
from glports.tools.system.device import Device

GL_FLAGS = (
    "variant",
    "shader",
    "screenshot",
    "pictures",
    "record",
    "transparent",
    "attachments",
    "device",
    "require_gpu",
    "hidden_window",
)


def device_of(flags: Namespace) -> Device:
    return Device(flags.device, flags.require_gpu, flags.hidden_window)


def remix_of(flags: Namespace) -> Remix:
    require(flags.blend is None or flags.blend_clip is not None, "--blend needs --blend-clip")
    remix = Remix(flags.animations, flags.blend_clip, hide=tuple(flags.hide))
    return remix if flags.blend is None else remix._replace(blend=flags.blend)


def choice_of(flags: Namespace) -> Choice:
    return Choice(
        scene=flags.scene,
        count=flags.count,
        seed=flags.seed,
        values=dict(flags.set),
        model=flags.model,
        clip=flags.clip,
        load=flags.load,
        atlas=flags.atlas,
        camera=flags.camera,
        plain=flags.plain,
        remix=remix_of(flags),
        joint=flags.joint,
        mesh=flags.mesh,
        sun=flags.sun,
        sky=flags.sky,
    )


def require_no_gl_flags(flags: Namespace) -> None:
    for name, value in vars(flags).items():
        unset = value is None or value is False or value == []
        flag = "--" + name.replace("_", "-")
        require(name not in GL_FLAGS or unset, f"{flag} does not go with --cpu, which uses no OpenGL")
