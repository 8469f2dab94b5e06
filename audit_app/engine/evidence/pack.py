"""An evidence pack as a zip file, in format 1. docs/audit-format.md is its specification."""

import io
import json
import zipfile
from collections.abc import Callable
from hashlib import sha256
from importlib import resources
from typing import Any

from audit_app.engine.evidence import verify
from audit_app.engine.evidence.contents import Contents, rows_about
from audit_app.engine.evidence.report import render
from audit_app.engine.gaps import Gap, gaps_among
from audit_app.engine.jsontext import to_json
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError, Row, name_id, time_text
from audit_app.engine.steps import Step, StepType, utc_now
from audit_app.engine.verifier import Epoch, latest_epoch


def build(log: AuditLog, contents: Contents) -> bytes:
    """Build the zip file. The pack is first checked with the `verify.py` that it encloses."""
    key, checkpoint = log.signer.signing_key(), contents.checkpoint
    epoch = latest_epoch(log.store)
    supporting = _supporting_rows(log, contents, epoch)
    everything = sorted([*contents.rows, *supporting.values()], key=lambda row: row.seq)
    proofs = log.prove((row.seq for row in everything), checkpoint)
    lines = (_line(row, proofs[row.seq], supporting=row.seq in supporting) for row in everything)
    releases = {
        name: {"manifest": release.manifest, "files": release.files, "publications": release.publications}
        for name, release in contents.releases.items()
    }
    files = {
        "report.html": render(contents, str(key.public), epoch, _gaps(log, contents, epoch)).encode(),
        "rows.jsonl": "".join(lines).encode(),
        "checkpoint.note": checkpoint.note.encode(),
        "releases.json": _indented(releases),
        "records.json": _indented(contents.records),
        "verify.py": resources.files(__package__).joinpath("verify.py").read_bytes(),
    }
    ids = {id for row in contents.rows for id in (row.header.conversation, row.header.customer)}
    names = log.store.read_names("id", (ids | {row.header.actor for row in everything}) - {""})
    files["pack.json"] = _indented(
        {
            "format": 1,
            "customer_ref": contents.customer_ref,
            "session_ids": contents.session_ids,
            "made_at": time_text(contents.at),
            "made_by": contents.actor,
            "public_key": str(key.public),
            "epoch": checkpoint.epoch,
            "names": [
                {"id": id, "salt": salt, "name": name}
                for id, salt, name in sorted(names)
                if name_id(salt, name) == id
            ],
            "files": {name: sha256(content).hexdigest() for name, content in files.items()},
        }
    )
    # This signed text cannot be mistaken for a checkpoint, whose first line never contains a space.
    statement = f"zolva evidence pack\nsha256:{sha256(files['pack.json']).hexdigest()}\n"
    files["pack.note"] = key.note(statement).encode()
    try:
        verify.verify(files, str(key.public))
    except verify.Invalid as error:
        raise AuditError(f"The pack would not verify: {error}. Verify the log.") from error
    return _zipped(files, contents)


def export_from(
    log: AuditLog,
    customer_ref: str | None,
    session_id: str | None,
    *,
    actor: str,
    write: Callable[[bytes], object],
) -> Contents:
    """Export a pack from an embedded log. That log knows releases only by hash, so none is enclosed."""
    sessions = log.sessions_of(customer_ref) if customer_ref else [str(session_id)]
    checkpoint = log.checkpoint()
    rows = rows_about(log, customer_ref, sessions, checkpoint)
    contents = Contents(customer_ref, sessions, actor, utc_now(), checkpoint, rows)
    archive = build(log, contents)
    log.append(
        [Step(StepType.EVIDENCE_EXPORTED, session_id or "", "", customer_ref=customer_ref, actor=actor)]
    )
    write(archive)
    return contents


def _gaps(log: AuditLog, contents: Contents, epoch: Epoch) -> dict[str, list[Gap]]:
    """For each conversation, the gaps among its rows and those directly before and after them."""
    numbers: dict[str, list[int]] = {}
    for row in contents.rows:
        numbers.setdefault(row.step.session_id, []).append(row.seq)
    return {
        session: gaps_among(
            log.store, epoch, seqs, seqs[0] - 1, seqs[-1] + 1, log.id_of("conversation", session)
        )
        for session, seqs in numbers.items()
        if session and epoch.number > 1
    }


def _supporting_rows(log: AuditLog, contents: Contents, epoch: Epoch) -> dict[int, Row]:
    """The other rows that a reader needs: those that record the epoch, erasures and releases, by number."""
    wanted = {epoch.seq, *(row.erased_by for row in contents.rows if row.erased_by)}
    release_rows = (seq for release in contents.releases.values() for seq in release.rows)
    wanted.update(seq for seq in release_rows if seq not in epoch.damaged)
    wanted -= {0, *(row.seq for row in contents.rows)}
    found = (log.row(seq) for seq in wanted if seq <= contents.checkpoint.size)
    return {row.seq: row for row in found if row}


def _line(row: Row, proof: list[bytes], *, supporting: bool) -> str:
    """One line of `rows.jsonl`.

    A supporting row's payload is left out: what staff wrote in it may name other customers.
    """
    line = {
        "role": "supporting" if supporting else "subject",
        "header": row.header_text,
        "payload": None if supporting else row.payload_text,
        "erased_by": row.erased_by,
        "proof": [digest.hex() for digest in proof],
    }
    return f"{to_json(line)}\n"


def _indented(data: Any) -> bytes:
    return f"{json.dumps(json.loads(to_json(data)), indent=2)}\n".encode()


def _zipped(files: dict[str, bytes], contents: Contents) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, contents.at.timetuple()[:6])
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
