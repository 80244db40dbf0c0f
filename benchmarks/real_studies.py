"""How often `reproof reproduce`, with no flags and no model, is right about a public study.

    python -m benchmarks.real_studies [--half tuning|held_out] [--only TEXT]
        [--clones DIR] [--out DIR]

Each study in `real_studies.toml` is run at its commit. One that has a matching result is run again
with one number of that result changed, and that run, which installs nothing, is also timed. Reports
are kept in the output folder, and a run that has one there is not made again. The benchmark exits 1
unless the held-out half meets every target.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.environment import isolate
from reproof.cli.lanes import LANES
from reproof.shared.jobs.bootstrap import open_job_service
from reproof.shared.jobs.definition.request import load_env
from reproof.shared.settings import Settings

HALVES = ("tuning", "held_out")
MIN_STUDIES, MIN_RIGHT_SHARE, MAX_WARM_RATIO = 10, 0.8, 1.2
TEXT_RESULTS = (".csv", ".tsv", ".json", ".txt", ".tex", ".dat", ".data", ".md", ".ipynb")
# Not a part of a word, a date, a time or a version.
NUMBER = re.compile(r"(?<![\w.:/-])(\d+)(\.\d+)?(?![\w.:/-])")


@dataclass(frozen=True)
class PublicStudy:
    repository: str
    commit: str
    half: str
    language: str
    verdict: str
    why: str
    cause: str = ""

    @property
    def name(self) -> str:
        return self.repository.replace("/", "+")


@dataclass(frozen=True)
class StudyRun:
    report: dict[str, Any]
    seconds: float
    step_seconds: float
    """The time in the study's own commands, over all the runs that were made."""


@dataclass(frozen=True)
class StudyResult:
    study: PublicStudy
    run: StudyRun
    changed_path: str | None
    changed: StudyRun | None

    @property
    def causes(self) -> list[str]:
        return sorted({cause["kind"] for cause in self.run.report.get("causes", ())})

    @property
    def is_right(self) -> bool:
        has_cause = self.study.cause in self.causes if self.study.cause else not self.causes
        return self.run.report.get("verdict") == self.study.verdict and has_cause

    @property
    def is_caught(self) -> bool:
        report = self.changed.report if self.changed else {}
        statuses = {row["path"]: row["status"] for row in report.get("results", ())}
        return report.get("verdict") == "mismatch" and statuses[self.changed_path] == "different"


def measure(study: PublicStudy, clones: Path | None, out: Path) -> StudyResult:
    folder = check_out(study, clones, out / "checkouts" / study.name)
    run = reproduce(folder, out / f"{study.name}.json")
    same = (row["path"] for row in run.report.get("results", ()) if row["status"] == "same")
    path = next((p for p in same if with_one_number_changed(folder / p)), None)
    changed = None
    if path:
        copy = out / "changed" / study.name
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(folder, copy, symlinks=True)
        (copy / path).write_bytes(with_one_number_changed(folder / path) or b"")
        changed = reproduce(copy, out / f"{study.name}.changed.json")
    result = StudyResult(study, run, path, changed)
    found = f"{run.report.get('verdict')} {','.join(result.causes)}"
    caught = ("caught" if result.is_caught else "MISSED") if changed else ""
    print(
        f"{study.name:64}{found:32}{'right' if result.is_right else 'WRONG':7}{caught}", flush=True
    )
    return result


def check_out(study: PublicStudy, clones: Path | None, folder: Path) -> Path:
    """Clone the repository, from `clones/OWNER+NAME` if that folder is given."""
    if not folder.exists():
        source = clones / study.name if clones else f"https://github.com/{study.repository}"
        subprocess.run(["git", "clone", "-q", "-n", source, folder], check=True)
        subprocess.run(["git", "-C", folder, "checkout", "-q", study.commit], check=True)
    return folder


