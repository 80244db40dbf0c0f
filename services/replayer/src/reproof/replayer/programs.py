"""The programs that a command line runs, as far as reading it can tell. No I/O."""

import re
from collections.abc import Iterator
from itertools import dropwhile

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | <<<
      | <<-?[ \t]*(?P<heredoc>'[^'\n]*'|"[^"\n]*"|\\?\w+)
      | (?P<redirect>\d?[<>]&[\d-]?|&>)
      | (?P<end>[\n;|&()`]|\$\()
      | \\\n
      | (?P<word>(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\\[^\n]|\$(?!\()|[^\s;|&()`<'"\\$])++)
      | (?P<unclosed>['"].*)
    """,
    re.VERBOSE | re.DOTALL,
)
_PREFIX = re.compile(r"\w+=.*|-.*|\d+[smh]?|[{}!]", re.DOTALL)
_WRAPPERS = {"sudo", "env", "time", "timeout", "xargs", "nohup", "if", "then", "else", "do"}


def programs(command: str) -> list[str]:
    """In order and without their folders. Git counts with its subcommand, as in `git diff`."""
    names = []
    for words in _simple_commands(command):
        rest = list(dropwhile(lambda word: word in _WRAPPERS or _PREFIX.fullmatch(word), words))
        if not rest or rest[0] in ("fi", "done"):
            continue
        name = rest[0].rpartition("/")[2]
        if name == "git":
            name += " " + next((word for word in rest[1:] if word.isalpha() or "ls-" in word), "")
        names.append(name)
        if name == "find":
            runs = (at for at, word in enumerate(rest[:-1]) if word in ("-exec", "-execdir"))
            names += [rest[at + 1].rpartition("/")[2] for at in runs]
    return names


def _simple_commands(command: str) -> Iterator[list[str]]:
    words: list[str] = []
    heredocs: list[str] = []
    position = 0
    while token := _TOKEN.search(command, position):
        position = token.end()
        if token["word"]:
            words.append(token["word"])
        elif token["heredoc"]:
            heredocs.append(token["heredoc"].strip("'\"\\"))
        elif token["end"]:
            yield words
            words = []
            while heredocs and token["end"] == "\n":
                closing = re.compile(rf"(?m)^\t*{re.escape(heredocs.pop(0))}$")
                found = closing.search(command, position)
                position = found.end() if found else len(command)
    yield words
