"""Strategies that harm a valid input a little, and so reach deeper than random bytes do."""

import copy
import json

from hypothesis import strategies as st

_AWKWARD = [
    *(None, True, False, 0, -1, 1.5, 2**31, 2**63, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "a\nb", "²", "..", "../a", "/", "*", "'", "\\", "a" * 5000),
    *([], {}, [None], [[]], {"": None}),
]
JUNK = st.recursive(
    st.sampled_from(_AWKWARD) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=2,
)
_PIECES = [bytes([byte]) for byte in b"\0\xff\n\r\"'\\{}[]<>&%$#=/.-09"]
_PIECES += [b"9" * 5000, "²".encode()]


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@st.composite
def documents(draw, original):
    """With a value or two replaced or removed, or with a key renamed."""
    top = [copy.deepcopy(original)]
    for _ in range(draw(st.integers(1, 2))):
        places = list(_places(top))
        holder, key = places[draw(st.integers(0, len(places) - 1))]
        harm = "replace" if holder is top else draw(st.sampled_from(["replace"] * 4 + ["drop"]))
        if harm == "replace":
            holder[key] = copy.deepcopy(draw(JUNK))
        elif isinstance(holder, dict) and draw(st.booleans()):
            holder[str(draw(st.sampled_from(_AWKWARD)))] = holder.pop(key)
        else:
            del holder[key]
    return top[0]


@st.composite
def contents(draw, original):
    """With a few bytes overwritten, inserted or cut out, or with its end missing."""
    content = original
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        piece = draw(st.sampled_from(_PIECES) | st.binary(max_size=2))
        cut = draw(st.sampled_from([len(piece), len(piece), 0, 7, len(content)]))
        content = content[:at] + piece + content[at + cut :]
    return content


def texts(original):
    """Bytes that are not UTF-8 come as Python gives them in arguments and the environment."""
    return contents(original.encode()).map(lambda raw: raw.decode(errors="surrogateescape"))


def as_json(document):
    return json.dumps(document).encode()
