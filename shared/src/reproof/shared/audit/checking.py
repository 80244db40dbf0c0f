"""Checks a bundle with nothing but itself: no database, and no network."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from pydantic import ValidationError

from reproof.shared.audit.bundle import ENVELOPE, EVENTS, KEY, REPORT, Bundle
from reproof.shared.audit.signing import PublicKey, SignatureError
from reproof.shared.audit.statement import FORMAT, PAYLOAD_TYPE, Statement, provenance, subjects
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.lane import Lane
from reproof.shared.jobs.projection import project_report
from reproof.shared.jobs.reports import Report
from reproof.shared.log.record import Record
from reproof.shared.text import parse_json
from reproof.shared.values import explain


@dataclass(frozen=True)
class Checked:
    record: Record
    report: Report
    statement: Statement
    signer: PublicKey


def check_bundle(bundle: Bundle, lanes: Sequence[Lane], pinned: PublicKey | None) -> Checked:
    """Each step rests on those before it, so the first that fails raises `ReproofError`."""
    signer = PublicKey.parse(bundle.files[KEY], f"the bundle's {KEY}")
    if pinned and pinned.id != signer.id:
        raise SignatureError(f"it is signed by {signer.id}, and not by {pinned.id}")
    statement = _statement(signer.open(bundle.files[ENVELOPE], PAYLOAD_TYPE))
    for subject in subjects({name: bundle.files[name] for name in (EVENTS, REPORT)}):
        if subject not in statement.subject:
            raise ReproofError(f"{subject.name} is not the one that was signed")

    record = Record(bundle.files[EVENTS])
    job = statement.predicate.job
    if record.stream_hash != job.stream_hash:
        raise ReproofError("the events do not give the hash that was signed")
    wanted = record.blobs.difference(job.erased)
    if lacking := [
        blob for blob in wanted if blob not in bundle.listed or blob not in bundle.blobs
    ]:
        raise ReproofError(f"blob {min(lacking)} is missing, or does not match its hash")
    if extra := bundle.listed - wanted:
        raise ReproofError(f"blob {min(extra)} belongs to none of the events")

    report = project_report(record.job_id, record.read, lanes, bundle.blobs)
    if provenance(record) != job:
        raise ReproofError("the statement's inputs, images or installs are not the events'")
    theirs = parse_json(bundle.files[REPORT], f"the bundle's {REPORT}")
    if not isinstance(theirs, dict) or theirs.get("job_id") != record.job_id:
        raise ReproofError(f"{REPORT} is not this job's report")
    if places := [*islice(differences(theirs, json.loads(report.model_dump_json())), 5)]:
        raise ReproofError(f"the events give another report, at {', '.join(places)}")
    return Checked(record, report, statement, signer)


def differences(theirs: object, ours: object, place: str = "") -> Iterator[str]:
    """Only in the keys that `theirs` has, since a later release may add others."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key, value in theirs.items():
            inner = f"{place}.{key}" if place else key
            yield from differences(value, ours[key], inner) if key in ours else [inner]
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for index, pair in enumerate(zip(theirs, ours, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif theirs != ours or isinstance(theirs, bool) != isinstance(ours, bool):
        yield place


def _statement(payload: bytes) -> Statement:
    try:
        statement = Statement.model_validate_json(payload, extra="ignore")
    except ValidationError as error:
        raise ReproofError(f"its statement cannot be read ({explain(error)})") from None
    if statement.predicate.format > FORMAT:
        raise ReproofError(f"it has format {statement.predicate.format}, from a newer Reproof")
    return statement
