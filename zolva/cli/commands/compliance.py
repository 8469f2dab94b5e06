"""`zolva compliance`: which controls have evidence, and which lack it."""

from typing import Annotated

import typer

from zolva.cli import CommandError, JsonOption, print_json, say, setup_django, warn

_STYLES = {"evidence": "green", "missing": "red", "elsewhere": "yellow"}


def register(app: typer.Typer) -> None:
    app.command("compliance")(compliance)


def compliance(
    gate: Annotated[bool, typer.Option("--gate", help="Exit with 1 if any evidence is missing.")] = False,
    days: Annotated[int, typer.Option(min=1, max=36500, help="How far back to look.")] = 90,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="CONTROL", help="With --gate: a control that may lack it.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Map controls to their evidence, after verifying the whole log. It declares nobody compliant."""
    setup_django()
    from audit_app.compliance.report import CONTROLS, NOTICE, STATUSES, THEMES, compile_report
    from audit_app.verification import verify_log

    known = [control.id for control in CONTROLS]
    if unknown := set(skip or ()).difference(known):
        raise CommandError(f"There is no control {min(unknown)!r}. The controls are: {', '.join(known)}.")
    report = compile_report(days=days, verified=verify_log())
    data = report.as_json()
    if as_json:
        print_json(data)
    else:
        for theme, label in THEMES.items():
            say(label, style="bold")
            for control in (control for control in data["controls"] if control["theme"] == theme):
                status = control["status"]
                say(f"  {STATUSES[status]!s:<14}{control['title']} ({control['id']})", style=_STYLES[status])
                say(f"{'':16}{control['detail']}")
                for each in control["references"]:
                    say(f"{'':16}{', '.join(filter(None, [each['name'], each['timing']]))}: {each['scope']}")
            say()
        counts = ", ".join(f"{label}: {data['counts'][status]}" for status, label in STATUSES.items())
        say(f"{counts}. Last {days} days; references as of {data['references_as_of']:%B %Y}.\n{NOTICE}")
    if gate and (missing := [name for name in report.having("missing") if name not in (skip or ())]):
        warn(f"Evidence is missing for: {', '.join(missing)}.")
        raise typer.Exit(1)
