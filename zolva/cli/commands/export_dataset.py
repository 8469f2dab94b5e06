"""`zolva export-dataset`: training data from corrected failures."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from zolva.cli import AppOption, JsonOption, print_json, say, warn
from zolva.cli.commands._queues import open_queue


class Format(StrEnum):
    SFT = "sft"
    DPO = "dpo"


def register(app: typer.Typer) -> None:
    app.command("export-dataset")(export_dataset)


def export_dataset(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[FAILURES.DB] OUT",
            help="An embedded queue's file (default: the server's queue), then the JSONL file to write.",
        ),
    ],
    format: Annotated[
        Format, typer.Option(help="Corrected replies alone, or against the bad ones.")
    ] = Format.SFT,
    redaction: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Mask with this redaction file.")
    ] = None,
    app: AppOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write an example for each accepted failure that has a corrected reply."""
    if len(paths) > 2:
        raise typer.BadParameter("Give OUT, or FAILURES.DB and OUT.")
    out = paths[-1]
    database = paths[0] if len(paths) == 2 else None
    with open_queue(database, app) as queue:
        written = queue.export(out, format.value, redaction)
        skipped = sum(1 for _ in queue.store.scan("accepted")) - written
    if as_json:
        print_json(
            {
                "path": out,
                "format": format,
                "examples": written,
                "skipped": skipped,
                "redacted": bool(redaction),
            }
        )
        return
    say(f"Wrote {written} example(s) to {out}.")
    if written and not redaction:
        warn("The file holds customers' words as they wrote them. --redaction masks personal details.")
