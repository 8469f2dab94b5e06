"""For tests of the Procedures screen: a bank with sample data, and a model that follows orders."""

import json
import re

import yaml

from agents_app.engine.bridge.types import LLMResponse, ToolCall
from tests.support.actions import DISPUTE, TOOLS, action_files
from tests.support.changes import Window, editor_url, text_of
from tests.support.server import publish

PATH = "procedures/card-dispute.yaml"

MORE_TOOLS = '''

from typing import Literal

from pydantic import BaseModel


class Card(BaseModel):
    id: str
    last4: str


class Cards(BaseModel):
    cards: list[Card]
    code: str
    fee: int
    replaceable: bool


@tool(read_only=True)
def list_cards(customer_id: str) -> Cards:
    """The customer's cards."""


@tool(summary="Block the card {card_id}")
def block_card(
    customer_id: str, card_id: str, reason: Literal["lost", "stolen"], days: int = 0, notify: bool = False
) -> dict[str, str]:
    """Stop a card from being used."""
'''
FIXTURES = """
def list_transactions():
    return [{"id": "T1", "merchant": "Corner Books"}]

def check_dispute(transaction_id):
    return {"eligible": transaction_id == "T1"}

def file_dispute(transaction_id):
    return {"reference": f"D-{transaction_id}"}

def list_cards():
    return {"cards": [{"id": "C1", "last4": "4242"}], "code": "007", "fee": 5, "replaceable": True}

def block_card(card_id):
    return {"reference": f"B-{card_id}"}
"""
#: It has every key that a procedure's file can have, in several spellings.
EVERYTHING = """\
# Agreed with the fraud team.
name: card-dispute
when: >
  The customer has lost
  a card
steps:
  - id: cards  # always first
    call: list_cards
    next:
      - { if: cards.code, equals: "007", go_to: person }  # a frozen account
      - { if: cards.cards, is_empty: true, go_to: person }
      - { if: cards.fee, above: 10, below: 99.50, go_to: person }

  # Both in one go.
  - id: which
    collect:
      card:
        type: choice
        options_from: { from: cards.cards, id: id, label: { en: "Ending {last4}", es: "Acaba en {last4}" } }
      why:
        type: choice
        about: What happened
        options:
          - { id: lost, label: { en: I lost it, es: La perdí } }
          - { id: stolen, label: { en: It was stolen, es: Me la robaron } }
      days: { type: number }
    instructions: |
      Be quick.
      Be kind.
    tools: [list_transactions, list_payees]
    ask: { es: "¿Qué tarjeta?", en: 'Which card?' }
    next: [{ if: days, one_of: [0, 1], go_to: person }, { go_to: block }]
  - id: block
    call: block_card
    with: { card_id: "{card}", reason: "{why}", days: 3, notify: true }
    confirm: customer
    summary: { en: "Block it for {cards.fee}", es: "Bloquear por {cards.fee}" }
    if_declined: again
  - id: done
    say: { en: "Done: {block.reference}. {{ok}}", es: "Hecho: {block.reference}." }
    next: end
  - id: again
    say: { en: Let us try again., es: Otra vez. }
    next: [{ go_to: which, at_most: 2 }, { go_to: end }]
  - id: person
    hand_over: { reason: "The fee is {cards.fee}" }
"""
BILINGUAL = {"zolva.yaml": "languages: [en, es]\n"}


class FollowsOrders:
    """Calls a tool when the customer writes `call TOOL {arguments}`."""

    async def complete(self, *, model, system, messages, tools=()):
        if order := re.fullmatch(r"call (\w+) (\{.*\})", messages[-1].content):
            return LLMResponse(tool_calls=[ToolCall(id="c", name=order[1], args=json.loads(order[2]))])
        return LLMResponse(text="Please go on.")


def publish_bank(folder, procedure=DISPUTE, files=(), **options):
    more = {"tools.py": TOOLS + MORE_TOOLS, "fixtures.py": FIXTURES, **dict(files)}
    return publish(action_files(procedure=procedure, files=more, **options), folder, adapter=FollowsOrders())


def editor(client, draft, query=""):
    return Window(client, f"{editor_url(draft, PATH)}&{query}")


def steps_of(draft, path=PATH):
    return {step["id"]: step for step in yaml.safe_load(text_of(draft, path))["steps"]}
