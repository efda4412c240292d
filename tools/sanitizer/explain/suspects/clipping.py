"""Vertices that are valid, but lie outside the view or cover no pixel."""

from collections.abc import Iterator

import numpy as np

from glports.cpu_reference.softgpu.pipeline.outcome import Statistic
from glports.cpu_reference.softgpu.pipeline.snapshot import ALWAYS
from glports.tools.sanitizer.explain.explanation import CauseKind
from glports.tools.sanitizer.explain.losses import Loss
from glports.tools.sanitizer.explain.messages import count_text
from glports.tools.sanitizer.explain.replay import Replay, with_framebuffer, with_state
from glports.tools.sanitizer.explain.suspects import Confidence, Cure, Suspect
from glports.tools.sanitizer.explain.suspects.matrices import (
    LAST_ROW,
    Matrix,
    depth_terms,
    is_affine,
    matrices_of,
)
from glports.tools.sanitizer.intercept.places import Place
from glports.tools.sanitizer.snapshot.memory import key_of

SIDES = {(0, -1): "to the left of", (0, 1): "to the right of", (1, -1): "below", (1, 1): "above"}


def distance_from_identity(matrix: Matrix) -> float:
    scale = np.linalg.norm(matrix.rows[:3, :3], 2)
    return float(np.linalg.norm(matrix.rows[:3, 3]) + abs(np.log(scale or 1)))


