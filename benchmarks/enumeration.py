"""How `reproof replay --enumerate-only` grows from 500 trajectories to 5,000.

    python -m benchmarks.enumeration [--runs N] [--from FOLDER]

It exits 1 unless 5,000 take at most 11 times as long as 500, in less than 300 MB.
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from benchmarks.environment import isolate
from benchmarks.measuring import reproof

SMALL, LARGE = 500, 5000
MAX_RATIO, MAX_MEGABYTES = 11, 300
STEPS, FAILING = 39, (9, 21, 33)
"""About the mean of 500 real mini-swe-agent runs, which have 19,479 steps, 1,438 non-zero."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    cases: int


def scripted_run(number: int) -> str:
    """A mini-swe-agent 1 file of about 100 KB, unlike any other in its corpus."""
    messages = [{"role": "user", "content": f"Mend module {number}."}]
    for step in range(1, STEPS + 1):
        code, command = 0, f"sed -n '{step},{step + 45}p' module_{number}.py"
        output = "".join(
            f"    total_{line} = add(total_{step}, {number})  # row\n" for line in range(46)
        )
        if step in FAILING:
            code, command = 1, f"python check_{step}.py"
            frame = f'  File "/testbed/check_{step}.py", line {number}, in <module>'
            output += f"Traceback (most recent call last):\n{frame}\nKeyError: 'key_{number}'\n"
        observation = f"<returncode>{code}</returncode>\n<output>\n{output}</output>"
        messages += [
            {"role": "assistant", "content": f"{'Look further. ' * 25}\n```bash\n{command}\n```"},
            {"role": "user", "content": observation},
        ]
    environment = {"image": f"benchmark/task-{number}", "cwd": "/testbed"}
    info = {"config": {"environment": environment}}
    return json.dumps({"trajectory_format": "mini-swe-agent-1", "info": info, "messages": messages})


def make_corpus(folder: Path, size: int, real: list[Path]) -> None:
    folder.mkdir()
    originals = cycle(real)
    for number in range(size):
        path = folder / f"run-{number:05}.traj.json"
        if real:
            path.symlink_to(next(originals).resolve())
        else:
            path.write_text(scripted_run(number))


def measure(corpus: Path, size: int) -> Measurement:
    """The whole command, from its start to its report, on an empty log."""
    with tempfile.TemporaryDirectory() as home:
        finished = reproof("replay", corpus, "--enumerate-only", "--json", REPROOF_HOME=home)
    report = json.loads(finished.output)
    accounted = {row["id"] for row in report["cases"] + report["excluded"]}
    if len(accounted) != size or "unreadable-raw-trajectory" in report["exclusions"]:
        sys.exit(f"not all {size} trajectories were read; excluded: {report['exclusions']}")
    return Measurement(finished.seconds, finished.megabytes, len(report["cases"]))


def main() -> int:
    isolate()
    parser = argparse.ArgumentParser(
        description="Time the enumeration of a small and a large corpus."
    )
    parser.add_argument("--runs", type=int, default=3, help="of each size; the median counts")
    parser.add_argument("--from", dest="folder", type=Path, help="repeat the *.json files in here")
    arguments = parser.parse_args()
    real = sorted(arguments.folder.glob("*.json")) if arguments.folder else []
    if arguments.runs < 1 or (arguments.folder and not real):
        parser.error("--runs must be at least 1, and --from a folder with trajectories")

    results: dict[int, list[Measurement]] = {SMALL: [], LARGE: []}
    with tempfile.TemporaryDirectory() as scratch:
        for size in results:
            make_corpus(Path(scratch, str(size)), size, real)
        # The sizes take turns, so that a busy spell slows both.
        for _ in range(arguments.runs):
            for size, runs in results.items():
                runs.append(measure(Path(scratch, str(size)), size))

    medians = {size: statistics.median(r.seconds for r in runs) for size, runs in results.items()}
    peaks = {size: max(run.megabytes for run in runs) for size, runs in results.items()}
    for size, runs in results.items():
        cost = f"{medians[size]:.1f} s, {peaks[size]:.0f} MB"
        print(f"{size:,} trajectories, {runs[0].cases:,} cases: {cost}")
    ratio = medians[LARGE] / medians[SMALL]
    print(f"Ratio of times: {ratio:.1f} (target: at most {MAX_RATIO})")
    print(f"Peak memory: {peaks[LARGE]:.0f} MB (target: under {MAX_MEGABYTES})")
    return 0 if ratio <= MAX_RATIO and peaks[LARGE] < MAX_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
