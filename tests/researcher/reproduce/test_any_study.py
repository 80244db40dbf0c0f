"""Studies in no particular layout, through the command."""

import io
import json
import os
import zipfile

import pytest

from tests.researcher.reproduce.test_wrong_verdicts import check
from tests.researcher.support.studies import notebook, png, with_files
from tests.support.stand_ins.model_server import MODEL, Says

slow = pytest.mark.exhaustive
SUM = "awk 'NR > 1 { s += $1 } END { print s }' data/x.csv"
HONEST = {
    "run_all.sh": f"{SUM} > results/sum.txt",
    "data/x.csv": "x\n1.25\n2.5\n3.5\n4.125\n",
    "results/sum.txt": "11.375\n",
}


LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def statuses(report):
    return {row["path"]: row["status"] for row in report["results"]}


def zipped(name, text):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)
    return file.getvalue()


def test_a_study_reproduces_as_it_is_and_plan_stops_before_the_run(warm_reproof, tmp_path):
    script = f"set -e; . .venv/bin/activate; echo > logs/start.txt; {HONEST['run_all.sh']}"
    report = check(warm_reproof, tmp_path, HONEST | {"run_all.sh": script})
    assert (report["verdict"], statuses(report)) == ("reproduced", {"results/sum.txt": "same"})
    assert report["changed_data"]["outcome"] == "responds"

    planned = warm_reproof.json("reproduce", tmp_path, "--plan")
    assert (planned["plan"], planned["verdict"], planned["steps"]) == (report["plan"], None, [])


def test_only_what_the_run_makes_afresh_counts(warm_reproof, tmp_path):
    script = f"""
        [ -f results/skipped.txt ] || {SUM} > results/skipped.txt
        out=unnamed; [ -f $out.dat ] && touch $out.dat || echo 2 > $out.dat
        cp -p kept/first.txt results/copied.txt
        tr , ';' < kept/second.csv > results/converted.csv
        python3 -m zipfile -e kept/third.zip results
        echo 1.$RANDOM$RANDOM > results/random.txt
        echo 7.5 > results/loose.txt
        echo 3 > results/new.txt
        echo 8.25 > tidied.txt; echo 9.25 > stale.txt
    """
    files = HONEST | {
        "run_all.sh": HONEST["run_all.sh"] + script,
        "results/skipped.txt": "99.5\n",
        "unnamed.dat": "1\n",
        **dict.fromkeys(("kept/first.txt", "results/copied.txt"), "5.125\n"),
        "kept/second.csv": "a,b\n1.5,2.25\n",
        "results/converted.csv": "a;b\n1.5;2.25\n",
        "kept/third.zip": zipped("unpacked.txt", "6.125\n"),
        "results/unpacked.txt": "6.125\n",
        "results/forgotten.csv": "a\n1\n",
        "results/random.txt": "1.2000001\n",
        "results/loose.txt": "7.6\n",
        **dict.fromkeys(("results/tidied.txt", "results/stale.txt"), "8.25\n"),
        "results/large.csv": LFS_POINTER,
        "paper/tables/sum.txt": HONEST["results/sum.txt"],
    }
    report = check(warm_reproof, tmp_path, files, "--tolerance", "*/loose.txt=0.05")

    assert report["verdict"] == "mismatch"
    unmade = ("copied.txt", "converted.csv", "unpacked.txt", "forgotten.csv")
    assert statuses(report) == {
        **dict.fromkeys(("results/sum.txt", "results/loose.txt", "paper/tables/sum.txt"), "same"),
        **dict.fromkeys(("results/skipped.txt", "results/stale.txt", "unnamed.dat"), "different"),
        "results/tidied.txt": "same",
        "results/large.csv": "not_compared",
        **{f"results/{name}": "not_regenerated" for name in unmade},
        "results/random.txt": "varies",
    }