class ClipSpace:
    """Where the vertices are in clip space, and the matrices that put them there."""

    def __init__(self, replay: Replay, positions: np.ndarray) -> None:
        self.replay = replay
        self.positions = positions
        self.all_are = f"all {replay.statistics[Statistic.VERTICES]:,} vertices are"
        matrices = [each for each in matrices_of(replay) if "[" not in each.name]
        in_perspective = [each for each in matrices if not is_affine(each.rows)]
        last = next((each for each in (*in_perspective, *matrices) if self.is_applied_last(each)), None)
        self.projection: Matrix | None = last or next(iter(in_perspective or matrices), None)
        self.terms = self.projection and depth_terms(self.projection.rows)
        others = [each for each in matrices if each is not self.projection and self.is_applied(each)]
        # What most likely placed the model is the matrix that moves it or scales it most.
        self.view = max(others, key=distance_from_identity, default=self.projection)

    def is_applied(self, matrix: Matrix) -> bool:
        return not np.array_equal(self.positions, self.replay.positions_with(matrix.set_to(matrix.rows + 1)))

    def is_applied_last(self, matrix: Matrix) -> bool:
        """Say whether a change to a matrix's rows makes just that change to the clip coordinates."""
        shear = np.eye(4) + np.eye(4, k=3) + np.eye(4, k=1)
        sheared = self.replay.positions_with(matrix.set_to(shear @ matrix.rows))
        return sheared.shape == self.positions.shape and np.allclose(
            sheared, self.positions @ shear.T, 1e-3, 1e-3
        )

    def place(self, matrix: Matrix | None) -> Place:
        """Return the line that set a matrix. With no matrix, blame the vertex data, or else the shader."""
        if matrix:
            return matrix.place
        feeds = (each.feed for each in self.replay.draw.attributes.values() if each.feed)
        uploads = (self.replay.event.uploads.get(key_of(feed.store)) for feed in feeds)
        return next((each.place for each in uploads if each), self.replay.position_place)

    def blame_view(
        self, message: str, cure: Cure | None, confidence: Confidence = Confidence.LIKELY
    ) -> Suspect:
        return Suspect(CauseKind.CLIPPED, self.place(self.view), message, cure, confidence)

    def transform(self, description: str, change: np.ndarray) -> Cure | None:
        """Return a cure that multiplies the clip coordinates by `change`, if there is a matrix to edit."""
        return self.projection and Cure(description, self.projection.set_to(change @ self.projection.rows))

    def behind_camera(self) -> Iterator[Suspect]:
        message = f"{self.all_are} behind the camera. In OpenGL the camera looks along -z."
        if self.terms:
            turn = np.diag([-1.0, 1, 1, -1])
            turn[2, 3] = -2 * self.terms[0]
            yield self.blame_view(message, self.transform("the camera turned round", turn))
        yield self.blame_view(message, None, Confidence.GUESS)

    def in_camera_plane(self) -> Iterator[Suspect]:
        if not (self.projection and self.terms):
            message = f"{self.all_are} at infinity, since their w is 0. A position needs a w of 1."
            yield Suspect(CauseKind.CLIPPED, self.replay.position_place, message, None, Confidence.SURE)
            return
        distance = 2 * float(np.abs(self.positions[:, :2]).max()) + abs(self.terms[1])
        moved = self.projection.rows + np.outer([0, 0, self.terms[0] * distance, distance], LAST_ROW)
        cure = Cure(f"the camera {distance:.2g} further back", self.projection.set_to(moved))
        yield self.blame_view(f"{self.all_are} level with the camera. Move it back to see them.", cure)

    def outside_depth_range(self, is_far: bool) -> Iterator[Suspect]:
        distances, place = self.positions[:, 3], self.place(self.projection)
        where = f"{self.all_are} {'past the far plane' if is_far else 'nearer than the near plane'}"
        plane_z = 1 if is_far else -1  # z / w on that plane
        if self.projection and self.terms and abs(self.terms[0] - plane_z) > 1e-7:
            distances = distances[distances > 0]
            near, far = distances.min() / 2, 2 * distances.max()
            rows = self.projection.rows.copy()
            rows[2] = (far + near) / (far - near) * rows[3] - 2 * far * near / (far - near) * LAST_ROW
            plane = -self.terms[1] / (self.terms[0] - plane_z)
            message = f"{where}, which is at {plane:.3g}. They are {distances.min():.3g} or more away."
            moved = f"the far plane at {far:.3g}" if is_far else f"the near plane at {near:.3g}"
            yield Suspect(CauseKind.CLIPPED, place, message, Cure(moved, self.projection.set_to(rows)))
        is_each_kept = len(distances) == len(self.positions)
        depths = self.positions[:, 2] / distances.clip(1e-30) if is_each_kept else distances
        message = f"{where}: z / w is from {depths.min():.3g} to {depths.max():.3g}."
        edits = with_state(clamps_depth=True), with_framebuffer(depth_function=ALWAYS)
        yield Suspect(CauseKind.CLIPPED, place, message, Cure("depths neither clipped nor tested", *edits))

    def off_screen_or_tiny(self) -> Iterator[Suspect]:
        replay, in_front = self.replay, self.positions[self.positions[:, 3] > 0]
        points = in_front[:, :2] / in_front[:, 3:]
        least, greatest = points.min(axis=0), points.max(axis=0)
        span, middle = float((greatest - least).max()), (least + greatest) / 2
        if not span and replay.statistics[Statistic.VERTICES_PER_PRIMITIVE] > 1:
            return
        fit = np.diag([1 / (span or 1)] * 2 + [1, 1])
        fit[:2, 3] = -middle / (span or 1)
        pixels = (greatest - least) / 2 * replay.state.viewports[0].rectangle[2:]
        if replay.loss == Loss.OUT_OF_VIEW:
            sides = (name for (axis, sign), name in SIDES.items() if (sign * points[:, axis] > 1).all())
            x, y = (f"from {least[axis]:.3g} to {greatest[axis]:.3g}" for axis in (0, 1))
            message = f"{self.all_are} {next(sides, 'outside')} the view, which goes from -1 to 1: "
            message += f"x / w is {x}, and y / w {y}."
            yield self.blame_view(message, self.transform("the view centred on them", fit), Confidence.GUESS)
        elif 0 < pixels.max() < 2:
            message = f"the whole draw is {pixels.max():.2g} pixels wide, and covers no pixel's centre."
            yield self.blame_view(message, self.transform(f"the mesh {1 / span:,.0f} times as large", fit))
        elif replay.loss == Loss.NO_AREA and not (greatest - least).all():
            shapes = count_text(replay.statistics[Statistic.PRIMITIVES], "primitive")
            message = f"its {shapes} lie in one line, as if seen edge-on."
            yield self.blame_view(message, None, Confidence.GUESS)


def clipped_vertices(replay: Replay) -> Iterator[Suspect]:
    positions = replay.positions
    if replay.loss not in (Loss.OUT_OF_VIEW, Loss.NO_AREA, Loss.NO_PIXEL) or positions is None:
        return
    if not (np.isfinite(positions).all() and positions.any()):
        return
    space, (_, _, z, w) = ClipSpace(replay, positions), positions.T
    if not w.any():
        yield from space.in_camera_plane()
    elif (w <= 0).all():
        yield from space.behind_camera()
    elif not replay.state.clamps_depth and ((z > w).all() or (z < replay.state.near * w).all()):
        yield from space.outside_depth_range(is_far=bool((z > w).all()))
    else:
        yield from space.off_screen_or_tiny()
