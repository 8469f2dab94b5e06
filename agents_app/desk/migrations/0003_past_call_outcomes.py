"""Read from each conversation's history how its approved calls ended."""

import json
from collections.abc import Iterable
from typing import Any

from django.db import migrations

from zolva_base.encryption import DamagedValueError

#: The errors that the history holds for each outcome. Any other error is a refusal.
OUTCOMES = {
    "The tool ran, but its result was withheld.": "ok",
    "The tool failed. A colleague will check what it did.": "failed",
    "This call was not run.": "not_run",
    "The outcome of this call is unknown. Do not repeat it; a colleague will check.": "unknown",
}


def outcome_of(ticket_id: str, bodies: Iterable[str]) -> str:
    for message in map(json.loads, bodies):
        if message.get("tool_call_id") == ticket_id:
            if not message.get("is_error"):
                return "ok"
            return OUTCOMES.get(json.loads(message["content"])["error"], "invalid")
    return ""


def fill(apps: Any, schema_editor: Any) -> None:
    tickets = apps.get_model("desk", "Ticket").objects
    entries = apps.get_model("conversations", "Entry").objects
    for pk, conversation, turn in tickets.filter(status="approved").values_list("pk", "conversation", "turn"):
        later = entries.filter(conversation=conversation, turn__gt=turn).order_by("id")
        try:
            outcome = outcome_of(pk, later.values_list("body", flat=True))
        except DamagedValueError:
            continue  # The desk then says that no outcome was recorded.
        tickets.filter(pk=pk).update(call_outcome=outcome)


class Migration(migrations.Migration):
    dependencies = [("desk", "0002_call_outcome"), ("conversations", "0001_initial")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
