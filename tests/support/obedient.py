"""For a real server: a model that does what the last line of the last message says, and a menu procedure."""

import json
import re

from tests.support.providers import call

#: `which` offers the payments as buttons, and a question follows the press with no model in between.
MENU = """\
name: card-dispute
when: The customer does not recognise a card payment
steps:
  - id: recent
    call: list_transactions
  - id: which
    collect:
      transaction_id:
        type: choice
        about: The payment in question
        options_from: { from: recent, id: id, label: "{merchant}" }
    ask: { en: "Which payment is it?", es: "¿Qué pago es?" }
  - id: file
    call: file_dispute
    with: { transaction_id: "{transaction_id}" }
    confirm: customer
  - id: done
    say: "Your dispute is open. Its reference is {file.reference}."
"""


def order(tool, /, **args):
    """What a customer writes to make the model call `tool`."""
    return f"call {tool} {json.dumps(args)}"


def obey(asked):
    """For `MockProvider(respond=...)`. After a call, it repeats the result, so that a test can read it."""
    last = asked.messages[-1]
    if last.role == "tool" or last.content.endswith("</tool_result>"):
        return f"Result: {last.content.splitlines()[-2]}"
    if wish := re.search(r"^call (\w+) (\{.*\})$", last.content, re.MULTILINE):
        return call(wish[1], **json.loads(wish[2]))
    return "Heard you."


def model_entry(provider):
    return json.dumps({"provider": "openai", "name": "mock", "base_url": provider.base_url})
