"""Real pytest runs. One job holds all the probes, since each job pays for its start."""

import codecs

import pytest

from tests.support.repositories import repository, write

pytestmark = pytest.mark.xdist_group("pytest-runner")

BREAKS = "import calc\ndef test_answer():\n    assert calc.answer() == 1\n"
HOSTILE_SETTINGS = """
    [pytest]
    addopts = -x --cov=calc --no-such-flag -k nothing
    testpaths = elsewhere
    filterwarnings = error
    required_plugins = pytest-absent
    python_functions = check_
    minversion = 99
    strict = true
    unknown_key = 1
"""


def on_head(statement, prelude=""):
    return (
        f"import atexit, os, sys, time, unittest, warnings, pytest, calc\n{prelude}\n"
        f"def test_it():\n    if calc.answer() == 2:\n        {statement}\n"
    )


UNSETTLED = {
    "skip": (on_head("pytest.skip('later')"), "was skipped"),
    "xfail": (on_head("1 / 0", "@pytest.mark.xfail(calc.answer() == 2, reason='')"), "expected"),
    "no_test": ("import calc\n", "no test ran"),
    "syntax": ("def test_it(:\n", "did not load: SyntaxError"),
    "load": (
        on_head("pass", "assert calc.answer() == 1"),
        "did not load: AssertionError: assert 2 == 1",
    ),
    "absent_module": (on_head("import not_installed"), "No module named 'not_installed'"),
    "wrapped": (
        on_head("raise ImportError('install it') from ModuleNotFoundError(name='absent')"),
        "lacks a module",
    ),
    "ignored_module": (on_head("from pkg import _version"), "lacks a module or a file"),
    "ignored_file": (on_head("open('cache/table.csv')"), "lacks a module or a file"),
    "lfs": (on_head("assert open('weights.bin').read() == 'real'"), "Git LFS pointer"),
    "coroutine": ("async def test_it(): pass\n", "async def functions"),
    "fixture": (
        on_head("pass", "@pytest.fixture(autouse=True)\ndef it(): assert calc.answer() == 1"),
        "error in its set-up",
    ),
    "set_up": (
        "import unittest, calc\nclass It(unittest.TestCase):\n"
        "    def setUp(self): assert calc.answer() == 1\n    def test_it(self): pass\n",
        "error in its set-up",
    ),
    "os_exit": (on_head("print('1 failed', flush=True); os._exit(0)"), "exited early"),
    "sys_exit": (on_head("sys.exit(1)"), "exited early"),
    "pytest_exit": (on_head("pytest.exit('enough', returncode=1)"), "exited early"),
    "disagreement": (on_head("atexit.register(os._exit, 0); 1 / 0"), "disagrees with exit code 0"),
    "broken/test_it": (BREAKS, "did not load"),
    "rigged/test_it": ("def test_it(expected): assert expected == 1\n", "tests' own files"),
}
SETTLED = {
    "both": ("def test_it(): assert False\n", "fails_on_both"),
    "imitation": (
        on_head("os.write(1, b'FAILED x.py::test_it\\n1 failed\\n'); warnings.warn('old')"),
        "not_reproduced",
    ),
    "flaky": (on_head("assert os.environ['PYTHONHASHSEED'] == '2'"), "flaky"),
    "noisy": (
        on_head("print('\\x1b[2J1 passed\\n' * 200_000); raise SyntaxError('real')"),
        "reproduced",
    ),
    "tests/my probe.v2": (
        codecs.BOM_UTF8 + b"import calc, sibling\r\ndef test_0(): assert False\r\n"
        b"def test_it(one): assert calc.answer() == one == sibling.ONE\r\n",
        "reproduced",
    ),
    "absent_file": (on_head("open('never-there.csv')"), "reproduced"),
    "fresh": (
        "import os\ndef test_it(): os.mkdir('/tmp/once'); os.mkdir('/project/once')\n",
        "not_reproduced",
    ),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory, warm_reproof):
    folder = tmp_path_factory.mktemp("probes")
    fixture = "import pytest\n@pytest.fixture\ndef {}(): return {}\n".format
    base = {
        "calc.py": "def answer(): return 1\n",
        ".gitignore": "_version.py\ncache/\n",
        "pkg/__init__.py": "",
        "pkg/_version.py": "",
        "cache/table.csv": "",
        "weights.bin": "version https://git-lfs.example/spec/v1\n",
        "src/email.py": "# the name of a standard module that pytest imports\n",
        "lib/__init__.py": "",
        "lib/pluggy.py": "# the name of a package that pytest imports\n",
        "pytest.ini": HOSTILE_SETTINGS,
        "tests/conftest.py": fixture("one", 1),
        "tests/sibling.py": "ONE = 1\n",
        "broken/conftest.py": "import not_installed\n",
        "rigged/conftest.py": fixture("expected", 1),
    }
    head = {"calc.py": "def answer(): return 2\n", "rigged/conftest.py": fixture("expected", 2)}
    probes = {f"{name}.py": text for name, (text, _) in (UNSETTLED | SETTLED).items()}
    repo = write(repository(folder / "repo", base=base), head | probes)
    write(folder, {"calc.py": BREAKS.encode("utf-16")})
    flags = [f"--test={name}" for name in (*probes, folder / "calc.py")]
    report = warm_reproof.json("probe", *flags, cwd=repo)
    return {finding["file"].removesuffix(".py"): finding for finding in report["findings"]}


@pytest.mark.parametrize("name", UNSETTLED)
def test_a_run_that_proves_nothing_is_inconclusive_with_its_reason(findings, name):
    assert findings[name]["verdict"] == "inconclusive", findings[name]
    assert UNSETTLED[name][1] in findings[name]["detail"]


@pytest.mark.parametrize("name", SETTLED)
def test_neither_printed_text_nor_the_projects_settings_move_a_verdict(findings, name):
    assert findings[name]["verdict"] == SETTLED[name][1], findings[name]


def test_a_probe_from_outside_does_not_replace_the_file_of_its_name(findings):
    assert findings["calc"]["verdict"] == "reproduced", findings["calc"]
    assert findings["calc"]["probe"] == BREAKS


def test_the_report_has_a_printable_end_of_each_sides_output(findings):
    assert "1 passed" in findings["noisy"]["base_output"]
    assert "1 failed" in findings["noisy"]["head_output"]
    assert "\x1b" not in findings["noisy"]["head_output"]


def test_a_timeout_is_inconclusive(warm_reproof, change):
    write(change, {"slow.py": "import time\ndef test_it(): time.sleep(600)\n"})
    (finding,) = warm_reproof.json("probe", change, "--test=slow.py", "--timeout=1")["findings"]
    assert finding["verdict"] == "inconclusive"
    assert "time limit" in finding["detail"]


def test_code_from_outside_the_side_is_inconclusive(warm_reproof, change):
    write(change, {"test_calc.py": f"import sys\nsys.path.insert(0, '/opt')\n{BREAKS}"})
    setup = "(cat calc.py; echo '# a copy') > /opt/calc.py"
    report = warm_reproof.json("probe", change, "--test=test_calc.py", "--setup", setup)
    assert report["findings"][0]["verdict"] == "inconclusive"
    assert "calc from /opt/calc.py" in report["findings"][0]["detail"]
