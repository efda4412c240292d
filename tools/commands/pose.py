"""`glports pose`: one moment of a glTF model, skinned and read back."""

from argparse import Namespace
from typing import Any

from glports.cpu_reference.scene import Scene, State
from glports.tools.catalog import Entry, find
from glports.tools.choice import open_model
from glports.tools.meshfiles import save_mesh
from glports.tools.stepping import require_no_gl_flags
from glports.tools.terminal import say


def main(flags: Namespace) -> int:
    entry = find("skinning_compute")
    model = open_model(flags.model, flags.clip, False, flags.scene)
    scenes = entry.reference("scenes")
    scene = scenes.scene_of(
        model.rig, scenes.Params(time=flags.time, loop=False, dual_quaternion=flags.dual_quaternion)
    )
    state = on_cpu(entry, scene, flags) if flags.cpu else on_gpu(entry, scene, flags)
    save_mesh(flags.out, state, model.rig)
    say(f"{flags.out}: {len(state['position']):,} vertices")
    return 0


def on_cpu(entry: Entry, scene: Scene[Any], flags: Namespace) -> State:
    require_no_gl_flags(flags)
    simulator = entry.reference("simulator").Simulator(scene)
    simulator.step()
    return simulator.read()


def on_gpu(entry: Entry, scene: Scene[Any], flags: Namespace) -> State:
    from glports.tools.device import chosen_device  # these need OpenGL
    from glports.tools.playing import started

    with chosen_device(flags) as driver:
        entry.require(entry.port.DEFAULT_VARIANT, driver)
        port = started(entry, entry.port.DEFAULT_VARIANT, scene, {})
        port.step()
        return port.read()