def test_what_can_run_still_runs_and_the_rest_has_its_cause(warm_reproof, tmp_path):
    files = HONEST | {
        "run_all.sh": None,
        "1_fit.do": "regress y x",
        "2_private.sh": "cat data/private.csv > results/private.txt",
        "3_sum.sh": HONEST["run_all.sh"],
        "4_double.sh": "awk '{ print 2 * $1 }' results/cluster.txt > results/double.txt",
        "4_more.sh": "awk '{ print $1 + 1 }' results/double.txt > results/more.txt",
        "results/more.txt": "5.5\n",
        "5_large.sh": "grep x data/large.csv --word-regexp",
        "data/large.csv": LFS_POINTER,
        "results/private.txt": "1.5\n",
        "results/cluster.txt": "2.25\n",
        "results/double.txt": "4.5\n",
    }
    report = check(warm_reproof, tmp_path, files)

    assert report["verdict"] == "partial"
    assert [(cause["step"], cause["kind"]) for cause in report["causes"]] == [
        ("1_fit.do", "licensed_software"),
        ("2_private.sh", "missing_data"),
        ("5_large.sh", "missing_data"),
    ]
    assert statuses(report) == {
        **dict.fromkeys(("results/sum.txt", "results/double.txt", "results/more.txt"), "same"),
        **dict.fromkeys(("results/private.txt", "results/cluster.txt"), "not_regenerated"),
    }


def test_paths_from_the_authors_machine_lead_to_the_studys_files(warm_reproof, tmp_path):
    script = r"""import os
os.chdir("C:/Users/me/study")
rows = list(open("Data\\X.csv"))[1:]
open("/Users/me/Desktop/sum.txt", "w").write(str(sum(map(float, rows))))
"""
    report = check(warm_reproof, tmp_path, HONEST | {"run_all.sh": None, "sum.py": script})

    assert (report["verdict"], report["changed_data"]["outcome"]) == ("reproduced", "responds")
    assert report["environment"]["notes"] == [
        "The code names Data\\X.csv, which was taken to mean data/x.csv.",
        "The code names C:/Users/me/study, which was taken to mean the study's top folder.",
        "The code names /Users/me/Desktop/sum.txt, which was taken to mean results/sum.txt.",
    ]


GATHERS = "import glob\nprint(sum(float(open(f).read()) for f in glob.glob('results/runs/*')))"
NOT_REPRODUCED = {
    "nothing shipped": ({"results/sum.txt": None, "results/.keep": ""}, "partial", "no results"),
    "a failure": ({"run_all.sh": "exit 3"}, "failed", "exited 3"),
    "a failure at the end": (
        {"run_all.sh": HONEST["run_all.sh"] + "; exit 3"},
        "partial",
        "exited",
    ),
    "fixed numbers": (
        {"run_all.sh": "echo $((5 + 6)).375 > results/sum.txt"},
        "partial",
        "hard-coded",
    ),
    "a typed table beside an honest one": (
        {
            "run_all.sh": HONEST["run_all.sh"] + "; echo 0.934 > results/auc.txt",
            "results/auc.txt": "0.934\n",
        },
        "partial",
        "results/auc.txt is typed",
    ),
    "a stale cache": (
        {
            "run_all.sh": f"(cat cache/s || {SUM}) > results/sum.txt",
            "cache/s": "12.50\n",
            "results/sum.txt": "12.5\n",
        },
        "mismatch",
        "results/sum.txt",
    ),
    "a stale intermediate file that the code names through a variable": (
        {
            "run_all.sh": "python a.py > results/sum.txt",
            "a.py": "import os\nP = 'data/total.txt'\nif not os.path.exists(P):\n"
            "    open(P, 'w').write(str(sum(map(float, list(open('data/x.csv'))[1:]))))\n"
            "print(2 * float(open(P).read()))",
            "data/total.txt": "6.25",
            "results/sum.txt": "12.5\n",
        },
        "mismatch",
        "results/sum.txt",
    ),
    "stored runs that are gathered": (
        {
            "run_all.sh": "python a.py > results/sum.txt",
            "a.py": GATHERS.replace("'results/runs/*'", "'results/' + 'runs' + '/*'"),
            "results/runs/1.txt": "11\n",
            "results/runs/2.txt": "0.375\n",
        },
        "partial",
        "afresh results/runs/1.txt",
    ),
    "a pipeline that downloads what it ships": (
        {
            "run_all.sh": None,
            "Makefile": f"results/sum.txt: fetch\n\t{SUM.replace('$', '$$')} > $@ # python\n"
            "fetch:\n\tcurl https://example.invalid/x.csv > data/x.csv\n",
        },
        "partial",
        "1 of 1 results are the same. Makefile needs the network",
    ),
    "a pipeline whose script downloads what it ships": (
        {
            "run_all.sh": None,
            "Makefile": f"results/sum.txt: data/x.csv\n\t{SUM.replace('$', '$$')} > $@\n"
            "data/x.csv:\n\tpython get.py\n",
            "get.py": "from urllib.request import urlopen\n"
            "text = urlopen('https://example.invalid').read()\n"
            "open('data/x.csv', 'wb').write(text)",
        },
        "partial",
        "1 of 1 results are the same. Makefile needs the network",
    ),
    "a pipeline that can make nothing": (
        {"run_all.sh": None, "Makefile": "results/sum.txt: lost.py\n\tpython lost.py\n"},
        "failed",
        "needs a file",
    ),
    "a pipeline with a step that cannot run": (
        {
            "run_all.sh": None,
            "Makefile": f"results/sum.txt: data/x.csv\n\t{SUM.replace('$', '$$')} > $@\n"
            "data/x.csv: private.dta\n\tstata make.do\n",
        },
        "partial",
        "1 of 1 results are the same. Makefile needs a file",
    ),
}


