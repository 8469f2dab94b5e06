"""`zolva schema`: JSON Schemas of the config files, for editors and pipelines."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from zolva.cli import say

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def register(app: typer.Typer) -> None:
    app.command("schema")(schema)


def schema(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to write to. Made if missing.")],
) -> None:
    """Write a JSON Schema for each kind of config file."""
    out.mkdir(parents=True, exist_ok=True)
    for kind, content in _schemas().items():
        path = out / f"{kind}.schema.json"
        path.write_text(json.dumps({"$schema": DIALECT, **content}, indent=2) + "\n", encoding="utf-8")
        say(f"Wrote {path}")


def _schemas() -> dict[str, dict[str, Any]]:
    from zolva.file_kinds import FILE_KINDS

    schemas = {kind.name: kind.json_schema() for kind in FILE_KINDS}
    return {name: schema for name, schema in schemas.items() if schema is not None}
