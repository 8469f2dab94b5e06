"""`zolva audit`: evidence, erasure, legal holds, retention and encryption."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from zolva.cli import CommandError, JsonOption, cli_actor, group, print_json, print_table, say, warn
from zolva.cli.commands.audit import Database, open_log

Customer = Annotated[str | None, typer.Option(metavar="REF", help="A customer, with every conversation.")]
Conversation = Annotated[str | None, typer.Option(metavar="SESSION_ID", help="One conversation.")]

_OUT_OF_REACH_WHEN_EMBEDDED = [
    "The session store, the failure queue and the contact ledger, which are separate from this file.",
    "Backups, exports, and whatever the model provider and the bank's own code were sent.",
]


def register(app: typer.Typer) -> None:
    audit = group(app, "audit")
    for command in (evidence, erase, hold, holds, release_hold, retention, compact, encrypt):
        audit.command()(command)


def _require_one_subject(customer: str | None, conversation: str | None) -> None:
    if bool(customer) == bool(conversation):
        raise typer.BadParameter("Give either --customer or --conversation.")


def evidence(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The zip file to write.")],
    database: Database = None,
    customer: Customer = None,
    conversation: Conversation = None,
    as_json: JsonOption = False,
) -> None:
    """Write an evidence pack: a report, the rows with their proofs, and a script that verifies them."""
    _require_one_subject(customer, conversation)
    if out.exists():
        raise CommandError(f"{out} exists already. Give the name of a new zip file.")

    def write(archive: bytes) -> None:
        out.parent.mkdir(parents=True, exist_ok=True)
        with open(out, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(archive)

    with open_log(database) as log:
        if database is None:
            from audit_app.evidence.services import export

            pack = export(customer_ref=customer, session_id=conversation, actor=cli_actor(), write=write)
        else:
            from audit_app.engine.evidence.pack import export_from

            pack = export_from(log, customer, conversation, actor=cli_actor(), write=write)
        public_key = log.public_key
    if as_json:
        counts = {"rows": len(pack.rows), "conversations": len(pack.session_ids)}
        print_json({"file": str(out), **counts, "releases": list(pack.releases), "public_key": public_key})
    else:
        say(f"Wrote {out}: {len(pack.rows):,} row(s) of {len(pack.session_ids):,} conversation(s).")
        say(f"Check it with the script inside: python3 verify.py {out.name} {public_key}")


def erase(
    database: Database = None,
    customer: Customer = None,
    conversation: Conversation = None,
    reason: Annotated[str, typer.Option(help="Kept for good, so it must name nobody.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what else it would affect.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase a customer or a conversation everywhere. This cannot be undone."""
    _require_one_subject(customer, conversation)
    with open_log(database) as log:
        warnings = [] if database else _warnings(customer, conversation)
        for warning in warnings:
            warn(warning, style="yellow")
        if dry_run:
            if as_json:
                print_json({"dry_run": True, "warnings": warnings})
            else:
                say("Nothing was erased, since this is a dry run.")
            return
        if database is None:
            from audit_app.privacy import erasure

            receipt = erasure.erase(
                customer_ref=customer, session_id=conversation, actor=cli_actor(), reason=reason
            )
            report = receipt.as_json()
            counts = erasure.labelled(receipt.erased)
        else:
            sessions = [conversation] if conversation else []
            done = log.erase(customer, session_ids=sessions, actor=cli_actor(), reason=reason)
            counts = [("Contents of audit rows", done.rows)]
            report = {
                "found": bool(done.recorded_in),
                "erased": {"audit_rows": done.rows},
                "audit_row": max(done.recorded_in, default=None),
                "files_compacted": True,
                "files_detail": "",
                "out_of_reach": _OUT_OF_REACH_WHEN_EMBEDDED,
                "warnings": [],
            }
    if as_json:
        print_json(report)
    elif report["found"]:
        print_table(["Erased", "Count"], counts)
        say(f"\nAudit row {report['audit_row']} records this. Copies may remain in:")
        say("\n".join(f"- {place}" for place in report["out_of_reach"]))
    else:
        say("Nothing is held under that name, so nothing was erased.")
    if report["files_detail"]:
        warn(report["files_detail"], style="yellow")


def _warnings(customer: str | None, conversation: str | None) -> list[str]:
    from audit_app.privacy import erasure
    from audit_app.subjects import subject_named

    return erasure.warnings(subject_named(customer, conversation, actor=cli_actor()))


def hold(
    reason: Annotated[str, typer.Option(help="Why it must be kept.")],
    customer: Customer = None,
    conversation: Conversation = None,
) -> None:
    """Place a legal hold, which blocks erasure and retention."""
    _require_one_subject(customer, conversation)
    with open_log(None):
        from audit_app.privacy.holds import place
        from audit_app.subjects import is_logged, subject_named

        known = is_logged(subject_named(customer, conversation, actor=cli_actor()))
        placed = place(customer_ref=customer, session_id=conversation, reason=reason, actor=cli_actor())
    say(f"Legal hold {placed.pk} is in force.")
    if not known:
        warn("Nothing is held under that name yet. Check its spelling.")


def holds(as_json: JsonOption = False) -> None:
    """List the legal holds in force."""
    with open_log(None):
        from audit_app.models import LegalHold

        columns = ("id", "customer_ref", "session_id", "placed_by", "placed_at", "reason")
        found = list(LegalHold.objects.order_by("pk").values(*columns))
    if as_json:
        print_json(found)
    elif found:
        dated = [each | {"placed_at": each["placed_at"].date()} for each in found]
        rows = [list(each.values()) for each in dated]
        print_table(["Number", "Customer", "Conversation", "By", "Since", "Reason"], rows)
    else:
        say("No legal hold is in force.")


def release_hold(number: Annotated[int, typer.Argument(help="As `zolva audit holds` lists it.")]) -> None:
    """Release a legal hold."""
    with open_log(None):
        from audit_app.privacy.holds import release

        release(hold_id=number, actor=cli_actor())
    say(f"Legal hold {number} is released.")


def retention(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase the conversations whose retention period has passed. The server does this daily."""
    with open_log(None):
        from audit_app.privacy import compaction
        from audit_app.privacy.retention import apply

        sweep = apply(actor=cli_actor(), dry_run=dry_run)
        compaction_warning = "" if dry_run else compaction.compact_if_small()
    if as_json:
        print_json({**asdict(sweep), "dry_run": dry_run})
    elif sweep.days is None:
        say("The live release sets no retention.conversations_days, so nothing is erased.")
    else:
        say(
            f"{'Would erase' if dry_run else 'Erased'} {sweep.erased:,} conversation(s) quiet for over "
            f"{sweep.days} days. Kept: {sweep.held:,} under a legal hold, {sweep.in_use:,} still in use."
        )
    if compaction_warning:
        warn(compaction_warning, style="yellow")


def compact() -> None:
    """Rewrite the database's files so that they hold no trace of what was erased. Writers wait meanwhile."""
    with open_log(None):
        from audit_app.privacy import compaction

        compaction.compact()
    say("The database's files are compacted.")


def encrypt() -> None:
    """Encrypt what is already stored with the first key in ZOLVA_DATA_KEY."""
    with open_log(None):
        from audit_app.privacy import compaction
        from audit_app.privacy.encryption import encrypt_all

        done = encrypt_all(actor=cli_actor())
        compaction_warning = compaction.compact_if_small()
    say(f"Encrypted {done.values:,} value(s).")
    if compaction_warning:
        warn(compaction_warning, style="yellow")
    if done.damaged:
        raise CommandError(f"{done.damaged:,} value(s) were changed after being encrypted, and were left.")