@slow
@pytest.mark.parametrize("name", NOT_REPRODUCED)
def test_studies_that_are_not_reproduced(warm_reproof, tmp_path, name):
    files, verdict, reason = NOT_REPRODUCED[name]
    report = check(warm_reproof, tmp_path, HONEST | files)
    assert (report["verdict"], reason in report["detail"]) == (verdict, True), report["detail"]


@slow
def test_a_notebook_is_run_again_without_its_outputs(warm_reproof, tmp_path):
    files = {
        "right.ipynb": notebook("print(6 * 7)", "42\n"),
        "wrong.ipynb": notebook("print(6 * 7)", "43\n"),
    }
    report = check(warm_reproof, tmp_path, files)
    assert statuses(report) == {"right.ipynb": "same", "wrong.ipynb": "different"}


@slow
def test_the_cells_before_a_failure_are_compared(warm_reproof, tmp_path):
    mount = "from google.colab import drive; drive.mount('/content/drive')"
    read = "print(open('/content/drive/MyDrive/x.csv').read().split()[1])"
    cells = [(mount, "Mounted at /content/drive"), (read, "1.25"), ("open('private.csv')", "3")]
    parts = [json.loads(notebook(*cell)) for cell in cells]
    whole = parts[0] | {"cells": [part["cells"][0] for part in parts]}
    files = {"a.ipynb": json.dumps(whole), "data/x.csv": HONEST["data/x.csv"]}
    report = check(warm_reproof, tmp_path, files)

    assert (report["verdict"], report["causes"][0]["kind"]) == ("partial", "missing_data")
    assert [(row["status"], row["compared"]) for row in report["results"]] == [
        ("not_regenerated", 1)
    ]


@slow
def test_r_scripts_run_as_they_did_in_an_old_rstudio(warm_reproof, tmp_path):
    files = {
        "R/1_load.R": "setwd(dirname(rstudioapi::getActiveDocumentContext()$path))\n"
        "library(tools)\nd <- read.csv('../data/x.csv')\nView(d)",
        "R/2_draw.R": "set.seed(1)\n"
        "cat(toTitleCase('sum'), sum(d$x), sample(10, 3), file = 'results/sum.txt')",
        "data/x.csv": HONEST["data/x.csv"],
        "results/sum.txt": "Sum 11.375 3 4 5\n",
    }
    report = check(warm_reproof, tmp_path, files, "--date", "2018-06-01")
    assert report["verdict"] == "reproduced", report["detail"]


