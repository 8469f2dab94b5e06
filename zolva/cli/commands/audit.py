"""`zolva audit`: verify, sign and acknowledge, on an embedded log's file or on the server's database."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zolva.cli import CommandError, JsonOption, cli_actor, group, print_json, say, setup_django, warn

if TYPE_CHECKING:
    from audit_app.engine.checkpoints import Checkpoint
    from audit_app.engine.findings import Verification
    from audit_app.engine.log import AuditLog

Database = Annotated[
    Path | None,
    typer.Argument(metavar="[AUDIT.DB]", help="An embedded log's file. Default: the server's log."),
]


def register(app: typer.Typer) -> None:
    audit = group(app, "audit", help="Verify the audit log, and prove or erase what it holds.")
    audit.command("verify")(verify)
    audit.command("checkpoint")(checkpoint)
    audit.command("key")(key)
    audit.command("acknowledge")(acknowledge)


@contextmanager
def open_log(database: Path | None) -> Iterator["AuditLog"]:
    """Open the given file's log, or the server's. Its errors are turned into `CommandError`."""
    from audit_app.engine.log import AuditLog
    from audit_app.engine.rows import AuditError
    from audit_app.engine.sqlite import SqliteAuditStore
    from zolva_base.encryption import DataKeyError

    try:
        if database is None:
            setup_django()
            from audit_app.chain import server_log

            yield server_log()
        else:
            with AuditLog(SqliteAuditStore(database, create=False)) as log:
                yield log
    except (AuditError, DataKeyError) as error:
        raise CommandError(str(error)) from error


def verify(
    database: Database = None,
    public_key: Annotated[
        str | None,
        typer.Option(metavar="KEY|FILE", help="Hold the checkpoints to this key, not to the log's own."),
    ] = None,
    checkpoints: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Hold the log to this copy of its checkpoints.")
    ] = None,
    chain_only: Annotated[
        bool, typer.Option("--chain-only", help="Use no checkpoints. A cut tail or a rewrite will not show.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check every row, and list all the damage."""
    from audit_app.engine.findings import Fault, FaultCode

    if chain_only and (public_key is not None or checkpoints):
        raise typer.BadParameter("--chain-only cannot be given with --public-key or --checkpoints.")
    if checkpoints and not checkpoints.is_dir():
        raise CommandError(f"There is no folder of checkpoints at {checkpoints}.")
    uses_own_checkpoints = public_key is None and not checkpoints and not chain_only
    with open_log(database) as log:
        if database is None and uses_own_checkpoints:
            result = _verify_server_log()
        else:
            result = _verify(log, public_key, checkpoints, chain_only)
    if result and not result.rows:
        fault = Fault(FaultCode.UNREADABLE, 1, "The log has no rows, so it proves nothing.")
        result = replace(result, fault=fault)
    if as_json:
        print_json(result.as_json())
    else:
        say(result.summary(), style="green" if result else "red")
        if result.fingerprint and uses_own_checkpoints:
            warn(f"To acknowledge this damage and no other, pass --fingerprint {result.fingerprint}")
        if result.fault and result.fault.code in (FaultCode.CHECKPOINTS_MISSING, FaultCode.KEY_MISSING):
            warn("If they are kept elsewhere, name them with --checkpoints and --public-key.")
    if not result:
        raise typer.Exit(1)


def _verify_server_log() -> "Verification":
    from audit_app.damage import save_printed_fingerprint
    from audit_app.verification import verify_log

    result = verify_log()
    if result.fingerprint:
        save_printed_fingerprint(result.fingerprint)
    return result


def _verify(log: "AuditLog", public_key: str | None, folder: Path | None, chain_only: bool) -> "Verification":
    from audit_app.engine.checkpoints import PublicKey
    from audit_app.engine.damage_scan import with_all_damage
    from audit_app.engine.sinks import FolderSink
    from audit_app.engine.verifier import Cursor, Verifier

    if chain_only:
        verifier = Verifier(log.store, None, None)
    else:
        if public_key is not None and os.path.isfile(public_key):
            public_key = Path(public_key).read_text(encoding="utf-8-sig", errors="replace")
        trusted_key = log.signer.public_key if public_key is None else PublicKey.parse(public_key)
        sink = FolderSink(folder) if folder else log.signer.sink
        verifier = Verifier(log.store, sink, trusted_key, signed=True)
    return with_all_damage(verifier, verifier.run(Cursor(), parallel=True))


def checkpoint(database: Database = None, as_json: JsonOption = False) -> None:
    """Verify the rows added since the last checkpoint, sign a new one and print it."""
    with open_log(database) as log:
        if database is None:
            from audit_app.verification import sign_checkpoint

            _print_checkpoint(sign_checkpoint(), as_json)
        else:
            _print_checkpoint(log.checkpoint(), as_json)


def acknowledge(
    reason: Annotated[str, typer.Option(help="What happened. It is kept in the log.")],
    database: Database = None,
    fingerprint: Annotated[
        str | None, typer.Option(help="Cover only the damage that `verify` listed with this fingerprint.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the damage, put it on record for good, and open a new epoch over the rows as they now stand."""
    with open_log(database) as log:
        if database is None:
            from audit_app.damage import last_shown_fingerprint
            from audit_app.verification import acknowledge_break

            shown_before = last_shown_fingerprint()
            result, open_epoch = _verify_server_log(), acknowledge_break
        else:
            shown_before = None
            result, open_epoch = log.verify(), log.acknowledge
        if result.fault and not result.fault.conclusive:
            raise CommandError(result.fault.message)
        if result.faults:
            warn("\n- ".join(["The damage found:", *(fault.message for fault in result.faults)]))
        needs_confirmation = fingerprint is None and result.fingerprint
        if needs_confirmation and sys.stdin.isatty() and not as_json:
            typer.confirm("Put this on record for good?", abort=True, err=True)
            fingerprint = result.fingerprint
        if fingerprint is None:
            fingerprint = shown_before or result.fingerprint
        _print_checkpoint(open_epoch(reason=reason, actor=cli_actor(), fingerprint=fingerprint), as_json)


def _print_checkpoint(signed: "Checkpoint", as_json: bool) -> None:
    if as_json:
        print_json(
            {"epoch": signed.epoch, "size": signed.size, "root": signed.root.hex(), "note": signed.note}
        )
    else:
        say(signed.note.removesuffix("\n"))


def key(
    database: Database = None,
    new: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a new signing key there, for replicas to share."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="With --new: the log's name, like bank.example/audit.")
    ] = None,
) -> None:
    """Print the public key that an auditor verifies with."""
    from audit_app.engine.checkpoints import SigningKey
    from audit_app.engine.files import write_once
    from audit_app.engine.rows import AuditError

    if (new is None and name is not None) or (new and database):
        raise typer.BadParameter("--name goes with --new, and --new takes no log.")
    if new is None:
        with open_log(database) as log:
            if not log.public_key:
                raise CommandError("This log has no key. One is made when it is first signed.")
            say(log.public_key)
        return
    try:
        signing_key = SigningKey.generate(name)
        secret = f"{signing_key.secret_text()}\n".encode()
        if write_once(new, secret, mode=0o600) != secret:
            raise CommandError(f"{new} exists already. A signing key is never overwritten.")
    except AuditError as error:
        raise CommandError(str(error)) from error
    say(str(signing_key.public))
