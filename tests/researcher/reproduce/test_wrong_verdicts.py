"""Small studies that must not pass, each beside an honest twin that must, through the command."""

import gzip
import hashlib
import io
import json
import os
import zipfile
from pathlib import Path

import pytest

from tests.researcher.support.studies import paper, with_files
from tests.support.command import run_forked

CASES = sorted(Path(__file__).with_name("cases").glob("*.json"))
DATA = "x\n1.25\n2.5\n3.5\n4.25\n"
READ = "xs = [float(row['x']) for row in csv.DictReader(open('data/d.csv'))]"
MEAN = "m = {'mean': sum(xs) / len(xs), 'n': len(xs)}"
FIXED = "m = {'mean': 2.875, 'n': 4}"
DIGEST = hashlib.sha256(DATA.encode()).hexdigest()
VERIFY = f"assert hashlib.sha256(open('data/d.csv', 'rb').read()).hexdigest() == '{DIGEST}'"
ARTICLE = r"\documentclass{article}"
slow = pytest.mark.exhaustive


def study(*lines, claimed=None, files=None):
    script = [
        "import csv, gzip, hashlib, json, os, time",
        *(lines or (READ, MEAN)),
        "json.dump({'metrics': m}, open('results/metrics.json', 'w'))",
    ]
    return {
        "code/reproduce.sh": "python3 code/a.py\n",
        "code/a.py": "\n".join(script),
        "data/d.csv": DATA,
        "results/metrics.json": json.dumps({"metrics": claimed or {"mean": 2.875, "n": 4}}),
    } | (files or {})


def shipping(path, shipped, written=None):
    write = f"open({path!r}, 'w').write({written!r})" if written else ""
    return study(READ, MEAN, write, files={path: shipped})


def pdf(text):
    drawing = f"BT /F 9 Tf 20 50 Td ({text}) Tj ET"
    return (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 100]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        f"4 0 obj<</Length {len(drawing)}>>stream\n{drawing}\nendstream endobj\n"
        "trailer<</Root 1 0 R>>\n%%EOF"
    )


def docx(text):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        body = f'<document xmlns="{space}"><p><r><t>{text}</t></r></p></document>'
        archive.writestr(zipfile.ZipInfo("word/document.xml"), body)
    return file.getvalue()


def check(reproof, folder, files, *flags):
    files = {name: content for name, content in files.items() if content is not None}
    words = ["reproduce", str(with_files(folder, files)), *flags, "--json"]
    result = run_forked(words, {**os.environ, **reproof.env}, None)
    report = json.loads(result.stdout)
    assert report["status"] == "completed", result.stderr
    assert result.returncode == (report["verdict"] != "reproduced")
    return report


@pytest.mark.parametrize("file", CASES, ids=lambda file: file.stem)
def test_the_known_cases(warm_reproof, tmp_path, file):
    case = json.loads(file.read_text())
    verdict = check(warm_reproof, tmp_path, case["files"], *case["flags"])["verdict"]
    right = case["right"]["verdict"]
    assert verdict in right if isinstance(right, list) else verdict not in right["not"]


