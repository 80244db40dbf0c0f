"""Compares the labels of two figures by their shapes, without reading them.

Another renderer moves a stroke by under a pixel, but another digit has a stroke where there was
none. So only ink that has no ink near it in the other label counts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from reproof.researcher.results.pictures.layout import Box, Label, Layout, Pixels, union

_ALIKE = 0.035
"""The largest mismatch between two renderings of the same text. A changed digit gives more."""
_LINE = 26
"""The height in pixels at which one line of text is compared."""
_REACH = 0.07
"""How far a label may move, as a share of the panels' size."""


@dataclass(frozen=True)
class LabelCounts:
    identical: int = 0
    alike: int = 0
    unlike: int = 0
    alone: int = 0
    """The labels that have no partner in the other figure."""

    @property
    def total(self) -> int:
        return self.identical + self.alike + self.unlike + self.alone


def compare_labels(one: Layout, other: Layout) -> LabelCounts:
    """Try each way of grouping letters into labels, since fonts space them differently."""
    tried = []
    known: dict[tuple[Box, Box], float] = {}

    def score(old: Label, new: Label) -> float:
        """Most labels are the same in each grouping."""
        if (key := (old.box, new.box)) not in known:
            known[key] = _mismatch(old, new, max(one.drawing.shape) / 25)
        return known[key]

    for old, new in zip(one.groupings, other.groupings, strict=True):
        tried.append(counts := _count(one, other, old, new, score))
        if not counts.unlike + counts.alone:
            break
    return min(tried, key=lambda counts: counts.unlike + counts.alone)


def _count(
    one: Layout,
    other: Layout,
    old: Sequence[Label],
    new: Sequence[Label],
    score: Callable[[Label, Label], float],
) -> LabelCounts:
    if not old or not new:
        return LabelCounts(alone=len(old) + len(new))
    gaps = np.abs(_centres(old, one)[:, None] - _centres(new, other)[None]).max(2)
    scores = [
        score(old[a], new[b])
        for a, b in enumerate(gaps.argmin(1))
        if gaps[a, b] < _REACH and gaps[:, b].argmin() == a
    ]
    identical, unlike = scores.count(0), sum(each > _ALIKE for each in scores)
    alone = max(len(old), len(new)) - len(scores)
    return LabelCounts(identical, len(scores) - identical - unlike, unlike, alone)


def _centres(labels: Sequence[Label], layout: Layout) -> Pixels:
    corners, panels = np.array([label.box for label in labels], float), union(layout.panels)
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    return (centres - (panels.top, panels.left)) / (panels.height, panels.width)


def _mismatch(old: Label, new: Label, line_height: float) -> float:
    """Return the most unmatched ink over any stretch of about one letter, from 0 to 1."""
    if old.ink.shape == new.ink.shape and np.abs(old.ink - new.ink).max() <= 8:
        return float(np.abs(old.colour - new.colour).max() > 20)
    if np.abs(np.diff(old.colour - new.colour)).max() > 40:  # another hue
        return 1.0
    inks = [old.ink, new.ink]
    if old.box.height > 1.8 * old.box.width:  # it stands on its side
        inks = [ink.T for ink in inks]
    extents = [_extent(ink) for ink in inks]
    (_, _, a, b), (_, _, c, d) = extents
    if not 0.7 < a * d / (b * c) < 1.4:
        return 1.0
    height = round(_LINE * min(max(1, b / line_height * 1.5), 10))  # it may have several lines
    size = (min(max(round(height * a / b), 8), 3000), height)
    one, other = (_normalised(ink, extent, size) for ink, extent in zip(inks, extents, strict=True))
    near_one, near_other = (1.3 * ndimage.maximum_filter(each, 3) for each in (one, other))
    one, other, errors = np.minimum(one, 1), np.minimum(other, 1), []
    # Letters are set on whole pixels, so each may have moved a little against its neighbours.
    for shift in ((y, x) for y in (-1, 0, 1) for x in range(-3, 4)):
        moved, near_moved = (np.roll(each, shift, (0, 1)) for each in (other, near_other))
        lacking = np.maximum(np.maximum(one - near_moved, moved - near_one), 0)
        errors.append(ndimage.uniform_filter1d((lacking**2).sum(0), round(_LINE * 0.7)))
    return float(np.sqrt(max(np.min(errors, 0).max() / (_LINE + 6), 1e-9)))


def _extent(ink: Pixels) -> tuple[float, float, float, float]:
    """Return the centre and the size of the ink, to a fraction of a pixel."""
    found = []
    for weights in (ink.sum(0) + 1e-6, ink.sum(1) + 1e-6):
        places = np.arange(len(weights)) + 0.5
        centre = np.average(places, weights=weights)
        variance = np.average((places - centre) ** 2, weights=weights)
        found.append((centre, 4.6 * np.sqrt(variance + 0.1)))
    (x, width), (y, height) = found
    return x, y, width, height


def _normalised(
    ink: Pixels, extent: tuple[float, float, float, float], size: tuple[int, int]
) -> Pixels:
    x, y, width, height = extent
    left, top = int(width), int(height) + 1
    padded = Image.fromarray(np.pad(ink, ((top, top), (left + 1, left + 1))))
    x, y = x + left + 1, y + top
    area = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    resized = np.asarray(padded.resize(size, Image.Resampling.BICUBIC, area))
    smooth = ndimage.gaussian_filter(np.pad(resized, 3), 0.5)
    return smooth / max(np.percentile(smooth[smooth >= 0.3 * smooth.max()], 80), 1e-6)
