"""Names the cause of a step's failure, from what it printed. Pure rules, with no I/O."""

import re
from collections.abc import Iterator, Sequence

from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.records import CauseKind, StudyCause
from reproof.shared.sandbox.interface import Outcome
from reproof.shared.text import tail

NOT_FOUND = (
    r"No such file or directory|FileNotFoundError|cannot open (?!URL)|non-existent directory"
    r"|(?:[Ff]ile|[Pp]ath|[Dd]irectory|\w[./]\w).*does not exist"
    r"|No rule to make target|Missing input files|missing data 'source'"
    r"|[Ff]ile .*not found|not found\.$"
    r"|[Uu]nable to open|cannot stat|Cannot find the file|affected files"
)
FOREIGN_FOLDER = r"(?:[A-Za-z]:[\\/]|~/|/(?:Users|home|Volumes|mnt|media|content|kaggle|scratch)/)"
MISSING_MODULE = r"""No module named ['"]?(\w+)|Missing optional dependency ['"`](\w+)"""
MISSING_R_PACKAGE = (
    r"""no package called\W+([\w.]*\w)|[Tt]he package\W+([\w.]*\w)\W+ is required"""
    r"""|[Pp]ackage\W+([\w.]*\w)\W+ (?:is )?(?:required|needed|must be installed)"""
)

_LICENSED = r"(?i:x?stata(?:-?(?:mp|se))?|matlab|sas|spss|wolframscript|gurobi\w*|cplex|gams|arcpy)"
_NO_PROGRAM = r": (?:command )?not found|: Command not found"
_PATTERNS = {
    CauseKind.LICENSED_SOFTWARE: (
        rf"\b{_LICENSED}'?(?:{_NO_PROGRAM}|: No such file)"
        rf"|(?:No module named|No such file or directory:) '(?:[^']*/)?{_LICENSED}'"
    ),
    CauseKind.NETWORK: (
        r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
        r"|[Cc]ould(?: not|n't) resolve host|unable to resolve host|URLError|NameResolutionError"
        r"|cannot open URL|cannot open the connection to 'http|ConnectionError|gaierror"
        r"|No matching distribution found|Failed to connect to \S+ port|EAI_AGAIN"
    ),
    CauseKind.MISSING_PACKAGE: f"{MISSING_MODULE}|{MISSING_R_PACKAGE}",
    CauseKind.ABSOLUTE_PATH: (
        r"cannot change working directory|RStudio not running"
        rf"|(?:{NOT_FOUND}).*['\"\u2018]{FOREIGN_FOLDER}"
        rf"|['\"\u2018]{FOREIGN_FOLDER}.*(?:does not exist|No such file)"
    ),
    CauseKind.MISSING_PROGRAM: (
        rf"{_NO_PROGRAM}|^make.*: [\w-]+: No such file|LaTeX Error: File .* not found"
        r"|LaTeX failed to compile|latex could not be found|No TeX installation"
    ),
    CauseKind.MISSING_DATA: NOT_FOUND,
}
_REMEDIES = {
    CauseKind.NETWORK: "Ship the files that it downloads, and read those. A run has no network.",
    CauseKind.MISSING_DATA: "Ship the file, or say in the README where it can be had.",
    CauseKind.LICENSED_SOFTWARE: "Check this part by hand, or name an --image that has it.",
    CauseKind.MISSING_PACKAGE: "List it in the study's requirements, or add it with --package.",
    CauseKind.MISSING_PROGRAM: "Add it with --package conda:NAME, or name an --image that has it.",
    CauseKind.ABSOLUTE_PATH: "Name files by their paths from the study's top folder.",
    CauseKind.LIMIT: "Raise the limit, or ship a step that makes the results from stored ones.",
    CauseKind.CODE_ERROR: "Fix the error, or pin the versions of the packages with which it ran.",
}
_OPENINGS = {
    CauseKind.NETWORK: "needs the network",
    CauseKind.MISSING_DATA: "needs a file that the study does not have",
    CauseKind.LICENSED_SOFTWARE: "needs licensed software",
    CauseKind.MISSING_PACKAGE: "needs a package that could not be installed",
    CauseKind.MISSING_PROGRAM: "needs a program that is not installed",
    CauseKind.ABSOLUTE_PATH: "depends on its author's own folders",
    CauseKind.CODE_ERROR: "failed",
}
_ERROR_LINE = re.compile(r"(?m)^(?:[\w.]*(?:Error|Exception)\b.*(?:(?<=: )\n.*)?|.*\berror: .*)")
_LAST_LINES = 60

NO_RESULTS = StudyCause(
    kind=CauseKind.NO_RESULTS,
    detail="The study ships no results that a run could be compared with.",
    remedy="Ship the tables and figures that the code writes, or name them with --result.",
)


def causes_of(
    step: StudyStep, outcome: Outcome, lfs_pointers: Sequence[str] = ()
) -> Iterator[StudyCause]:
    """Yield why the step failed. A pipeline goes on after a failure, so it may have several."""
    if outcome.limit:
        yield _cause(CauseKind.LIMIT, step, f"hit the {outcome.limit} limit")
        return
    if step.licensed and outcome.exit_code == 127:
        yield _cause(CauseKind.LICENSED_SOFTWARE, step, f"needs {step.licensed}, which is licensed")
        return
    text = tail(outcome.text, 2000 if step.unforced else _LAST_LINES, 200_000)
    lines, is_named = [line[:500] for line in text.split("\n")], False
    for kind, pattern in _PATTERNS.items():
        if found := [line for line in lines if re.search(pattern, line)]:
            yield _cause(kind, step, f"{_OPENINGS[kind]}: {_one_line(found[-1])}")
            lines, is_named = [line for line in lines if line not in found], True
            if not step.unforced or kind is CauseKind.NETWORK:
                return
    if not is_named and lfs_pointers:
        what = f"reads {lfs_pointers[0]}, which is only a Git LFS pointer; `git lfs pull` gets it"
        yield _cause(CauseKind.MISSING_DATA, step, what)
    elif not is_named:
        errors = _ERROR_LINE.findall(text) or [tail(text, 1) or f"it exited {outcome.exit_code}"]
        yield _cause(CauseKind.CODE_ERROR, step, f"failed: {_one_line(errors[-1])}")


def _cause(kind: CauseKind, step: StudyStep, what: str) -> StudyCause:
    detail = f"{step.name} {what.rstrip('.')}."
    return StudyCause(kind=kind, detail=detail, remedy=_REMEDIES[kind], step=step.name)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:300]
