"""`zolva triage`: go through the pending failures of an embedded queue's file, or of the server."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zolva.cli import AppOption, JsonOption, print_json, say, warn
from zolva.cli.commands._queues import Queue, open_queue

if TYPE_CHECKING:
    from feedback_app.engine import Failure

_ACTIONS = ("accept", "reject", "skip", "quit")


def register(app: typer.Typer) -> None:
    app.command("triage")(triage)


def triage(
    database: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FAILURES.DB]", help="An embedded queue's file. Default: the server's queue."
        ),
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Only this agent's failures.")] = None,
    cohort: Annotated[str | None, typer.Option(metavar="FILE", help="The cohort file to suggest.")] = None,
    redaction: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="With a file: how to mask cases. Default: the cohort's workspace's."
        ),
    ] = None,
    app: AppOption = None,
    as_json: JsonOption = False,
) -> None:
    """Accept each pending failure as an eval case, or reject it. With --json, only list them."""
    if redaction and database is None:
        raise typer.BadParameter("--redaction goes with a file. The server uses the live release's.")
    with open_queue(database, app, redaction) as queue:
        pending = (failure for failure in queue.store.scan("pending") if agent in (None, failure.agent))
        if as_json:
            print_json(list(pending))
            return
        ids = [failure.id for failure in pending]
        done = Counter[str]()
        try:
            for number, failure_id in enumerate(ids, start=1):
                # Someone else may have decided on it, or erased it, while this person was reading.
                failure = queue.store.get(failure_id)
                if failure and failure.status == "pending":
                    queue.record_view(failure)
                    _show(failure, f"{number} of {len(ids)}")
                    done[_decide(queue, failure, cohort)] += 1
        except typer.Abort:
            say()
        left = len(ids) - done["accept"] - done["reject"]
        summary = f"{done['accept']} accepted, {done['reject']} rejected, {left} left."
        if ids:
            say(summary)
        elif others := sorted({failure.agent for failure in queue.store.scan("pending")}):
            say(f"No failures of {agent} are pending. There are some of {', '.join(others)}.")
        else:
            say("No failures are pending.")


def _show(failure: "Failure", place: str) -> None:
    from agents_app.engine.prompting import speaker, to_json

    say(f"\n[{place}] {failure.title}", style="bold")
    say(f"{failure.id}  {failure.agent}  session {failure.session_id}  turn {failure.turn}", style="dim")
    say(f"{failure.created_at:%Y-%m-%d %H:%M %Z}", style="dim")
    for entry in failure.transcript:
        for call in entry.tool_calls:
            _line("Call", f"{call.name} {to_json(call.args)}", "dim")
        if entry.role == "tool":
            _line("Result", entry.content, "dim")
        elif not entry.tool_calls:
            _line(speaker(entry), entry.content)
    _line("Blocked", failure.blocked_text, "red")
    for finding in failure.findings:
        _line("Rule", f"{finding.reason}\n{finding.detail}".strip(), "yellow")
    _line("Note", failure.note, "yellow")


def _line(who: str, text: str, style: str | None = None) -> None:
    """Print a labelled text. Later lines are indented, so that a message cannot imitate another speaker."""
    if text:
        say(f"  {who + ':':<10}" + ("\n" + " " * 12).join(text.splitlines()), style=style)


def _decide(queue: Queue, failure: "Failure", cohort: str | None) -> str:
    """Ask what to do, do it, and return the action. After an error, ask again with the same defaults."""
    from feedback_app.engine import LABELS

    label = expect = corrected = ""
    while True:
        action = _choose("[a]ccept, [r]eject, [s]kip or [q]uit", _ACTIONS)
        if action == "quit":
            raise typer.Abort
        try:
            if action == "reject":
                queue.reject(failure, _ask("Why? (optional)"))
            elif action == "accept":
                say("  ".join(f"{number} {name}" for number, name in enumerate(LABELS, start=1)))
                label = _choose("Label", tuple(LABELS), label)
                expect = typer.prompt("What should the agent have done?", default=expect or None)
                corrected = _ask("Corrected reply (optional)", corrected)
                cohort = _ask("Cohort file", cohort or queue.default_cohort(failure))
                say(queue.accept(failure, cohort, expect, corrected, label), style="green")
        except queue.refusals as error:
            warn(error, style="red")
        else:
            return action


def _ask(question: str, default: str = "") -> str:
    return str(typer.prompt(question, default=default, show_default=bool(default))).strip()


def _choose(question: str, choices: tuple[str, ...], default: str = "") -> str:
    """Ask until the answer is a choice's number, or a prefix that matches only one choice."""
    while True:
        answer = "_".join(_ask(question, default).lower().split())
        numbered = enumerate(choices, start=1)
        found = [name for number, name in numbered if answer == str(number) or name.startswith(answer)]
        if len(found) == 1:
            return found[0]
        warn(f"Choose one of: {', '.join(choices)}.")
