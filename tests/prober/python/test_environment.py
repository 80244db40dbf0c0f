import pytest

from reproof.prober.python.layout import needed_options
from reproof.prober.trees import Tree
from reproof.shared.archives import archive_of
from reproof.shared.blobs import Blobs
from tests.support.repositories import repository, write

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
    assert finding["detail"].startswith("The head's project could not be installed")
    assert "absent" in finding["detail"]


def test_a_dependencys_new_release_is_not_blamed_on_the_change(warm_reproof, tmp_path):
    # The set-up stands for time passing: the base can only find the older release.
    base = {"requirements.txt": "six\n", "old": ""}
    probe = "import six\ndef test_it(): assert six.__version__ == '1.16.0'\n"
    repo = write(repository(tmp_path / "repo", base=base), {"old": None, "p.py": probe})
    setup = "if [ -e old ]; then install-packages six==1.16.0; fi"
    report = warm_reproof.json("probe", repo, "--test=p.py", "--setup", setup)
    assert (report["findings"][0]["verdict"], report["notes"]) == ("not_reproduced", [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("setup.cfg", "[tool:pytest]\naddopts = -x\n  --asyncio-mode auto\nother = --ds=no\n"),
        ("pyproject.toml", 'addopts = [\n  "--cov",\n  "--asyncio-mode=auto",\n]\n'),
    ],
)
def test_only_the_addopts_that_tests_need_are_kept(tmp_path, name, text):
    blobs = Blobs(tmp_path)
    tree = Tree(blobs.put(archive_of({name: text.encode()})), blobs)
    assert needed_options(tree) == ["--override-ini=asyncio_mode=auto"]
