"""Every released name that has since moved or changed. People's copies of ports import these.

forwarding.py makes the table work. Nothing else in glports uses an old name.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

# Where a name is now, as "module" or "module:name", below glports. Where nothing has taken its place, a
# function makes its value from the module that had it.
Place: TypeAlias = str | Callable[[ModuleType], object]

SHADERS = Path(__file__).parents[1] / "shaders"
REST = "*"  # stands for all of a module's other names


def picture_differences(port: ModuleType) -> dict[str, dict[str, bool]]:
    of_picture = {None: {}, "empty": {"drawn": False}, "packed": {"packed": True}}
    return {
        name: of_picture[variant.picture] | ({"lags": True} if variant.lags else {})
        for name, variant in port.PORT.variants.items()
        if variant.picture or variant.lags
    }


def borrowed_slots(port: ModuleType) -> tuple[str, ...]:
    borrowed = [each for each in port.PORT.shaders if not each.startswith(f"{port.PORT.reference}/")]
    paths = (path for pattern in borrowed for path in SHADERS.glob(pattern))
    return tuple(sorted(path.relative_to(SHADERS).as_posix() for path in paths))


def source_of(jit: ModuleType) -> Callable[[str], str]:
    from glports.cpu_reference.compile_cache import source_and_imports

    return lambda module: source_and_imports(jit.HERE + module)[0].decode()


def sources_hash(jit: ModuleType) -> Callable[[str], str]:
    from glports.cpu_reference.compile_cache import hash_of_sources

    return lambda module: hash_of_sources(jit.HERE + module)


def stage_as_kernel(name: str, updaters: ModuleType) -> Callable[..., None]:
    from glports.cpu_reference.jit import lean_kernel

    return lean_kernel(getattr(updaters.stages, name))


def attract(updaters: ModuleType) -> Callable[..., None]:
    flat = stage_as_kernel("attract", updaters)
    return lambda first, end, p, points: flat(first, end, p, points.ravel())


def age_and_kill(updaters: ModuleType) -> Callable[..., int]:
    kinds = updaters.effects.AgeingAtOnce, updaters.effects.Ageing
    return lambda p, dt, skips_the_moved: updaters.stock(kinds[bool(skips_the_moved)](), p, np.float32(dt))


def all_pairs(simulator: ModuleType) -> Callable[..., None]:
    def by_norms(first: int, end: int, old: Any, new: Any, world: Any, p: Any, norms: Any) -> None:
        codes = simulator.sieve.room_for(len(old.id))
        simulator.sieve.encode(old.position, len(old.id), p.view_radius, codes)
        simulator.by_sieve(first, end, old, new, world, p, codes)

    return by_norms


def morph(simulator: ModuleType) -> Callable[..., None]:
    def of_moving(rest: Any, moving: np.ndarray, morphs: Any, weights: np.ndarray, out: Any) -> None:
        ranges = np.zeros_like(morphs[0])
        ranges[moving] = morphs[0][moving]
        laid_out = simulator.morphs_of(ranges, *morphs[1:])
        morphed = simulator.Mesh(*map(np.copy, rest))
        simulator.morph_blocks(0, len(laid_out.blocks), rest, laid_out, weights, morphed)
        for rows, new in zip(out, morphed, strict=True):
            rows[:, moving] = new[:, moving]

    return of_moving


# What a port's file said in separate names, and now says in PORT.
OF_EVERY_PORT: dict[str, Place] = {
    "GL_VERSION": lambda port: port.PORT.gl_version,
    "VARIANTS": lambda port: {name: variant.build for name, variant in port.PORT.variants.items()},
    "DEFAULT_VARIANT": lambda port: port.PORT.default_variant,
    "VARIANT_GL_VERSIONS": lambda port: {
        name: variant.gl_version for name, variant in port.PORT.variants.items() if variant.gl_version
    },
    "UNREPEATABLE": lambda port: tuple(
        name for name, variant in port.PORT.variants.items() if not variant.repeatable
    ),
    "DIFFERENCES": picture_differences,
    "BORROWS": borrowed_slots,
    "KEYS": lambda port: port.PORT.keys,
    "TOGGLES": lambda port: port.PORT.toggles,
    "STEPS_PER_FRAME": lambda port: port.PORT.steps_per_frame,
    "SOFTWARE_COUNT": lambda port: port.PORT.software_count,
    "require_room": lambda port: port.PORT.require_room,
}
STOCK_UPDATERS = (
    *("euler", "floor", "attractors", "ageing", "ageing_at_once"),
    *("colour_by_age", "colour_by_position", "colour_by_velocity"),
)
MATERIALS = "ports.shared.materials:Materials"

# By old module, and then by old name. "Class.attribute" is an attribute that has a new name.
OLD_NAMES: dict[str, dict[str, Place]] = {
    "cpu_reference.boids.scenes": {REST: "cpu_reference.boids.inputs"},
    "cpu_reference.boids_grid.scenes": {REST: "cpu_reference.boids_grid.inputs"},
    "cpu_reference.boids_grid.simulator": {"all_pairs": all_pairs},
    "cpu_reference.cloth.scenes": {REST: "cpu_reference.cloth.inputs"},
    "cpu_reference.gltf.meshes": {"face_normals": "cpu_reference.gltf.normals"},
    "cpu_reference.instancing.scenes": {REST: "cpu_reference.instancing.inputs"},
    "cpu_reference.jit": {
        "IMPORT": lambda jit: re.compile(rf"^from {jit.HERE}?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE),
        "source_of": source_of,
        "sources_hash": sources_hash,
    },
    "cpu_reference.mass_spring.scenes": {REST: "cpu_reference.mass_spring.inputs"},
    "cpu_reference.mass_spring_volume.scenes": {REST: "cpu_reference.mass_spring_volume.inputs"},
    "cpu_reference.particles.generators": {"bear": "cpu_reference.particles.generators:set_defaults"},
    "cpu_reference.particles.scenes": {REST: "cpu_reference.particles.inputs"},
    "cpu_reference.particles.simulator": {"bear": "cpu_reference.particles.generators:set_defaults"},
    "cpu_reference.particles.updaters": {
        REST: "cpu_reference.particles.stages",
        **dict.fromkeys(STOCK_UPDATERS, "cpu_reference.particles.updaters:stock"),
        **{
            name: partial(stage_as_kernel, name)
            for name in ("clear_acceleration", "integrate", "rebound", "fade", "tint")
        },
        "attract": attract,
        "age_and_kill": age_and_kill,
    },
    "cpu_reference.particles_gpu.scenes": {REST: "cpu_reference.particles_gpu.inputs"},
    "cpu_reference.particles_quads.scenes": {REST: "cpu_reference.particles_quads.inputs"},
    "cpu_reference.skinning.scenes": {REST: "cpu_reference.skinning.inputs"},
    "cpu_reference.skinning_compute.joints": {REST: "cpu_reference.skinning_compute.inputs"},
    "cpu_reference.skinning_compute.picture": {"LIGHT": lambda _: (-0.3, 0.42, 0.86)},
    "cpu_reference.skinning_compute.scenes": {REST: "cpu_reference.skinning_compute.inputs"},
    "cpu_reference.skinning_compute.simulator": {"morph": morph},
    "cpu_reference.skinning_deferred.picture": {"AMBIENT": "cpu_reference.skinning_compute.shading"},
    "cpu_reference.skinning_deferred.scenes": {REST: "cpu_reference.skinning_deferred.inputs"},
    "cpu_reference.springs.script": {REST: "cpu_reference.springs.inputs"},
    "cpu_reference.springs.stability": {REST: "cpu_reference.springs.inputs"},
    "ports.boids": OF_EVERY_PORT,
    "ports.boids_grid": OF_EVERY_PORT,
    "ports.cloth": {**OF_EVERY_PORT, "hands": "ports.parts"},
    "ports.instancing": {**OF_EVERY_PORT, "Simulator": "cpu_reference.instancing.simulator"},
    "ports.mass_spring": OF_EVERY_PORT,
    "ports.mass_spring_volume": {**OF_EVERY_PORT, "hands": "ports.parts"},
    "ports.particles": {**OF_EVERY_PORT, "Simulator": "cpu_reference.particles.simulator"},
    "ports.particles_gpu": {
        **OF_EVERY_PORT,
        "PART": lambda _: np.dtype([*((name, "f4", 4) for name in "abcd"), ("kind", "u4"), ("pad", "u4", 3)]),
    },
    "ports.particles_quads": {**OF_EVERY_PORT, "Simulator": "cpu_reference.particles_quads.simulator"},
    "ports.parts": {},
    "ports.parts.generated": {REST: "ports.skinning"},
    "ports.parts.hands": {
        REST: "ports.shared.controls",
        "Hands": "ports.shared.controls:MassControls",
        "Springy": "ports.shared.controls:HasMasses",
    },
    "ports.parts.masses": {REST: "ports.shared.masses"},
    "ports.parts.neighbour_search": {
        REST: "ports.boids_grid",
        "GROUP": lambda _: 256,
        "groups_for": lambda _: lambda count: (count + 255) // 256,
    },
    "ports.parts.particle_uploads": {REST: "ports.particles"},
    "ports.parts.skin_pass": {
        REST: "ports.skinning_compute",
        "Dress": MATERIALS,
        **dict.fromkeys(("PAINT", "Rig", "create_texture", "offset_of"), "ports.shared.materials"),
    },
    "ports.parts.smooth_pass": {REST: "ports.skinning_deferred", "Dress": MATERIALS},
    "ports.parts.surfaces": {REST: "ports.shared.surfaces"},
    "ports.parts.textures": {REST: "ports.shared.textures"},
    "ports.skinning": OF_EVERY_PORT,
    "ports.skinning_compute": {**OF_EVERY_PORT, "Dress": MATERIALS, "SkinningCompute.dress": "materials"},
    "ports.skinning_deferred": {
        **OF_EVERY_PORT,
        "Dress": MATERIALS,
        "BORROWS": lambda _: (
            "boids/boid.frag",
            "skinning/normal.glsl",
            *(f"skinning_compute/{name}.comp" for name in ("dual", "linear")),
            *(f"skinning_compute/{name}.glsl" for name in ("material", "morph", "skinned")),
        ),
        "SkinningDeferred.dress": "materials",
        "SmoothPass.dress": "materials",
    },
    "ports.support.protocol": {"LetsGo": "ports.support.protocol:TakesRelease"},
    "ports.support.shaders": {"locations": "ports.support.programs"},
}
