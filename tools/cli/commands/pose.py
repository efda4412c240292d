"""`glports pose`: one moment of a glTF model, skinned and read back."""

from argparse import Namespace

from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import Scene, State
from glports.cpu_reference.skinning_compute.scenes import Params, scene_of
from glports.tools.catalog import Entry, find
from glports.tools.catalog.choice import open_model
from glports.tools.cli.typed import device_of, require_no_gl_flags
from glports.tools.run.meshfiles import save_mesh
from glports.tools.system.device import Device
from glports.tools.system.terminal import say


def main(flags: Namespace) -> int:
    entry = find("skinning_compute")
    model = open_model(flags.model, flags.clip, False, flags.scene)
    params: Parameters = Params(time=flags.time, loop=False, dual_quaternion=flags.dual_quaternion)
    scene = scene_of(model.rig, params)
    if flags.cpu:
        require_no_gl_flags(flags)
    state = on_cpu(entry, scene) if flags.cpu else on_gpu(entry, scene, device_of(flags))
    save_mesh(flags.out, state, model.rig)
    say(f"{flags.out}: {len(state['position']):,} vertices")
    return 0


def on_cpu(entry: Entry, scene: Scene[Parameters]) -> State:
    simulator = entry.reference.simulator(scene)
    simulator.step()
    return simulator.read()


def on_gpu(entry: Entry, scene: Scene[Parameters], device: Device) -> State:
    from glports.tools.run.headless import started  # these load OpenGL
    from glports.tools.system.contexts import chosen_device

    with chosen_device(device) as driver:
        entry.require(entry.spec.default_variant, driver)
        port = started(entry, entry.spec.default_variant, scene, {})
        port.step()
        return port.read()
