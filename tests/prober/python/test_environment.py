import pytest

from tests.support.repositories import repository, write

pytestmark = pytest.mark.xdist_group("bubblewrap")

VERSIONED_BY_GIT = """
    [build-system]
    requires = ["hatchling", "hatch-vcs"]
    build-backend = "hatchling.build"
    [project]
    name = "calc"
    dynamic = ["version"]
    optional-dependencies.test = ["six"]
    [dependency-groups]
    test = ["sqlparse"]
    [tool.hatch]
    version.source = "vcs"
    build.hooks.vcs.version-file = "src/calc/_version.py"
"""


def test_a_src_layout_gets_its_version_file_extras_and_groups(warm_reproof, tmp_path):
    code = "from calc._version import version\nANSWER = {}\n".format
    base = {"pyproject.toml": VERSIONED_BY_GIT, "src/calc/__init__.py": code(1)}
    repo = repository(tmp_path / "repo", base=base, head={"src/calc/__init__.py": code(2)})
    write(tmp_path, {"p.py": "import calc, six, sqlparse\ndef test_it(): assert calc.ANSWER == 1"})
    report = warm_reproof.json("probe", repo, "--base=base", "--test", tmp_path / "p.py")
    assert report["findings"][0]["verdict"] == "reproduced", report
    assert report["notes"] == []


def test_both_sides_fall_back_to_runtime_dependencies_and_say_so(warm_reproof, tmp_path):
    base = {
        "src/calc.py": "import six\nANSWER = 1\n",
        "requirements.txt": b"\xef\xbb\xbfsix==1.16.0\r\n",
        "requirements-dev.txt": "sqlparse\n",
    }
    probe = """
        import calc, importlib.util
        def test_it(): assert calc.ANSWER == 1
        def test_tools(): assert importlib.util.find_spec("sqlparse")
    """
    head = {
        "src/calc.py": "import six\nANSWER = 2\n",
        "requirements.txt": "six==1.17.0\n",
        "requirements-dev.txt": "./absent\n",
        "p.py": probe,
    }
    repo = write(repository(tmp_path / "repo", base=base), head)
    report = warm_reproof.json("probe", repo, "--test=p.py")
    (finding,) = report["findings"]
    assert (finding["verdict"], finding["tests"]) == ("reproduced", ["test_it"]), report
    assert "only their runtime dependencies" in report["notes"][0]
    assert "six 1.16.0 → 1.17.0" in report["notes"][1]


def test_a_failed_install_is_inconclusive_with_the_installers_words(warm_reproof, change):
    write(change, {"requirements.txt": "./absent\n"})
    report = warm_reproof.json("probe", change, "--test=test_calc.py")
    (finding,) = report["findings"]
    assert (report["status"], finding["verdict"]) == ("completed", "inconclusive")
    assert finding["detail"].startswith("The head could not be installed")
    assert "absent" in finding["detail"]
