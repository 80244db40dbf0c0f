import pytest

from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.runs.causes import causes_of
from reproof.shared.sandbox.interface import Outcome

NOISE = "Failed to connect to bus: Host is down"  # R asks systemd for the time zone
OUTPUTS = {
    "URLError: <urlopen error [Errno -3] Temporary failure in name resolution>": "network",
    "curl: (6) Could not resolve host: example.org\nFileNotFoundError: 'a.csv'": "network",
    "cannot open URL 'https://example.org/a.csv'": "network",
    "FileNotFoundError: [Errno 2] No such file or directory: 'data/a.csv'": "missing_data",
    "Error: 'data/a.csv' does not exist in current working directory ('/study').": "missing_data",
    "make: *** No rule to make target 'raw.csv', needed by 'all'.": "missing_data",
    "run.sh: line 2: stata-mp: command not found": "licensed_software",
    "make: matlab: No such file or directory": "licensed_software",
    "FileNotFoundError: [Errno 2] No such file or directory: 'stata'": "licensed_software",
    "ModuleNotFoundError: No module named 'emcee'": "missing_package",
    "Error in library(BEST) : there is no package called \u2018BEST\u2019": "missing_package",
    "/bin/sh: 1: latexmk: not found": "missing_program",
    'Error in setwd("C:/me") : cannot change working directory': "absolute_path",
    "FileNotFoundError: [Errno 2] No such file or directory: '/Users/me/a.csv'": "absolute_path",
    "Error in eval(x) : object 'profile' not found": "code_error",
    "Error: Column `Sepal.Length` doesn't exist": "code_error",
    "curl: (7) Failed to connect to example.org port 443": "network",
    "ZeroDivisionError: division by zero": "code_error",
}


@pytest.mark.parametrize(("output", "kind"), OUTPUTS.items())
def test_a_failure_gets_its_cause_and_the_line_that_shows_it(output, kind):
    outcome = Outcome(1, f"{NOISE}\n{output}\nExecution halted\n".encode(), 0, None, 1)
    (cause,) = causes_of(StudyStep(name="a", command="a"), outcome)

    assert cause.kind == kind
    assert output.split("\n")[0].rstrip(".") in cause.detail
