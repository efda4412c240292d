"""What docs/parts.md says of every part, for each of them."""

import re
import subprocess
import sys

import numpy as np
import pytest
from OpenGL import GL
from OpenGL.raw.GL import _errors
from pyglm import glm
from sanitizer.contexts import COMPATIBLE, ES, other_context, window_system
from test_calls import NEEDLESS, SINCE, calls  # noqa: F401

from glports import CannotRun, Particles
from glports.ports.support.target import target
from glports.tools.api import check_step, read_buffer, sanitize
from parts import host
from parts.scene import (
    MAKERS,
    PROJECTION,
    SIZE,
    SKY,
    VIEW,
    assert_alike,
    assert_same_state,
    cleared,
    covered,
    depths,
    picture,
    pixels,
)


@pytest.fixture(params=MAKERS)
def make(request, stepping):
    return MAKERS[request.param]


@pytest.fixture
def part(make):
    with make() as made:
        made.step(0.25)
        yield made


def after(make, *frames, **options):
    with make(**options) as part:
        for seconds in frames:
            part.step(seconds)
        return part.read()


@pytest.mark.gl
def test_importing_a_part_intercepts_nothing_and_loads_no_judge():
    code = "import sys; from glports import *; Character, Flock, Particles, effects; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "glports.ports.boids_grid" in loaded and not re.search(r"sanitizer|\.twin|glfw|numba", loaded)


def test_a_run_repeats_whatever_the_frame_rate(make):
    whole = after(make, 0.5, seed=0)
    for frames in ([1 / 60] * 30, [1 / 144] * 72, [np.float32(1 / 30)] * 15, [0.001, 0, 0.3, 0.199]):
        assert_same_state(after(make, *frames, seed=0), whole)
    assert not np.array_equal(after(make, 0.49)["position"], whole["position"])


def test_what_does_not_fill_a_step_is_carried(make):
    assert_same_state(after(make, 0.1, 0.01), after(make, 0.1))
    assert_same_state(after(make, 0.1, 0.01, 0.01), after(make, 7 / 60))


def test_one_call_takes_a_second_at_most(make):
    assert_same_state(after(make, 1e9, 0.1), after(make, 1.0, 0.1))


def test_a_draw_never_clears_and_keeps_to_the_viewport(part):
    whole = picture(part)
    assert 60 < covered(whole).sum() < 0.6 * whole[..., 0].size
    with cleared(0.999):
        GL.glViewport(48, 0, 48, 32)
        part.draw(VIEW, PROJECTION)
        shown = covered(pixels())
        assert shown.sum() > 20 and not shown[:, :46].any() and not shown[34:].any()
        assert np.allclose(depths()[40:], 0.999)


def test_the_programs_depth_hides_what_is_behind_it(part):
    middle = glm.project(glm.vec3(0), VIEW, PROJECTION, glm.vec4(0, 0, 1, 1)).z
    all_of_it, front, none = (covered(picture(part, depth=depth)).sum() for depth in (1.0, middle, 0.0))
    assert all_of_it > front > none == 0


def test_it_shows_after_its_own_depth_pre_pass(part):
    with cleared():
        part.draw(VIEW, PROJECTION)
        first = pixels()
        GL.glClearBufferfv(GL.GL_COLOR, 0, SKY)
        part.draw(VIEW, PROJECTION)
        assert_alike(first, pixels())


def test_a_view_and_a_projection_that_have_changed_places_are_refused(part):
    with pytest.raises(CannotRun, match="takes the view first"):
        part.draw(PROJECTION, VIEW)


def test_check_step_names_a_state_that_is_not_finite(part):
    GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, source := GL.glGenBuffers(1))
    GL.glBufferData(GL.GL_COPY_READ_BUFFER, np.float32([np.nan]), GL.GL_STREAM_COPY)
    GL.glBindBuffer(GL.GL_COPY_WRITE_BUFFER, part.buffer)
    GL.glCopyBufferSubData(
        GL.GL_COPY_READ_BUFFER, GL.GL_COPY_WRITE_BUFFER, 0, part.dtype.fields["position"][1], 4
    )
    GL.glDeleteBuffers(1, [source])
    assert "position already holds NaN" in check_step(part).failure