def with_one_number_changed(path: Path) -> bytes | None:
    """Return the result with 1 added to its last number, or None if it has none as text."""

    def changed(text: str) -> str | None:
        last = [None, *NUMBER.finditer(text)][-1]
        return last and f"{text[: last.start()]}{int(last[1]) + 1}{text[last.end(1) :]}"

    if path.suffix not in TEXT_RESULTS:
        return None
    if path.suffix != ".ipynb":
        text = changed(path.read_bytes().decode("latin-1"))
        return text.encode("latin-1") if text else None
    notebook = json.loads(path.read_bytes())
    for output in (o for cell in notebook.get("cells", ()) for o in cell.get("outputs", ())):
        holder, key = (output["data"], "text/plain") if "data" in output else (output, "text")
        is_plain = output.get("name") == "stdout" or list(holder) == ["text/plain"]
        shown = "".join(holder[key]) if is_plain else ""
        # `<Figure size 640x480 with 0 Axes>` names an object, and is no result.
        if not shown.startswith("<") and (text := changed(shown)):
            holder[key] = text
            return json.dumps(notebook).encode()
    return None


def reproduce(folder: Path, saved: Path) -> StudyRun:
    if not saved.exists():
        began = time.perf_counter()
        command = [sys.executable, "-m", "reproof.cli", "reproduce", folder, "--json"]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - began
        report = json.loads(finished.stdout) if finished.stdout else {"error": finished.stderr}
        steps = step_seconds(report["job_id"]) if "job_id" in report else 0
        saved.write_text(json.dumps({"report": report, "seconds": seconds, "step_seconds": steps}))
    return StudyRun(**json.loads(saved.read_text()))


def step_seconds(job_id: str) -> float:
    service = open_job_service(Settings(), LANES)
    events = service.events(job_id, limit=1_000_000).events
    return sum(
        event["data"]["seconds"]
        for event in events
        if event["type"] == "CommandRan"
        and "before_each_step" in load_env(event["data"]["env"], service.blobs).get("BASH_ENV", "")
    )


def summarise(half: str, results: Sequence[StudyResult]) -> bool:
    """Print one half's figures, and return whether they meet the targets."""
    right = sum(result.is_right for result in results)
    wrongly = [r for r in results if r.run.report.get("verdict") == "reproduced" and not r.is_right]
    changed = [result for result in results if result.changed]
    caught = sum(result.is_caught for result in changed)
    warm = [result.changed for result in results if result.changed]
    ratios = [run.seconds / run.step_seconds for run in warm]
    print(f"\n{half}\n  Right verdict and cause  {right} of {len(results)}")
    print(f"  Wrongly reproduced       {len(wrongly)}")
    print(f"  Changed number caught    {caught} of {len(changed)}")
    for result, run in zip(changed, warm, strict=True):
        times = f"{run.seconds:.1f} s for {run.step_seconds:.1f} s of steps"
        ratio = run.seconds / run.step_seconds
        print(f"  Warm run                 {ratio:.2f}  {times}, {result.study.name}")
    return (
        len(results) >= MIN_STUDIES
        and right >= MIN_RIGHT_SHARE * len(results)
        and not wrongly
        and caught == len(changed) > 0
        and statistics.median(ratios) <= MAX_WARM_RATIO
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--only", default="", help="a pattern of the repositories to run")
    parser.add_argument(
        "--clones", type=Path, help="a folder with a clone named OWNER+NAME of each"
    )
    parser.add_argument("--out", type=Path, default=Path(".cache/real-studies"))
    options = parser.parse_args()
    out = options.out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    isolate(REPROOF_HOME=str(out / "home"))
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["study"]
    studies = [PublicStudy(**e) for e in listed if re.search(options.only, e["repository"])]
    met = {}
    for half in [options.half] if options.half else HALVES:
        results = [measure(study, options.clones, out) for study in studies if study.half == half]
        met[half] = summarise(half, results)
    sys.exit(0 if met.get("held_out", True) else 1)


if __name__ == "__main__":
    main()
