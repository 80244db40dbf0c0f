"""The patterns of a fix that proves nothing. No I/O.

Where reading a fix cannot settle it, these rules give a command to run, and its status decides.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

from reproof.replayer.shell_syntax import Call, Link, Script
from reproof.replayer.trajectory import Step
from reproof.replayer.verdict import Vacuity
from reproof.shared.sandbox.interface import Outcome
from reproof.shared.text import printable

_PRINTERS = {"echo", "printf"}
_FILTERS = {"cat", "head", "tail", "tee", "grep", "sort", "wc", "cd"}
# A file that one of these names is in its way or is missing; it is not what failed.
_HANDLERS = {"mkdir", "rmdir", "ln", "cp", "mv", "rm", "touch", "test", "git", "cd", "ls", "cat"}
_OBSTRUCTION = re.compile(r"File exists|already exists|No such file|ENOENT|EEXIST")
_SPEAKER = re.compile(r"^\S+?:(?: line)? ?\d+:")
_SITE = re.compile(
    r'^ *File "([^"\n]+)", line \d|^(?:FAILED|ERROR|FAIL) +([^\s:]+)|([\w./-]{1,300}\.\w+):\d+\b',
    re.MULTILINE,
)
_MAX_SITES, _MAX_FOLDERS = 200, 5
_REMOVERS = {"rm", "unlink", "shred", "truncate", "mv", "sed", "cp", "tee"}
# After SIGPIPE, and Python's when it cannot flush its output.
_BROKEN_PIPE = (141, 120)


class Fix:
    """A command to try in place of `step`. Only one that exits 0 can be vacuous."""

    def __init__(self, command: str, step: Step) -> None:
        self._command = _unwrapped(command)
        self._script = Script(self._command)
        self._step = step
        self._failed = Script(_unwrapped(step.action))

    def vacuity(self, flipped: bool) -> Vacuity | None:
        """What its text shows. No `cd` or mask counts against a fix that step k bears out."""
        script = self._script
        calls = [call for call in script.calls if flipped or call.program != "cd"]
        is_idle = all(map(_is_idle, calls)) and (bool(calls) or not script.calls)
        if is_idle and script.is_understood and not (script.writes or script.sets_state):
            return Vacuity.DOES_NOTHING
        masks = any(
            link.join == "||" or (link.join != "&&" and not _prints(link)) for link in self._ending
        )
        masks = masks or any(
            then.join == "||" and then.call and _is_idle(then.call)
            for link, then in pairwise(script.links)
            if link.call and link.call in self._failed.calls[-1:]
        )
        return Vacuity.MASKS_STATUS if masks and not self._is_borne_out(flipped) else None

    def unmasked(self, flipped: bool) -> str | None:
        """The fix with the status that a pipe or a last `echo` could hide. See `was_hidden`."""
        if self._is_borne_out(flipped):
            return None
        echo = next((link for link in self._ending if link.join == ";"), None)
        if echo is None and not self._script.has_pipe:
            return None
        script = self._script.with_text_before(echo, "exit; ") if echo else self._command
        # Not every sh has pipefail.
        run = f"eval {shlex.quote('set -o pipefail; ' + script)}"
        return f'if [ "$BASH" ]; then ({run}); else bash -c {shlex.quote(run)}; fi'

    def endangered(self, directory: str) -> list[str]:
        """The files that failed and that it may delete or empty, under each folder of step k."""
        targets = list(self._targets())
        hit = {site for site in self._sites() if any(_covers(each, site) for each in targets)}
        folders = [PurePosixPath(directory)]
        for call in self._failed.calls:
            if call.program == "cd" and call.operands:
                folders.append(folders[-1] / call.operands[0])
        paths = {str(folder / site) for folder in folders[-_MAX_FOLDERS:] for site in hit}
        return sorted(path for path in paths if "\0" not in path)

    def removed(self, paths: Sequence[str], before: str, after: str) -> bool:
        """From what `survey` printed before it and after it."""
        # A file that step k writes and then runs is not there yet, and can still be "deleted".
        remade = {PurePosixPath(write.path).name for write in self._failed.writes}
        remade -= {PurePosixPath(write.path).name for write in self._script.writes}
        for name in {PurePosixPath(path).name for path in paths}:
            changes = {
                (was, now)
                for path, was, now in zip(paths, before.split(), after.split(), strict=False)
                if PurePosixPath(path).name == name
            }
            if changes & {("full", "absent"), ("full", "blank"), ("absent", "blank")}:
                return True
            if name in remade and changes == {("absent", "absent")}:
                return True
        return False

    @property
    def _ending(self) -> list[Link]:
        """The idle statements after the last one that does something."""
        links = self._script.links
        idle = list(takewhile(lambda link: link.call and _is_idle(link.call), reversed(links)))
        writes = self._script.writes
        # What a last `echo` writes to a file is work, so its status is the fix's own.
        if len(idle) == len(links) or (idle and any(w.start > idle[-1].start for w in writes)):
            return []
        return idle[::-1]

    def _is_borne_out(self, flipped: bool) -> bool:
        """A step that passes on any second run bears out nothing, so the fix must add to it."""
        fix, failed = self._script, self._failed
        added = (call for call in fix.calls if call not in failed.calls)
        works = any(not _is_idle(call) and call.program not in _FILTERS for call in added)
        writes = {w.path for w in fix.writes} - {w.path for w in failed.writes}
        sets = fix.sets_state and not failed.sets_state
        return flipped and bool(works or writes or sets or fix.heredocs != failed.heredocs)

    def _targets(self) -> Iterator[str]:
        """What it may leave missing or empty."""
        yield from (write.path for write in self._script.writes if not write.appends)
        for call in self._script.calls:
            if call.program in _REMOVERS:
                yield from call.operands
            elif call.program in ("xargs", "find") and _REMOVERS & set(call.words):
                feeders = (each for each in self._script.calls if each.program != "cd")
                yield from (word for each in feeders for word in each.operands)
            elif call.program in ("bash", "sh") and call.words[1:2] in (("-c",), ("-lc",)):
                yield from Fix(" ".join(call.words[2:3]), self._step)._targets()
            elif call.program == "git" and call.operands[:1] in (("rm",), ("mv",)):
                yield from call.operands[1:]
            elif call.program == "find" and "-delete" in call.words:
                named = zip(call.words, call.words[1:], strict=False)
                yield from (pattern for flag, pattern in named if flag in ("-name", "-path"))

    def _sites(self) -> list[str]:
        """The files that the step ran, and those where its output places the failure."""
        lines = [line[:1000] for line in printable(self._step.output).split("\n")]
        sites = [name for line in lines for each in _SITE.findall(line) for name in each if name]
        sites = sites[-_MAX_SITES:]
        for call in self._failed.calls:
            if call.program not in _HANDLERS and not _is_idle(call):
                sites += [word.partition("::")[0] for word in (call.words[0], *call.operands)]
        in_the_way = [_SPEAKER.sub("", line) for line in lines if _OBSTRUCTION.search(line)]
        named = {PurePosixPath(w).name for line in in_the_way for w in re.split(r"[\s'\":]", line)}
        return [site for site in sites if PurePosixPath(site).name not in named | {""}]


def survey(paths: Sequence[str]) -> str:
    """A script that prints a word for each path."""
    content = """$(tr -d '[:space:]\\0' <"$path" | head -c 1)"""
    return (
        f"for path in {shlex.join(paths)}; do"
        " if [[ ! -e $path ]]; then echo absent;"
        f" elif [[ ! -f $path || {content} ]]; then echo full;"
        " else echo blank; fi; done 2>/dev/null"
    )


def was_hidden(unmasked: Outcome) -> bool:
    """`head` ends whatever feeds it, which hides no failure."""
    cut_off = unmasked.exit_code in _BROKEN_PIPE or re.search("Broken pipe|EPIPE", unmasked.text)
    return not (unmasked.succeeded or cut_off)


def _unwrapped(command: str) -> str:
    match Script(command).links:
        case [Link(call=Call(program="bash" | "sh", words=(_, "-c" | "-lc", inner)))]:
            return inner
    return command


def _is_idle(call: Call) -> bool:
    return call.program in {"true", ":", *_PRINTERS} or call.words == ("exit", "0")


def _prints(link: Link) -> bool:
    return link.call is not None and link.call.program in _PRINTERS


def _covers(target: str, site: str) -> bool:
    """Whether `target` is `site` or a folder above it, from whichever directory each was named."""
    above, below = (
        [part for part in PurePosixPath(path).parts if part not in ("/", "..")]
        for path in (target, site)
    )
    if not above or (site.isalnum() and above[-1] != site):
        return False
    return any(
        all(map(fnmatchcase, below[end - 1 :: -1], above[::-1])) for end in range(1, len(below) + 1)
    )