def test_a_draw_changes_no_state_of_the_part(part):
    before = part.read()
    picture(part)
    assert_same_state(part.read(), before)


def test_the_model_matrix_places_it(part):
    model = glm.translate(glm.vec3(0.7, -0.2, 0.3)) * glm.scale(glm.vec3(0.8))
    placed = picture(part, model=model)
    assert_alike(placed, picture(part, VIEW * model))
    assert (covered(placed) != covered(picture(part))).sum() > 60


@pytest.mark.parametrize("has_draw_buffer", [False, True])
def test_it_casts_into_a_shadow_map(part, has_draw_buffer, opengl):
    """From OpenGL 4.1 a draw buffer may name an attachment that is not there."""
    if has_draw_buffer:
        opengl(4, 1)
    with cleared():
        part.draw(VIEW, PROJECTION)
        seen = np.abs(pixels() - SKY)[..., :3].max(axis=2) > (0.7 if isinstance(part, Particles) else 0.01)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, 0)
        GL.glDrawBuffer(GL.GL_COLOR_ATTACHMENT0 if has_draw_buffer else GL.GL_NONE)
        GL.glReadBuffer(GL.GL_NONE)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        part.draw(VIEW, PROJECTION)
        shadow = depths() < 1
    assert seen.any() and shadow[seen].all() and shadow.mean() < 0.7


def test_a_second_draw_buffer_is_left_alone(part):
    with cleared():
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, second := GL.glGenRenderbuffers(1))
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA8, *SIZE)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT1, GL.GL_RENDERBUFFER, second)
        GL.glDrawBuffers(2, [GL.GL_COLOR_ATTACHMENT0, GL.GL_COLOR_ATTACHMENT1])
        GL.glClearBufferfv(GL.GL_COLOR, 1, (0, 1, 0, 1))
        part.draw(VIEW, PROJECTION)
        assert covered(pixels()).any()
        GL.glReadBuffer(GL.GL_COLOR_ATTACHMENT1)
        assert (pixels() == (0, 1, 0, 1)).all()


def test_matrices_are_pyglms_or_as_on_paper(part):
    model = glm.translate(glm.vec3(0.5, 0, 0))
    on_paper = [[1, 0, 0, 0.5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    rows = np.array([[PROJECTION[column][row] for column in range(4)] for row in range(4)])
    wanted = picture(part, model=model)
    np.testing.assert_array_equal(picture(part, glm.dmat4(VIEW), rows, model=on_paper), wanted)


def test_a_mirror_and_reversed_depth_show_the_same_sides(part):
    usual = picture(part)
    upside_down = picture(part, projection=glm.scale(glm.vec3(1, -1, 1)) * PROJECTION)[::-1]
    reversed_depth = picture(part, projection=glm.scale(glm.vec3(1, 1, -1)) * PROJECTION, depth=0.0)
    assert_alike(usual, reversed_depth)
    if "id" not in part.read():  # a sprite is not symmetrical, and a mirror does not turn it
        assert_alike(usual, upside_down)


def test_a_transposed_matrix_is_refused_by_name(part):
    good = {"view": VIEW, "projection": PROJECTION, "model": glm.translate(glm.vec3(1, 0, 0))}
    for name, matrix in (*good.items(), ("projection", glm.ortho(-1, 1, -1, 1, 0.1, 9))):
        with pytest.raises(CannotRun, match=f"^{name} is transposed"):
            part.draw(**good | {name: np.array(matrix).T})


def test_no_method_changes_gls_state_or_relies_on_it(make):
    with make() as plain:
        plain.step(0.25)
        check_step(plain)
        wanted_picture, wanted_state = picture(plain), plain.read()

    with cleared():
        observer = host.Observer()
        buffers = host.be_awkward()
        found = observer.state()

        def untouched(result):
            assert observer.state() == found
            return result

        part = untouched(make())
        untouched(part.step(0.25))
        assert untouched(check_step(part))
        untouched(part.draw(VIEW, PROJECTION))
        assert_same_state(untouched(part.read()), wanted_state)
        untouched(part.buffer)
        untouched(part.close())
        np.testing.assert_array_equal(pixels(), wanted_picture)
    assert all((read_buffer(each, np.dtype("u1"), 1024) == 7).all() for each in buffers)


def test_a_compatibility_context_gives_the_same_picture(make, stepping, monkeypatch):
    with make() as part:
        part.step(0.25)
        wanted = picture(part)
    with other_context(COMPATIBLE), make() as part:
        GL.glEnable(GL.GL_ALPHA_TEST)
        GL.glAlphaFunc(GL.GL_NEVER, 0)
        part.step(0.25)
        assert_alike(wanted, picture(part))


def test_a_program_that_was_deleted_while_in_use_is_no_error(part):
    host.be_awkward()
    GL.glDeleteProgram(GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM))
    part.draw(VIEW, PROJECTION)
    assert GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM) == 0


