"""Decides whether two pictures show the same figure.

Panels are laid over each other, and their ink must agree to about a pixel. Labels may move, but
must keep their shapes. What another font or library could explain is unclear, and never the same.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from reproof.researcher.results.pictures import (
    Likeness,
    Picture,
    PictureVerdict,
    has_same_shape,
    is_animated,
    is_lossy,
    lettering,
    on_white,
)
from reproof.researcher.results.pictures.layout import (
    Box,
    Layout,
    Pixels,
    aligned_by_ticks,
    analyse,
    boxes,
    distance,
    strongest,
)

MAX_SIDE = 1400
"""Larger pictures are reduced to this before their panels are compared."""
_NOISE, _LOSSY_NOISE = 10, 40


@dataclass(frozen=True)
class _Unmatched:
    """The ink of two panels that has no counterpart in the other."""

    pixels: int
    share: float
    is_long: bool
    has_other_shade: bool
    """An area, such as a cell of a heat map, has another colour, however slightly."""


def compare_pictures(shipped: Picture, fresh: Picture) -> PictureVerdict:
    if is_animated(shipped.image) or is_animated(fresh.image):
        return PictureVerdict(
            Likeness.UNCLEAR, "Its frames are not compared, and its bytes differ."
        )
    # The text of a PDF or SVG is compared elsewhere, if both have it as text.
    has_text = bool(shipped.text.strip() and fresh.text.strip())
    contents = [p.drawing if has_text and p.drawing else p.image for p in (shipped, fresh)]
    old, new = map(on_white, contents)
    noise = _LOSSY_NOISE if any(map(is_lossy, contents)) else _NOISE
    if old.size == new.size and distance(np.asarray(old), np.asarray(new)).max() <= 2:
        return PictureVerdict(Likeness.SAME)

    one, other = (analyse(np.asarray(_reduced(image)), noise) for image in (old, new))
    labels = lettering.compare_labels(one, other)
    has_same_renderer = labels.identical > 0.3 * labels.total or (
        not labels.total and old.size == new.size
    )
    has_same_font = has_same_renderer or labels.identical + labels.alike >= 0.8 * labels.total
    # A library's new style keeps its letters, but changes the colours and the size together.
    has_same_style = (has_same_renderer and old.size == new.size) or _share_of_hues(old, new) > 0.4
    if not (pairs := _paired_panels(one, other)):
        if has_same_renderer and old.size == new.size:
            return PictureVerdict(Likeness.DIFFERENT, "The drawing differs.")
        return PictureVerdict(Likeness.UNCLEAR, "The layout differs, so compare them by eye.")

    legends = [_near_words(*each) for each in ((one, shipped), (other, fresh))]
    has_same_layout = has_same_shape(shipped, fresh) and _are_placed_alike(one, other, pairs)

    def is_plain(found: _Unmatched) -> bool:
        is_local = found.is_long or (has_same_font and found.pixels > 8)
        return has_same_style and (found.share > 0.3 or (has_same_layout and is_local))

    unmatched = {pair: _unmatched(one, other, pair, legends, noise) for pair in pairs}
    for pair in (pair for pair in pairs if is_plain(unmatched[pair])):
        # A library may choose other limits for the axes, so try once more by their ticks.
        by_ticks = aligned_by_ticks(one, other, pair)
        if not by_ticks or is_plain(_unmatched(one, other, by_ticks, legends, noise)):
            return PictureVerdict(Likeness.DIFFERENT, "The drawing differs.")
    if any(map(is_plain, unmatched.values())):
        return PictureVerdict(
            Likeness.UNCLEAR, "The data looks alike, but the axes' limits differ."
        )
    if any(found.pixels for found in unmatched.values()):
        return PictureVerdict(Likeness.UNCLEAR, "The drawing or its style differs a little.")
    if has_same_renderer and has_same_layout and labels.unlike:
        return PictureVerdict(Likeness.DIFFERENT, "The drawing matches, but a label differs.")
    # Another renderer draws several labels anew, but a changed number touches only one.
    is_redrawn = has_same_renderer and labels.alike == 1 and one.panels == other.panels
    if labels.unlike or labels.alone or is_redrawn:
        reason = "The drawing matches, but the labels or their font differ, so read them by eye."
        return PictureVerdict(Likeness.UNCLEAR, reason)
    has_other_shade = any(found.has_other_shade for found in unmatched.values())
    if has_other_shade or _has_moved_slightly(one, other, noise, has_same_renderer):
        return PictureVerdict(Likeness.UNCLEAR, "The drawing differs by about a pixel or a shade.")
    # Laying panels over each other hides their size and place, which may be the data itself.
    is_unlabelled, has_same_size = not labels.total and not has_text, old.size == new.size
    if is_unlabelled and has_same_size and np.abs(np.diff(pairs, axis=1)).max() > 1:
        return PictureVerdict(Likeness.DIFFERENT, "The drawing differs.")
    if not has_same_layout and (is_unlabelled or has_same_size):
        return PictureVerdict(Likeness.UNCLEAR, "The drawing has another size or place.")
    return PictureVerdict(Likeness.SAME)


def _reduced(image: Image.Image) -> Image.Image:
    factor = -(-max(image.size) // MAX_SIDE)
    return image.reduce(factor) if factor > 1 else image


def _relative(layout: Layout) -> Pixels:
    return np.array(layout.panels) / np.tile(layout.drawing.shape[:2], 2)


def _paired_panels(one: Layout, other: Layout) -> list[tuple[Box, Box]]:
    """Pair the panels by place. All must have grown alike, or stretching would hide a change."""
    nearest = np.abs(_relative(one)[:, None] - _relative(other)[None]).max(2).argmin(1)
    if sorted(nearest) != list(range(len(other.panels))):
        return []
    pairs = [(box, other.panels[index]) for box, index in zip(one.panels, nearest, strict=True)]
    sizes = np.array([[(box.height, box.width) for box in pair] for pair in pairs])
    growth = sizes[:, 1].max(0) / sizes[:, 0].max(0)
    return pairs if (np.abs(sizes[:, 0] * growth - sizes[:, 1]) <= 2.5).all() else []


def _are_placed_alike(one: Layout, other: Layout, pairs: list[tuple[Box, Box]]) -> bool:
    sizes = np.tile([one.drawing.shape[:2], other.drawing.shape[:2]], 2)
    places = np.array(pairs) / sizes
    return bool(np.abs(places[:, 0] - places[:, 1]).max() < 0.04)


def _near_words(layout: Layout, picture: Picture) -> Pixels:
    """Mark the surroundings of the words in a panel, since a legend moves with its font."""
    words = np.zeros(layout.drawing.shape[:2], bool)
    for label in layout.groupings[0]:
        words[label.box.area] = True
    if picture.drawing:
        words |= distance(*(np.asarray(on_white(c)) for c in (picture.image, picture.drawing))) > 40
    inside = np.zeros_like(words)
    for panel in layout.panels:
        inside[panel.area] = True
    reach = max(words.shape) // 22
    return ndimage.maximum_filter(words & inside, (reach, 3 * reach), origin=(0, -reach * 3 // 4))


def _unmatched(
    one: Layout, other: Layout, pair: tuple[Box, Box], legends: list[Pixels], noise: int
) -> _Unmatched:
    size = (min(box.width for box in pair), min(box.height for box in pair))

    def laid_over(pixels: Pixels, box: Box) -> Pixels:
        return np.asarray(Image.fromarray(pixels[box.area]).resize(size, Image.Resampling.BILINEAR))

    old, new = (
        ndimage.gaussian_filter(laid_over(layout.drawing, box), (0.8, 0.8, 0), truncate=2.5)
        for layout, box in zip((one, other), pair, strict=True)
    )
    side = min(max(layout.drawing.shape) for layout in (one, other))
    reach = 1 + side // 1000
    missing = _lacking(old, new, reach, noise) | _lacking(new, old, reach, noise)
    edge = 2 + side // 400  # frames are snapped to whole pixels
    missing[:edge] = missing[-edge:] = missing[:, :edge] = missing[:, -edge:] = False
    legend = laid_over(legends[0], pair[0]) | laid_over(legends[1], pair[1])
    if (missing & legend).any():
        far = side // 100
        missing &= ~legend | _lacking(old, new, far, noise) | _lacking(new, old, far, noise)
    usual = np.median(old[::4, ::4], (0, 1)).astype(np.uint8)
    ink = np.maximum(distance(old, usual), distance(new, usual))[edge:-edge, edge:-edge]
    # Faint lines are a grid or a legend's frame, unless they are thick enough to be an area.
    strong = missing & ((distance(old, new) > 45) | ndimage.minimum_filter(missing, 5))
    # Dashes keep their length when a panel's size changes, so they drift along their line.
    growth = max(abs(pair[0].height - pair[1].height), abs(pair[0].width - pair[1].width))
    if strong.any() and (far := reach + min(growth, side // 150)) > reach:
        strong &= _lacking(old, new, far, noise) | _lacking(new, old, far, noise)
    longest = max((max(box.height, box.width) for box in boxes(strong & ~legend)), default=0)
    count = int((strong & ~legend).sum()) or int(missing.any())
    shade = distance(old, np.clip(old, *_range_nearby(new, reach))) * ~legend
    has_other_shade = bool(ndimage.minimum_filter(shade, 5).max() > noise // 4)
    share = count / max(int((ink > 45).sum()), 100)
    return _Unmatched(count, share, longest > side / 14, has_other_shade)


def _lacking(one: Pixels, other: Pixels, reach: int, noise: int) -> Pixels:
    """Mark the pixels of `one` whose colour is not found within reach in `other`.

    A line may be drawn a little heavier, so more is allowed where `other` has an edge.
    """
    low, high = _range_nearby(other, reach)
    return distance(one, np.clip(one, low, high)) > noise + 4 + strongest(high - low) * 0.6


def _range_nearby(pixels: Pixels, reach: int) -> tuple[Pixels, Pixels]:
    window = (2 * reach + 1, 2 * reach + 1, 1)
    return ndimage.minimum_filter(pixels, window), ndimage.maximum_filter(pixels, window)


def _has_moved_slightly(one: Layout, other: Layout, noise: int, has_same_renderer: bool) -> bool:
    """Look closer where the panels lie exactly on each other.

    No renderer changes the shade of an area, and the same one does not move a line by a pixel.
    """
    if one.panels != other.panels or one.drawing.shape != other.drawing.shape:
        return False
    gap = distance(one.drawing, other.drawing)
    if ndimage.minimum_filter(gap, 7).max() > noise // 4:
        return True
    return has_same_renderer and any((gap[box.area] > noise + 40).sum() > 2 for box in one.panels)


def _share_of_hues(one: Image.Image, other: Image.Image) -> float:
    """Return how much of their colouring two pictures share. Two without colour share all."""
    counts = []
    for image in (one, other):
        hue, saturation, value = np.asarray(_reduced(image).convert("HSV")).reshape(-1, 3).T
        counts.append(np.bincount(hue[(saturation > 60) & (value > 60)] // 12, minlength=22))
    if min(count.sum() for count in counts) < 20:
        return float(max(count.sum() for count in counts) < 20)
    return float(np.minimum(*(count / count.sum() for count in counts)).sum())
