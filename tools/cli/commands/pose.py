"""`glports pose`: one moment of a glTF model, skinned and read back."""

from argparse import Namespace
from contextlib import closing

from glports.cpu_reference.gltf.document import Textures
from glports.cpu_reference.scene import Scene, State, require
from glports.cpu_reference.skinning import scenes as article
from glports.cpu_reference.skinning.inputs import with_morphs_frozen
from glports.cpu_reference.skinning_compute.inputs import Crowd, Pose
from glports.cpu_reference.skinning_compute.scenes import Params, scene_of
from glports.tools.catalog import find
from glports.tools.catalog.choice import open_model
from glports.tools.cli.typed import device_of, remix_of, require_no_gl_flags
from glports.tools.run.meshfiles import posed_rig, save_mesh
from glports.tools.system.device import Device
from glports.tools.system.terminal import say


def main(flags: Namespace) -> int:
    if flags.cpu:
        require_no_gl_flags(flags)
    textures: Textures = "unused" if flags.out.suffix.lower() == ".npz" else "wanted"
    model = open_model(
        flags.model, flags.clip, bool(flags.animations), flags.scene, remix_of(flags), textures
    )
    scene = scene_of(model.rig, Params(time=flags.time, loop=False, dual_quaternion=flags.dual_quaternion))
    pose = Crowd(scene).pose(scene.params, 0)
    state = on_cpu(scene) if flags.cpu else on_gpu(scene, pose, device_of(flags))
    beside = save_mesh(flags.out, state, posed_rig(model.rig, pose))
    others = f", with {', '.join(beside)}" if beside else ""
    say(f"{flags.out}: {len(state['position']):,} vertices{others}")
    return 0


def on_cpu(scene: Scene[Params]) -> State:
    from glports.cpu_reference.skinning_compute.simulator import Simulator  # this loads numba

    simulator = Simulator(scene)
    simulator.step()
    return simulator.read()


def on_gpu(scene: Scene[Params], pose: Pose, device: Device) -> State:
    from glports.ports.skinning_compute import SkinPass  # these load OpenGL
    from glports.ports.support.shaders import ShaderSet
    from glports.tools.system.contexts import chosen_device

    with chosen_device(device) as driver:
        if not (obstacle := find("skinning_compute").obstacle("compute", driver)):
            with closing(SkinPass(scene, ShaderSet())) as skin:
                skin.run(scene.params, 0)
                return skin.read()
        require(not scene.params.dual_quaternion, f"--dual-quaternion {obstacle}; add --cpu")
        find("skinning").require("buffer_textures", driver)
        return by_feedback(scene, pose)


def by_feedback(scene: Scene[Params], pose: Pose) -> State:
    """The article's port has no morph targets, so they are applied first, at this moment's weights."""
    from glports.ports.skinning import PORT
    from glports.ports.support.shaders import ShaderSet

    rig = with_morphs_frozen({**scene.fixed, "target_weight": pose.weights[0]})
    moment = article.scene_of(rig, article.Params(time=scene.params.time, loop=False), scene.view)
    with closing(PORT.variants["buffer_textures"].build(moment, ShaderSet())) as port:
        port.step()
        return port.read()