def test_an_error_that_the_program_has_left_is_a_warning(part, monkeypatch):
    with monkeypatch.context() as unchecked:  # as another binding would leave it
        unchecked.setattr(_errors._error_checker, "_currentChecker", lambda: 0)
        GL.glEnable(0x1234)
    with pytest.warns(RuntimeWarning, match="0x0500"):
        assert check_step(part)


def test_the_buffer_holds_what_is_read(part):
    state = part.read()
    count = len(state["position"])
    assert state["position"].shape == (count, 3) and all(len(each) == count for each in state.values())
    records = read_buffer(part.buffer, part.dtype, count)
    records = np.sort(records, order="id") if "id" in state else records
    if "signed_mass" in part.dtype.names:
        state = {
            "position": state["position"],
            "signed_mass": state["mass"] * np.where(state["pinned"], -1, 1),
        }
    assert_same_state({name: records[name] for name in state}, state)


def test_closing_deletes_all_that_it_made(make):
    before = host.objects()
    with make() as part:
        part.step(0.1)
        part.draw(VIEW, PROJECTION)
        assert host.objects() > before
    assert host.objects() == before
    part.close()
    for use in uses_of(part):
        with pytest.raises(CannotRun, match=f"this {type(part).__name__} is closed"):
            use()


def uses_of(part):
    own = {
        "Character": [lambda: part.play("Slide"), lambda: part.joint("body")],
        "Cloth": [lambda: part.set(friction=1), lambda: setattr(part, "pinned", [0])],
        "Flock": [lambda: part.set(walls=1), lambda: setattr(part, "colliders", [])],
        "Particles": [lambda: part.burst(1), lambda: setattr(part, "effect", part.effect)],
    }
    shared = lambda: part.step(0), lambda: part.draw(VIEW, PROJECTION), part.read, lambda: part.buffer
    return [*shared, lambda: check_step(part), *own[type(part).__name__]]


@pytest.mark.parametrize("shared", [False, True])
def test_another_context_is_refused(part, shared):
    before = part.read()
    with other_context(shared=shared):
        for use in (*uses_of(part), part.close):
            with pytest.raises(CannotRun, match="made in another OpenGL context"):
                use()
    assert_same_state(part.read(), before)


def test_a_new_context_at_the_address_of_its_own_is_refused(make, monkeypatch):
    monkeypatch.setattr("OpenGL.dispatch.context_identity", lambda: "one address")
    with other_context():
        orphan = make()
    with other_context(), make(), pytest.raises(CannotRun, match="made in another OpenGL context"):
        orphan.step(0.1)


def test_no_context_is_refused(make, part):
    system = window_system()
    system.make_current(None)
    try:
        for use in (make, *uses_of(part)):
            with pytest.raises(CannotRun, match="no OpenGL context is current"):
                use()
        part.close()  # as a program does after its window has gone
    finally:
        system.make_current(system.first)


