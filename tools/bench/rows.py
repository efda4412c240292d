"""Every benchmark: what it compares, and its target."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

from glports.cpu_reference.boids_grid.simulator import Simulator as GridSimulator
from glports.tools.bench import workloads
from glports.tools.bench.cpu_sides import memory_copy, peers, simulator, twin_and_plain
from glports.tools.bench.timing import Side
from glports.tools.bench.workloads import FLOCK, MILLION, case_of
from glports.tools.check.cases import Case
from glports.tools.system.device import Device

PEERS = ("taichi", "warp")


@dataclass(frozen=True)
class Row:
    about: str
    sides: Callable[..., list[Side]]  # ours, and then the others, of which the fastest counts
    least: float | None = None  # targets
    most: float | None = None
    cost: bool = False  # whether the ratio is ours ÷ the other. If not, it is a speed-up: the other ÷ ours
    needs: tuple[str, ...] = ()  # modules
    gl: bool = True
    by_threads: bool = False  # measured with one thread, and with all
    ours: slice = field(default_factory=lambda: slice(1))  # which of the sides. The slowest counts
    in_pairs: bool = False  # ours and its other take turns in `sides`, and the pair that costs most counts
    of_commands: bool = False  # `sides` is then given the device, to pass on to them


def gl(case: Case, name: str, **options: Any) -> Side:
    return import_module("glports.tools.bench.gl_sides").variant(case, name, **options)  # loads OpenGL


def against_peers(
    about: str, workload: str, make: Callable[[], Case], least: float | None, **options: Any
) -> Row:
    def sides() -> list[Side]:
        case = make()
        return [simulator(case, **options), *peers(workload, case)]

    return Row(f"peer ÷ simulator: {about}", sides, least, needs=PEERS, gl=False, by_threads=True)


def variants(about: str, make: Callable[[], Case], ours: str, other: str, **options: Any) -> Row:
    return Row(
        f"{other} ÷ {ours}: {about}",
        lambda: [gl(case := make(), ours, **options), gl(case, other, **options)],
    )


def growth(
    about: str,
    make: Callable[[int], Case],
    name: str,
    count: int,
    bytes_each: int,
    most: float | None,
    draw: bool = False,
) -> Row:
    def sides() -> list[Side]:
        return [gl(make(each), name, draw=draw, bytes_each=bytes_each) for each in (10 * count, count)]

    work = "frame" if draw else "step"
    return Row(f"a {work} of {10 * count:,} {about} ÷ one of {count:,}", sides, most=most, cost=True)


def beside_oclgrind(about: str, kernel: str, least: float) -> Row:
    def sides() -> list[Side]:
        return import_module("glports.tools.bench.oclgrind_sides").sides_for(kernel)  # loads OpenGL

    return Row(f"Oclgrind ÷ the sanitizer, one thread each: {about}", sides, least)


def of_the_sanitizer(about: str, function: str, **options: Any) -> Row:
    def sides() -> list[Side]:
        return getattr(import_module("glports.tools.bench.sanitizer_sides"), function)()  # loads OpenGL

    return Row(about, sides, cost="most" in options, **options)


def commands(about: str, function: str, **options: Any) -> Row:
    def sides(device: Device) -> list[Side]:
        return getattr(import_module("glports.tools.bench.command_sides"), function)(device)  # loads OpenGL

    return Row(about, sides, of_commands=True, **options)


def fountain_and_copy() -> list[Side]:
    case = workloads.fountain(MILLION)
    return [simulator(case), memory_copy(108 * len(case.scene.state["id"]))]


def frames_of_drops() -> list[Side]:
    return [
        gl(drops(), "instanced", draw=True),
        import_module("glports.tools.bench.gl_sides").through_moderngl(drops()),
    ]


def sorts() -> list[Side]:
    sort = import_module("glports.tools.bench.gl_sides").depth_sort  # loads OpenGL
    return [sort(workloads.specks(count)) for count in (MILLION, 100_000)]


def drops() -> Case:
    return case_of("instancing", "rain", 10_000)


def article_flock() -> Case:
    return case_of("boids", "flock", FLOCK)


def grid_and_peers(make: Callable[[], Case]) -> Callable[[], list[Side]]:
    return lambda: [gl(case := make(), "grid"), *peers("grid", case)]


ROWS = {
    "cpu-boids-all-pairs": against_peers(
        "local rules, all pairs of 16,384",
        "all_pairs",
        workloads.even_flock,
        9,
        build=partial(GridSimulator, use_grid=False),
    ),
    "cpu-boids-grid": against_peers("local rules in a grid, 16,384", "grid", workloads.even_flock, 6),
    "cpu-boids-clumped": against_peers(
        "the same, once flocks have formed", "grid", workloads.clumped_flock, None
    ),
    "cpu-boids-article": against_peers("the article's rules, 16,384", "article", article_flock, 2.9),
    "cpu-springs": against_peers("four springs, 1024 × 1024", "springs", workloads.sheet, 2),
    "cpu-springs-substeps": against_peers(
        "the same, for a step of eight substeps", "springs", partial(workloads.sheet, substeps=8), 3
    ),
    "cpu-skinning": against_peers("a million vertices, four influences", "skinning", workloads.cloud, 3.9),
    "cpu-xpbd": against_peers(
        "a step of 128 × 128 masses in a heap, with self-collision", "cloth", workloads.heap, 2
    ),
    "cpu-particles": Row(
        "a step of a million particles ÷ a copy of 108 bytes each",
        fountain_and_copy,
        most=0.8,
        cost=True,
        gl=False,
        by_threads=True,
    ),
    "gl-boids-grid": Row(
        "peer ÷ the grid variant's step, 16,384",
        grid_and_peers(workloads.even_flock),
        needs=PEERS,
        by_threads=True,
    ),
    "gl-boids-clumped": Row(
        "the same, once flocks have formed", grid_and_peers(workloads.clumped_flock), needs=PEERS
    ),
    "gl-frame": Row(
        "the instanced frame ÷ the same through moderngl, 10,000",
        frames_of_drops,
        most=1.1,
        cost=True,
        needs=("moderngl",),
    ),
    "parts-frame": Row(
        "a part's step and draw ÷ the same by its port, for the part that costs most",
        lambda: import_module("glports.tools.bench.part_sides").frames(),  # loads OpenGL
        most=1.15,
        cost=True,
        in_pairs=True,
    ),
    "growth-boids-grid": growth("boids", workloads.even_flock, "grid", FLOCK, 256, 11),
    "growth-springs": growth("masses", workloads.sheet, "feedback", 102_400, 80, 11),
    "growth-cloth": growth(
        "cloth masses", lambda count: case_of("cloth", "flag", count), "feedback", 102_400, 64, None
    ),
    "growth-xpbd": growth(
        "XPBD masses", partial(case_of, "cloth_xpbd", "tangle", substeps=4), "self_collision", 16_384, 0, 11
    ),
    "growth-particles": growth(
        "particles", lambda count: workloads.fountain(count, "particles_gpu"), "compute", 100_000, 192, None
    ),
    "growth-herd": growth("members", partial(case_of, "herd", "shoal"), "grid", 50, 0, 11, draw=True),
    "growth-sparks": growth("sparks", workloads.embers, "compute", 100_000, 192, 11),
    "growth-sort": Row("the GPU's sort of 1,000,000 particles ÷ that of 100,000", sorts, most=14, cost=True),
    "gl-instancing": variants("a frame of 10,000 drops", drops, "instanced", "loop", draw=True),
    "gl-batching": variants(
        "drawing 16,384 boids", article_flock, "batched", "per_boid", step=False, draw=True
    ),
    "gl-matrices": variants("drawing them", article_flock, "matrices", "batched", step=False, draw=True),
    "gl-grid": variants("a step of 16,384 boids", workloads.even_flock, "grid", "all_pairs"),
    "gl-cloth-compute": variants(
        "a step of 512 × 512",
        lambda: case_of("cloth", "original", 512**2),
        "compute",
        "feedback",
        bytes_each=64,
    ),
    **{
        f"gl-upload-{name}": variants(
            "a frame of 50,000 particles", lambda: workloads.fountain(50_000), name, "subdata", draw=True
        )
        for name in ("mapped", "double", "persistent")
    },
    "sanitize-raymarch": of_the_sanitizer(
        "sanitized ÷ the driver alone, in processor time: a ray marcher at 1280 × 720", "raymarch", most=25
    ),
    "sanitize-scene": of_the_sanitizer("the same, for a frame of skinning_deferred", "scene", most=30),
    "sanitize-draws": of_the_sanitizer("the same, for 200 draws with a moving camera", "draws", most=30),
    "sanitize-cores": of_the_sanitizer("the sanitized ray marcher on one core ÷ on two", "cores", least=1.7),
    "sanitize-memory": of_the_sanitizer(
        "the extra peak of memory ÷ the data, when a dispatch rewrites 64 MB", "memory", most=10
    ),
    "sanitize-touch": of_the_sanitizer(
        "a dispatch of one group on that buffer ÷ reading it back", "touch", most=4
    ),
    "sanitize-growth": of_the_sanitizer(
        "the sanitized frame at ten times the pixels ÷ at 1280 × 720", "growth", most=11
    ),
    "sanitize-nbody": beside_oclgrind("a tiled n-body step of 512", "nbody", 50),
    "sanitize-scan": beside_oclgrind("a prefix sum of 65,536 in shared memory", "scan", 40),
    "check-cost": Row(
        "the spring twin ÷ the same in plain float64",
        lambda: twin_and_plain(workloads.sheet(65_536)),
        cost=True,
        gl=False,
    ),
    "check-cores": commands("the whole check on one core ÷ on two", "checks_by_cores", least=1.7),
    "first-frame": commands(
        "the slowest GPU port, from start to picture, ÷ a bare triangle",
        "first_frames",
        most=2.0,
        cost=True,
        ours=slice(-1),
    ),
    "first-run": commands(
        "the check with an empty compile cache ÷ with a full one", "checks_by_cache", most=2.0, cost=True
    ),
}