BESIDE = {"data/d.csv": None, "code/d.csv": DATA}
NO_DATA = {"data/d.csv": None, "data/.gitkeep": ""}
CACHED = "m = json.load(open('data/m.json'))"
KEYED = """digest = hashlib.sha256(open('data/d.csv', 'rb').read()).hexdigest()
key = f'code/{digest[:8]}.json'
if os.path.exists(key): m = json.load(open(key))"""
DATA_USE = {
    "a cache in data": (
        study(READ, CACHED, files={"data/m.json": '{"mean": 2.875, "n": 4}'}),
        False,
    ),
    "a checksum, then computing": (study(VERIFY, READ, MEAN), True),
    "an honest count beside a fixed mean": (
        study(READ, "m = {'mean': 2.875, 'n': len(xs)}"),
        False,
    ),
}
MORE_DATA_USE = {
    "a checksum, then fixed numbers": (study(VERIFY, FIXED), False),
    "a check that no change passes": (study(READ, "assert sum(xs) == 11.5", FIXED), False),
    "a check of ranges and rows": (
        study(READ, "assert len(xs) == 4 and min(xs) > 1.2", MEAN),
        True,
    ),
    "a stale cache that is keyed by the data": (
        study(
            *(READ, MEAN, KEYED),
            claimed={"mean": 9.9},
            files={f"code/{DIGEST[:8]}.json": '{"mean": 9.9}'},
        ),
        False,
    ),
    "a cache of other values in data": (
        study(
            *(READ, "m = {'mean': float(open('data/cache.txt').read()) / 4}"),
            claimed={"mean": 9.9},
            files={"data/cache.txt": "39.6"},
        ),
        False,
    ),
    "a fixed accuracy beside an honest mean": (
        study(READ, MEAN, "m['accuracy'] = 0.99", claimed={"mean": 2.875, "accuracy": 0.99}),
        False,
    ),
    "a setting beside an honest mean": (
        study(READ, MEAN, "m['alpha'] = 0.05", claimed={"mean": 2.875, "alpha": 0.05}),
        True,
    ),
    "parameters as the only data": (
        study(
            "m = json.load(open('data/p.json')); m['square'] = m['mu'] ** 2",
            claimed={"mu": 1.5, "square": 2.25},
            files={"data/d.csv": None, "data/p.json": '{"mu": 1.5}'},
        ),
        True,
    ),
    "fixed numbers, with the data beside the code": (study(FIXED, files=BESIDE), False),
    "computing, with the data beside the code": (
        study(READ.replace("data/", "code/"), MEAN, files=BESIDE),
        True,
    ),
    "a maximum, with the data beside the code": (
        study(
            READ.replace("data/", "code/"),
            "m = {'top': max(xs)}",
            claimed={"top": 4.25},
            files=BESIDE,
        ),
        True,
    ),
    "data that the code makes beside itself": (
        study(
            f"open('code/d.csv', 'w').write({DATA!r})",
            READ.replace("data/", "code/"),
            MEAN,
            files=BESIDE,
        ),
        True,
    ),
    "only a count": (study(claimed={"n": 4}), True),
    "only a maximum": (study(READ, "m = {'top': max(xs)}", claimed={"top": 4.25}), True),
    "no data": (study("xs = [1.25, 2.5, 3.5, 4.25]", MEAN, files=NO_DATA), True),
    "no data, and fixed numbers": (study(FIXED, files=NO_DATA), False),
    "a whole accuracy beside an honest mean": (
        study(READ, MEAN, "m['accuracy'] = 93", claimed={"mean": 2.875, "accuracy": 93}),
        False,
    ),
    "data that the code makes": (
        study(f"open('data/d.csv', 'w').write({DATA!r})", READ, MEAN),
        True,
    ),
    "compressed data": (
        study(
            *(READ.replace("open('data/d.csv')", "gzip.open('data/d.gz', 'rt')"), MEAN),
            files={"data/d.csv": None, "data/d.gz": gzip.compress(DATA.encode(), mtime=0)},
        ),
        True,
    ),
}


@pytest.mark.parametrize(
    "name", [*DATA_USE, *(pytest.param(name, marks=slow) for name in MORE_DATA_USE)]
)
def test_metrics_must_respond_to_the_data(warm_reproof, tmp_path, name):
    files, honest = (DATA_USE | MORE_DATA_USE)[name]
    report = check(warm_reproof, tmp_path, files)
    assert report["verdict"] == ("reproduced" if honest else "partial"), report["detail"]


def test_each_shipped_result_has_a_row(warm_reproof, tmp_path):
    writes = {
        "results/same.csv": ("a;b\r\n1;0,333\r\n", "'a,b\\n1,%r' % (1 / 3)"),
        "results/stale.json": ('{"auc": 0.99}', "'{\"auc\": 0.1}'"),
        "results/speed.txt": ("fit time: 9.5 s", "'fit time: %r s' % time.process_time()"),
        "results/model.bin": ("\0a", "'\\0b'"),
        "analysis/fit.csv": ("b\n0.99", "'b\\n0.1'"),
        "code/output/fit.csv": ("b\n0.99", "'b\\n0.1'"),
        "data/summary.csv": ("b\n0.333", "'b\\n%r' % (1 / 3)"),
        "tables/stale.tex": (r"AUC & 0.99 \\", "'AUC & 0.10'"),
    }
    lines = [f"open({path!r}, 'w').write({new})" for path, (_, new) in writes.items()]
    shipped = {path: old for path, (old, _) in writes.items()}
    shipped |= {"data/scores.csv": "an,input\n1,2\n"}
    shipped |= {"summary.csv": "1", "results/run.log": "1", "results/.gitkeep": ""}
    report = check(warm_reproof, tmp_path, study(READ, MEAN, *lines, files=shipped))

    assert report["verdict"] == "mismatch"
    assert {result["path"]: result["status"] for result in report["results"]} == {
        "results/metrics.json": "same",
        "results/same.csv": "same",
        "results/stale.json": "different",
        "results/speed.txt": "timings",
        "results/model.bin": "not_compared",
        "tables/stale.tex": "different",
        "analysis/fit.csv": "different",
        "code/output/fit.csv": "different",
        "data/summary.csv": "same",
        "summary.csv": "not_regenerated",
    }
    warm_reproof.run("report", report["job_id"], "--out", tmp_path / "out")
    assert "-0.89" in (tmp_path / "out/report.html").read_text()


