"""`zolva compliance`: which controls have evidence, and which lack it."""

from typing import Annotated, Any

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
    from audit_app.compliance.findings import ControlStatus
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
            for control in data["controls"]:
                if control["theme"] == theme:
                    _print_control(control, str(STATUSES[control["status"]]))
            say()
        counts = ", ".join(f"{label}: {data['counts'][status]}" for status, label in STATUSES.items())
        say(f"{counts}. Last {days} days; references as of {data['references_as_of']:%B %Y}.\n{NOTICE}")
    missing = [name for name in report.having(ControlStatus.MISSING) if name not in (skip or ())]
    if gate and missing:
        warn(f"Evidence is missing for: {', '.join(missing)}.")
        raise typer.Exit(1)


def _print_control(control: dict[str, Any], status_label: str) -> None:
    indent = " " * 16
    say(f"  {status_label:<14}{control['title']} ({control['id']})", style=_STYLES[control["status"]])
    say(f"{indent}{control['detail']}")
    for reference in control["references"]:
        name = ", ".join(filter(None, [reference["name"], reference["timing"]]))
        say(f"{indent}{name}: {reference['scope']}")