def test_opengl_es_is_refused(make):
    with (
        other_context(ES),
        pytest.raises(CannotRun, match=r"needs OpenGL 3\.3, and this context is OpenGL ES"),
    ):
        make()


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        ("character", "glports.ports.skinning_compute.MOST_GROUPS"),
        ("character", "glports.ports.skinning_compute.integer"),
        ("character", "glports.tools.parts.character.integer"),
        ("cloth", "glports.ports.shared.masses.integer"),
        ("flock", "glports.ports.boids_grid.integer"),
        ("particles", "glports.ports.particles_gpu.integer"),
    ],
)
@pytest.mark.parametrize("stepping", ["compute"], indirect=True)
def test_a_part_that_is_too_large_for_the_device_leaves_nothing(kind, limit, stepping, monkeypatch):
    before = host.objects()
    monkeypatch.setattr(limit, (lambda name: 4) if limit.endswith("integer") else 0)
    with pytest.raises(CannotRun, match="too many for this device"):
        MAKERS[kind]()
    assert host.objects() == before


def test_bad_arguments_are_named_and_change_nothing(part):
    before = part.read()
    for seconds in (-0.1, np.nan, np.inf, "1", None, [0.1]):
        with pytest.raises(CannotRun, match=r"^seconds"):
            part.step(seconds)
    for name in ("view", "projection", "model"):
        for bad in (np.eye(3), np.ones(16), np.full((4, 4), np.nan), "I", [[1], [2, 3]]):
            with pytest.raises(CannotRun, match=f"^{name}"):
                part.draw(**{"view": VIEW, "projection": PROJECTION, name: bad})
    for light in ((0, 0, 0), (1, 2), (0, np.nan, 1)):
        with pytest.raises(CannotRun, match=r"^light"):
            part.draw(VIEW, PROJECTION, light=light)
    part.step(0.001)
    assert_same_state(part.read(), before)


def test_check_step_takes_one_step_and_passes(make, part):
    result = check_step(part)
    assert result and result.compared["position"] == len(result.history) * part.read()["position"].size
    assert_same_state(part.read(), after(make, 16 / 60))


def test_check_step_fails_a_step_that_is_slightly_wrong(part):
    name = "_take_substeps" if hasattr(part, "_take_substeps") else "_take_steps"
    take = getattr(part, name)

    def wrongly(count):
        take(count)
        record = read_buffer(part._buffer(), part.dtype, 1).copy()
        record["position"] += 1e-4
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_ARRAY_BUFFER, record, GL.GL_STATIC_DRAW)
        GL.glCopyBufferSubData(GL.GL_ARRAY_BUFFER, GL.GL_COPY_READ_BUFFER, 0, 0, record.nbytes)

    setattr(part, name, wrongly)
    result = check_step(part)
    assert not result and "field position" in result.failure


def test_a_frame_makes_no_object_and_a_mac_gets_no_newer_call(make, stepping, calls):  # noqa: F811
    with make() as part:
        for _ in range(2):
            frame = len(calls)
            part.step(1 / 60)
            part.draw(VIEW, PROJECTION)
        in_a_frame = {name for name, _ in calls[frame:]} - {"glClearBufferData"}
        part.read()
    assert any("Draw" in name for name in in_a_frame) and not list(filter(NEEDLESS.fullmatch, in_a_frame))
    if stepping == "simulated":  # only the program's own state needs more than 3.3
        assert {name for name, _ in calls if SINCE[name] > (3, 3)} <= {"glBlendFuncSeparatei"}


def test_the_sanitizer_finds_nothing(make, guarded):
    with sanitize() as report, target(SIZE), make() as part:
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        for _ in range(2):
            part.step(1 / 60)
            part.draw(VIEW, PROJECTION)
        read_buffer(part.buffer, part.dtype, 1)  # with no barrier of the program's own
    assert report.commands >= 2 and not report.findings
    assert [each for each in report.warnings if not each.message.startswith("a known fault")] == []
