"""One probe's runs, each in a fresh sandbox, and what they come to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reproof.prober.events import FindingJudged
from reproof.prober.findings import Finding
from reproof.prober.request import ProbeRequest
from reproof.prober.runners import Runner
from reproof.prober.runs import Run
from reproof.prober.sides import Side, Sides
from reproof.prober.trees import PROJECT
from reproof.prober.verdict import RULE_VERSION, RUNS, Judgement, Verdict, confirm, defect, judge
from reproof.shared.archives import store_archive
from reproof.shared.blobs import Blob
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.sandboxes import Session
from reproof.shared.jobs.task import Task
from reproof.shared.sandbox.interface import Command
from reproof.shared.text import printable, tail

_REMOVALS = "/tmp/reproof-removals"


@dataclass
class Trial:
    task: Task[ProbeRequest]
    runner: Runner
    sides: Sides
    finding: Finding
    _runs: list[tuple[str, Run]] = field(default_factory=list)

    def hold(self) -> FindingJudged:
        base, head = self.sides.base, self.sides.head
        path = self.runner.place(self.finding.probe, {*base.tree, *head.tree})
        changed = base.tree.differences(head.tree) - {path}

        # The sides take turns and share each seed, so that neither time nor hash order favours one.
        for seed in range(1, RUNS + 1):
            pair = [self._run(side, path, seed) for side in (base, head)]
            if any(map(defect, pair)):
                break
        judgement = judge(self._of("base"), self._of("head"), changed=bool(changed))

        support = sorted(filter(self.runner.is_support, changed))
        if judgement.verdict is Verdict.REPRODUCED and support:
            judgement = confirm(judgement, self._run(head, path, 1, support), support)
        return self._event(judgement)

    def _run(self, side: Side, path: str, seed: int, restore: Sequence[str] = ()) -> Run:
        task, role = self.task, "control" if restore else side.name
        with task.sandboxes.open(side.environment, f"{self.finding.id}.{role}") as session:
            if restore:
                self._restore(session, restore)
            session.write({path: task.blobs.get(self.finding.probe.content)}, PROJECT)
            run = self.runner.run(session, side, path, task.request, seed)
        self._runs.append((role, run))
        return run

    def _restore(self, session: Session, names: Sequence[str]) -> None:
        """Make these files what they are on the base, which may be absent."""
        listing = "".join(f"{name}\0" for name in names).encode(errors="surrogateescape")
        session.write({_REMOVALS.removeprefix("/tmp/"): listing}, "/tmp")
        script = f'while IFS= read -rd "" name; do rm -rf -- "$name" || exit; done < {_REMOVALS}'
        removed = session.run(Command(script, 300, PROJECT))
        if not removed.succeeded:
            raise ReproofError(f"cannot restore the base's test files: {tail(removed.text, 3)}")
        session.unpack(store_archive(self.sides.base.tree.members(names), self.task.blobs), PROJECT)

    def _of(self, role: str) -> list[Run]:
        return [run for name, run in self._runs if name == role]

    def _event(self, judgement: Judgement) -> FindingJudged:
        blobs = self.task.blobs

        def output(role: str) -> Blob:
            """Of the run that has most to tell."""
            runs = self._of(role)
            run = max(runs, key=lambda run: (bool(defect(run)), not run.outcome.succeeded))
            return blobs.put(run.outcome.output)

        return FindingJudged(
            finding=self.finding.id,
            rule_version=RULE_VERSION,
            verdict=judgement.verdict,
            detail=printable(judgement.detail)[:2000],
            tests=tuple(map(printable, judgement.tests)),
            base_output=output("base"),
            head_output=output("head"),
            reports=tuple(
                blobs.put(run.report.model_dump_json().encode()) if run.report else None
                for _, run in self._runs
            ),
        )
