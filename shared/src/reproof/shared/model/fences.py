"""Other people's text inside a prompt."""

import re

from reproof.shared.text import printable


def fenced(text: str, size: int) -> str:
    """Head and tail, `size` characters in all, inside a fence that nothing in them can close."""
    if len(text) > size:
        left_out = f"\n[{len(text) - size} characters left out]\n"
        text = text[: size // 2] + left_out + text[-size // 2 :]
    text = re.sub("`{20,}", "`" * 19, printable(text))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
