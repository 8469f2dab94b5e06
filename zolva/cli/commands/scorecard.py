"""`zolva scorecard`."""

from typing import Annotated, Any

import typer

from zolva.cli import CommandError, JsonOption, print_json, say
from zolva.cli.commands.audit import Database, open_log


def register(app: typer.Typer) -> None:
    app.command("scorecard")(scorecard)


def scorecard(
    database: Database = None,
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="24h, 7d, 4w, a UTC date or a time. Default: all time.")
    ] = "",
    until: Annotated[str, typer.Option(metavar="WHEN", help="As --since. A date includes that day.")] = "",
    agent: Annotated[str, typer.Option(metavar="NAME", help="Conversations that this agent was in.")] = "",
    channel: Annotated[str, typer.Option(metavar="NAME", help="A channel's name, or api.")] = "",
    release: Annotated[str, typer.Option(metavar="NUMBER|HASH", help="Conversations that ran on it.")] = "",
    recontact_days: Annotated[
        int | None,
        typer.Option(min=1, max=365, metavar="N", help="Try another window. This reads the whole log."),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Count the server's log again from its first row.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print SARR and its counter-metrics."""
    from audit_app.engine import scorecard as engine

    if rebuild and (database or recontact_days):
        raise typer.BadParameter(
            "--rebuild is for the server's own figures: give no file or --recontact-days."
        )
    filters: dict[str, Any] = {
        "since": since,
        "until": until,
        "agent": agent,
        "channel": channel,
        "release": release,
    }
    try:
        with open_log(database) as log:
            if database or recontact_days:
                card = engine.scorecard(log, recontact_days=recontact_days, **filters)
            else:
                from audit_app.scorecard import aggregation, selectors

                if rebuild:
                    aggregation.rebuild()
                else:
                    aggregation.catch_up()
                card = selectors.scorecard(selectors.scope(**filters))
    except engine.ScorecardError as error:
        raise CommandError(str(error)) from None
    if as_json:
        print_json(card.as_json())
    else:
        say(card.summary())
