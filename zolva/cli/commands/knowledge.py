"""`zolva knowledge`: import documents as articles, and try a search."""

import typer

from zolva.cli import group
from zolva.cli.commands._knowledge_import import import_sources
from zolva.cli.commands._knowledge_search import search


def register(app: typer.Typer) -> None:
    knowledge = group(app, "knowledge", help="Import articles, and try a search.")
    knowledge.command("import")(import_sources)
    knowledge.command("search")(search)