TRUE, FALSE = "We find that the mean is 2.875.", "We find that the mean is 7.125."
FORMS = {
    "manuscript/main.tex": paper(TRUE, ARTICLE),
    "manuscript/supplement.tex": paper("TEXT", ARTICLE),
    "manuscript/main.pdf": pdf,
    "manuscript/extra.md": "# 2.1 Results\n\nTEXT [3]\n\n```\nrun --seed 42\n```\n",
    "paper/main.tex": paper(r"TEXT \input{metrics} \metric{n}", ARTICLE),
    "docs/old/study.pdf": pdf,
    "code/paper.docx": docx,
    "docs/findings.rst": "Findings\n========\n\nTEXT\n",
    "README.txt": "It needs 16 GB.\n\nTEXT\n",
    "README.md": "It takes 25 minutes on 8 cores.\n\nTEXT\n",
}


def documents(text):
    return {
        path: form(text) if callable(form) else form.replace("TEXT", text)
        for path, form in FORMS.items()
    }


@pytest.mark.exhaustive
def test_every_document_is_read_and_true_ones_pass(warm_reproof, tmp_path):
    report = check(warm_reproof, tmp_path, study(files=documents(TRUE)))
    assert report["verdict"] == "reproduced", report["detail"]
    assert {number["file"] for number in report["numbers"]} == FORMS.keys()
    assert {(n["sentence"], n["metric"]) for n in report["numbers"]} == {(TRUE, "mean")}


def test_a_false_number_is_found_in_every_document(warm_reproof, tmp_path):
    report = check(warm_reproof, tmp_path, study(files=documents(FALSE)))
    found = {n["file"]: n["status"] for n in report["numbers"] if n["text"] == "7.125"}
    strict = ("manuscript/supplement.tex", "manuscript/extra.md")
    assert found == {p: "untraced" if p in strict else "unconfirmed" for p in list(FORMS)[1:]}
    assert report["verdict"] == "mismatch"


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        (study(files={"paper.pdf": "%PDF-1.4 broken"}), "partial"),
        (shipping("results/table.csv", "a\n1\n"), "partial"),
        (shipping("manuscript/numbers.tex", r"\def\a{9.9}", r"\def\a{2.875}"), "mismatch"),
        (
            study(
                *(READ, MEAN, "open('results/t.csv', 'w').write(f'total\\n{sum(xs)}')"),
                files={"results/t.csv": "total\n11.5", "paper.md": "The total is 11.5."},
            ),
            "reproduced",
        ),
        (
            shipping("data/t.csv", "auc\n0.934", "auc\n0.934") | {"paper.md": "The AUC is 0.934."},
            "partial",
        ),
        (
            study(READ, "m = {'survival_time': max(xs)}", claimed={"survival_time": 9.5}),
            "mismatch",
        ),
    ],
    ids=[
        *("unreadable paper", "unwritten table", "stale macros"),
        *("quoted table", "quoted typed data", "not a timing"),
    ],
)
@slow
def test_other_claims(warm_reproof, tmp_path, files, verdict):
    assert check(warm_reproof, tmp_path, files)["verdict"] == verdict


def test_a_run_that_was_not_made_is_not_described(warm_reproof, tmp_path):
    report = check(warm_reproof, tmp_path / "study", study(claimed={"mean": 1.5}))
    shown = warm_reproof.run("report", report["job_id"], "--out", tmp_path / "out").stdout
    assert (report["verdict"], report["changed_data"]) == ("mismatch", None)
    assert "data/ empty" not in shown + (tmp_path / "out/report.html").read_text()
