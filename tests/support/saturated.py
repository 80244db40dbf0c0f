"""A report with the same text in every field that holds text, built from its annotations."""

from datetime import UTC, datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from reproof.shared.blobs import Blob


def saturated(model, text, variant=0, **chosen):
    """`variant` picks each enum's member, each flag's value and each list's length.

    Fields named in `chosen` have that value, at any depth.
    """

    def value(kind):
        origin, parts = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return value(parts[0])
        if origin in (Union, UnionType):
            return value(next(part for part in parts if part is not NoneType))
        if origin is Literal:
            return parts[variant % len(parts)]
        if origin is tuple:
            return (*map(value, [parts[0]] * (variant % 4 + 1) if ... in parts else parts),)
        if origin is dict:
            return {text: value(parts[1])}
        if isinstance(kind, type) and issubclass(kind, Enum):
            return list(kind)[variant % len(kind)]
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return saturated(kind, text, variant, **chosen)
        plain = {int: 1, float: 0.5, bool: variant % 3 == 1, Blob: Blob(f"sha256:{'0' * 64}")}
        return (plain | {datetime: datetime(2000, 1, 1, tzinfo=UTC)}).get(kind, text)

    fields = model.model_fields.items()
    return model.model_construct(**{n: chosen.get(n) or value(f.annotation) for n, f in fields})
