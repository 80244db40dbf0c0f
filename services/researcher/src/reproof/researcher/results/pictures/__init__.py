"""Compares two figures as pictures. Start with `comparing`.

`layout` parts a figure into panels and labels, `lettering` compares the labels, and `display`
makes the pictures for the report. Those modules import SciPy, and this one does not.
"""

import hashlib
import io
import warnings
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from reproof.shared.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 60_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP")


class Likeness(StrEnum):
    SAME = "same"
    UNCLEAR = "unclear"
    """The pictures differ in a way that another font or library may have caused."""
    DIFFERENT = "different"


@dataclass(frozen=True)
class PictureVerdict:
    likeness: Likeness
    reason: str = ""


@dataclass(frozen=True)
class Picture:
    """An image file. A page of a PDF or an SVG also has its drawing and its text apart."""

    image: bytes
    drawing: bytes | None = None
    text: str = ""

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.image + self.text.encode(errors="replace")).digest()


def has_same_pixels(one: Picture, other: Picture) -> bool:
    """Whether only the metadata or the compression differs, which is quick to tell."""
    if one.image == other.image:
        return True
    if _opened(one.image).size != _opened(other.image).size:
        return False
    if is_animated(one.image) or is_animated(other.image):
        return False
    return on_white(one.image).tobytes() == on_white(other.image).tobytes()


def has_same_shape(one: Picture, other: Picture) -> bool:
    (a, b), (c, d) = (_opened(picture.image).size for picture in (one, other))
    return abs(a * d / (b * c) - 1) < 0.03


def is_lossy(content: bytes) -> bool:
    return _opened(content).format in ("JPEG", "WEBP")


def is_animated(content: bytes) -> bool:
    return bool(getattr(_opened(content), "is_animated", False))


def on_white(content: bytes) -> "Image":
    """Return the picture in RGB, with white behind what is transparent."""
    from PIL import Image

    try:
        picture = _opened(content)
        if picture.mode.startswith(("I", "F")):  # converting would clip every value above 255
            top = 65535 if picture.mode.startswith("I;16") else picture.getextrema()[1] or 1
            picture = picture.convert("F").point(lambda value: value * (255 / top))  # type: ignore[operator]
        is_opaque = picture.mode == "RGBA" and picture.getchannel("A").getextrema() == (255, 255)
        if is_opaque or not picture.has_transparency_data:
            return picture.convert("RGB")
        white = Image.new("RGBA", picture.size, "white")
        return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, SyntaxError, EOFError):
        raise InputError("a picture is damaged") from None


def _opened(content: bytes) -> "Image":
    from PIL import Image  # slow to import

    too_large = InputError(f"a picture has more than {MAX_PIXELS // 10**6} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError):
        raise InputError(f"a picture is damaged, or is not one of {', '.join(_FORMATS)}") from None
    if picture.width * picture.height > MAX_PIXELS:
        raise too_large
    return picture
