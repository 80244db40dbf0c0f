"""The programs that a command line runs, as far as reading it can tell. No I/O."""

import re
from itertools import dropwhile

from reproof.replayer.shell_syntax import Script

_PREFIX = re.compile(r"\w+=.*|-.*|\d+[smh]?|\{\}", re.DOTALL)
_WRAPPERS = {"sudo", "env", "time", "timeout", "xargs", "nohup"}


def programs(command: str) -> list[str]:
    """In order and without their folders. Git counts with its subcommand, as in `git diff`."""
    names = []
    for call in Script(command).calls:
        rest = list(
            dropwhile(lambda word: word in _WRAPPERS or _PREFIX.fullmatch(word), call.words)
        )
        if not rest:
            continue
        name = rest[0].rpartition("/")[2]
        if name == "git":
            name += " " + next((word for word in rest[1:] if word.isalpha() or "ls-" in word), "")
        names.append(name)
        if name == "find":
            runs = (at for at, word in enumerate(rest[:-1]) if word in ("-exec", "-execdir"))
            names += [rest[at + 1].rpartition("/")[2] for at in runs]
    return names
