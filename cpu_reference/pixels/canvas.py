"""A framebuffer of intervals: the least and the greatest that each pixel's colour and depth may be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from glports.cpu_reference.bounded.allowances import ADDITIVE_BLEND_ULPS, ULP
from glports.cpu_reference.expectation import BOUNDED
from glports.cpu_reference.pixels.raster import FIXED
from glports.cpu_reference.pixels.stages import Fragments, Raster, ends
from glports.cpu_reference.scene import require

DEPTH = -1  # the last channel
CHANNELS = ("red", "green", "blue", "alpha")


class Canvas:
    """There is one method for each way that the ports set blending and the depth test."""

    def __init__(self, raster: Raster, background: Sequence[float], names: Sequence[str] = CHANNELS) -> None:
        self.raster = raster
        self.names = (*names, "depth")
        cleared = np.array([*background, 1.0], np.float32).astype(float)
        self.least = np.tile(cleared, (raster.width * raster.height, 1))
        self.greatest = self.least.copy()
        self.covered = np.zeros(len(self.least), bool)  # something must be drawn here
        self.on_edge = np.zeros(len(self.least), bool)  # something may or may not show here

    def nearest(self, fragments: Fragments) -> "Canvas":
        """Opaque, with the depth test on."""
        near, far = ends(fragments.depth)
        limit = self.greatest[:, DEPTH].copy()
        np.minimum.at(limit, fragments.pixel[fragments.sure], far[fragments.sure])
        self.forget(self.least[:, DEPTH] > limit, slice(None))
        shown = near <= limit[fragments.pixel]
        self.admit(fragments.where(shown))
        np.minimum.at(self.least[:, DEPTH], fragments.pixel[shown], near[shown])
        self.greatest[:, DEPTH] = limit
        return self

    def latest(self, fragments: Fragments) -> "Canvas":
        """Opaque, with no depth test: each paints over those before it."""
        order = np.arange(len(fragments.pixel))
        last = np.full(len(self.least), -1)
        np.maximum.at(last, fragments.pixel[fragments.sure], order[fragments.sure])
        self.forget(last >= 0, slice(DEPTH))
        self.admit(fragments.where(order >= last[fragments.pixel]))
        return self

    def added(self, fragments: Fragments) -> "Canvas":
        """glBlendFunc(GL_SRC_ALPHA, GL_ONE) into a float target, where nothing is clamped."""
        value, radius = fragments.values["value"], fragments.values["radius"]
        with np.errstate(invalid="ignore"):
            term = value * value[:, 3:]
            term_radius = radius * np.abs(value[:, 3:]) + (np.abs(value) + radius) * radius[:, 3:]
        term = np.where(np.isfinite(term_radius), term, 0)
        radius = np.where(np.isfinite(term_radius), term_radius, np.inf)
        sure = fragments.sure[:, None]
        low = np.where(sure, term - radius, np.minimum(term - radius, 0))
        high = np.where(sure, term + radius, np.maximum(term + radius, 0))

        def by_pixel(weights: np.ndarray | None) -> np.ndarray:
            return np.bincount(fragments.pixel, weights, len(self.least))

        # Each blend rounds a partial sum, and none of those passes the sum of all the sizes.
        allowance = FIXED + by_pixel(None) * ADDITIVE_BLEND_ULPS * ULP
        for k in range(4):
            rounding = allowance * (by_pixel(np.abs(term[:, k]) + radius[:, k]) + np.abs(self.greatest[:, k]))
            self.least[:, k] += by_pixel(low[:, k]) - rounding
            self.greatest[:, k] += by_pixel(high[:, k]) + rounding
        self.note(fragments)
        return self

    def over(self, fragments: Fragments) -> "Canvas":
        """glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA) for RGB. Depth is tested and not written."""
        near, far = ends(fragments.depth)
        passes = fragments.sure & (far < self.least[fragments.pixel, DEPTH])
        fragments = replace(fragments, sure=passes).where(near <= self.greatest[fragments.pixel, DEPTH])
        # Order matters only within a pixel. So all the first fragments go at once, then all the second.
        by_pixel = np.argsort(fragments.pixel, kind="stable")
        pixels = fragments.pixel[by_pixel]
        rank = np.arange(len(pixels)) - np.searchsorted(pixels, pixels)
        for layer in range(rank.max(initial=-1) + 1):
            some = fragments.where(by_pixel[rank == layer])
            colour, alpha = np.split(np.array(ends(some.values)), [3], axis=2)
            under = np.array([self.least[some.pixel, :3], self.greatest[some.pixel, :3]])
            # The result is linear in all three, so it is extreme at a corner.
            with np.errstate(invalid="ignore"):
                corners = np.array([a * c + (1 - a) * u for a in alpha for c in colour for u in under])
            rounding = FIXED * (1 + np.abs(corners).max(axis=0))
            least = np.nan_to_num(corners.min(axis=0) - rounding, nan=-np.inf, neginf=-np.inf)
            greatest = np.nan_to_num(corners.max(axis=0) + rounding, nan=np.inf, posinf=np.inf)
            sure = some.sure[:, None]
            self.least[some.pixel, :3] = np.where(sure, least, np.minimum(least, under[0]))
            self.greatest[some.pixel, :3] = np.where(sure, greatest, np.maximum(greatest, under[1]))
        self.note(fragments)
        return self

    def forget(self, hidden: np.ndarray, channels: slice) -> None:
        self.least[hidden, channels] = np.inf
        self.greatest[hidden, channels] = -np.inf
        self.on_edge[hidden] = False

    def admit(self, fragments: Fragments) -> None:
        """Widen each pixel's range, since any of these fragments may be the one that shows."""
        least, greatest = ends(fragments.values)
        for k in range(least.shape[1]):
            np.minimum.at(self.least[:, k], fragments.pixel, least[:, k])
            np.maximum.at(self.greatest[:, k], fragments.pixel, greatest[:, k])
        self.note(fragments)

    def note(self, fragments: Fragments) -> None:
        self.covered[fragments.pixel[fragments.sure]] = True
        self.on_edge[fragments.pixel[~fragments.sure]] = True

    def read_from(self, attachments: Mapping[str, np.ndarray]) -> np.ndarray:
        """A G-buffer's textures as BOUNDED rows, in the order of `names`.

        A port need not read "material" back. It may then hold anything in its range, and is judged by the
        light that it gives.
        """
        rows = np.empty(self.least.shape, BOUNDED)
        with np.errstate(invalid="ignore"):
            rows["value"], rows["radius"] = (self.least + self.greatest) / 2, (self.greatest - self.least) / 2
        for k, name in enumerate(self.names):
            attachment, _, component = name.partition(".")
            if attachment in attachments:
                rows["value"][:, k] = attachments[attachment][..., "xyzw".index(component)].ravel()
                rows["radius"][:, k] = 0
            else:
                require(attachment == "material", f"the port's attachments() lack {attachment!r}")
        return rows

    def outside(self, pixels: np.ndarray, slack: float = 1.0) -> np.ndarray:
        """Which values are wrong, NaN included. `pixels` has a row a pixel: the colour, then the depth."""
        extra = (slack - 1) * (self.greatest - self.least) / 2 if slack != 1 else 0.0
        return ~((pixels >= self.least - extra) & (pixels <= self.greatest + extra))

    @property
    def shown(self) -> np.ndarray:
        """RGB to show a person. What can only be bounded is at the middle of its bounds."""
        return (self.least[:, :3].clip(0, 1) + self.greatest[:, :3].clip(0, 1)) / 2

    def worst(self, pixels: np.ndarray, wrong: np.ndarray) -> tuple[int, int]:
        """Of the values that `outside` has marked, the pixel and the channel that are furthest out."""
        with np.errstate(invalid="ignore"):  # a shader may write infinity where there is no limit
            excess = np.where(wrong, np.maximum(self.least - pixels, pixels - self.greatest), -np.inf)
        return divmod(int(excess.argmax()), excess.shape[1])

    def mismatch(self, pixels: np.ndarray, slack: float = 1.0) -> str | None:
        wrong = self.outside(pixels, slack)
        if not wrong.any():
            return None
        at, k = self.worst(pixels, wrong)
        row, column = divmod(at, self.raster.width)
        where = (
            "must be covered" if self.covered[at] else "may be covered" if self.on_edge[at] else "is empty"
        )
        return (
            f"pixel ({column}, {self.raster.height - 1 - row}) from the top left, which {where}: "
            f"{self.names[k]} is {pixels[at, k]:.7g}, expected {self.least[at, k]:.7g} to "
            f"{self.greatest[at, k]:.7g} (wrong pixels: {np.count_nonzero(wrong.any(axis=1))})"
        )
