"""A program: writes the first pages of the PDF on its input to the working directory."""

import resource
import sys
from contextlib import suppress

_PIXELS = 1200


def main(pages: int) -> None:
    for limit, most in ((resource.RLIMIT_DATA, 2 << 30), (resource.RLIMIT_CPU, 60)):
        with suppress(ValueError, OSError):  # already lower, or not offered
            resource.setrlimit(limit, (most, most))
    import pypdfium2  # type: ignore[import-untyped]

    document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
    for number in range(min(len(document), pages)):
        page = document[number]
        picture = page.render(scale=_PIXELS / max(page.get_size())).to_pil()
        picture.save(f"{number:03}.png")


if __name__ == "__main__":
    main(int(sys.argv[1]))