@slow
def test_code_that_uses_what_a_library_removed_gets_an_older_one(warm_reproof, tmp_path):
    code = "import markupsafe\nopen('results/n.txt', 'w').write(markupsafe.soft_unicode(6 * 7))"
    folder = with_files(tmp_path, {"a.py": code, "results/n.txt": "42"})
    os.utime(folder / "a.py", (1.69e9, 1.69e9))
    report = warm_reproof.json("reproduce", folder)

    assert report["verdict"] == "reproduced"
    assert "pypi MarkupSafe==2.0.1" in report["environment"]["packages"]


DRAWS = """import matplotlib.pyplot as plt
xs = [float(x) for x in list(open("data/x.csv"))[1:]]
plt.rcParams["font.sans-serif"] = ["Arial", "DejaVu Sans"]
plt.bar(range(len(xs)), xs)
plt.show()
plt.plot(xs)
plt.title(f"The largest of the values is {max(xs)}")
plt.savefig("figures/line.png")
"""


@slow
def test_figures_are_drawn_as_on_a_desktop_with_its_windows_and_fonts(warm_reproof, tmp_path):
    def report_on(name, code, shipped, *flags):
        files = {"a.py": code, "data/x.csv": HONEST["data/x.csv"], "figures/line.png": shipped}
        flags += ("--date", "2025-06-01", "--out", str(tmp_path / f"{name}-out"))
        return check(warm_reproof, tmp_path / name, files, *flags)

    # The author's copy: with Arial, and without the bars, whose window was closed.
    arial = "mkdir -p ~/.fonts; cp /opt/study/conda/fonts/arial.ttf ~/.fonts; rm -r ~/.cache/mat*"
    authors = DRAWS.replace("plt.show()", "plt.close()")
    report_on("author", authors, png("red"), "--package", "conda:mscorefonts", "--setup", arial)
    (drawn,) = (tmp_path / "author-out").glob("compared/*reproduced*")

    report = report_on("same", DRAWS, drawn.read_bytes())
    assert report["verdict"] == "reproduced", report["detail"]
    assert "such as Arial, were added" in report["environment"]["notes"][-1]
    other_title = DRAWS.replace("{max(xs)}", "{max(xs) + 1}")
    assert report_on("other", other_title, drawn.read_bytes())["verdict"] != "reproduced"


def proposing(*scripts):
    steps = [{"script": script, "arguments": [], "folder": "."} for script in scripts]
    return Says({"steps": steps, "reason": "A scripted reason."})


LOOSE = HONEST | {"run_all.sh": None, "sum.sh": HONEST["run_all.sh"], "broken.sh": "exit 1"}


@pytest.mark.parametrize(
    ("script", "steps"),
    [
        ("sum.sh", ["sum.sh"]),
        pytest.param("echo 11.375 > results/sum.txt", ["broken.sh", "sum.sh"], marks=slow),
    ],
)
def test_a_model_chooses_only_among_the_scripts(reproof, model_server, tmp_path, script, steps):
    model_server.script = [proposing(script)]
    folder = with_files(tmp_path / "study", {n: text for n, text in LOOSE.items() if text})
    report = reproof.json("reproduce", folder, "--plan", "--model", MODEL)

    assert [step["name"] for step in report["plan"]["steps"]] == steps
    assert [(p["proposal"], p["is_used"]) for p in report["proposals"]] == [
        (script, len(steps) == 1)
    ]


@slow
def test_a_missing_package_is_added_and_a_model_repairs_a_version(reproof, model_server, tmp_path):
    code = "six = __import__('si' + 'x')\nassert six.__version__ == '1.15.0'\n"
    files = {"a.py": code + "open('results/n.txt', 'w').write(str(6 * 7))", "results/n.txt": "42"}
    model_server.script = [Says({"packages": ["six==1.15.0"], "reason": "A scripted reason."})]
    report = reproof.json("reproduce", with_files(tmp_path / "study", files), "--model", MODEL)

    assert report["verdict"] == "reproduced"
    assert "pypi six==1.15.0" in report["environment"]["packages"]
    assert report["environment"]["notes"] == ["six was added, because the run needed it."]
    assert [(p["subject"], p["is_used"]) for p in report["proposals"]] == [("environment", True)]
