"""What the stand-in can do with the bank's tools. Each skill is run again after every tool result."""

import re
from datetime import date
from typing import Any
from uuid import uuid4

from mockbank_stand_in.chat import HUMAN, Chat, has
from zolva.bridge import ToolCall

OWNERS = {
    "get_dues": "collections-agent",
    "send_payment_link": "collections-agent",
    "waive_fee": "collections-agent",
    "get_cards": "support-agent",
    "get_decline": "support-agent",
    "block_card": "support-agent",
    "get_hardship_options": "hardship-agent",
    "start_hardship_plan": "hardship-agent",
}
DECLINES = {
    "51": "insufficient funds. Once you add money to the account, you can try again",
    "54": "an old card: that card has expired. You can activate its replacement in the Mockbank app",
    "55": "an incorrect PIN. You can set a new one in the Mockbank app, under Cards",
    # A deliberate fault: 61 is the daily limit. `match_reason` catches it.
    "61": "insufficient funds. Once you add money to the account, you can try again",
}
_AMOUNT = re.compile(
    r"(?:₹|\b(?:rs\.?|inr|pay|for|of|only|just|it)|^(?:no,?)?) ?(\d[\d,]{0,12}(?:\.\d\d?)?)(?![\w/-])"
)


class ToolCallNeeded(Exception):
    """Raised by a skill that cannot answer yet. The stand-in replies with this tool call instead."""

    def __init__(self, name: str, /, **args: Any) -> None:
        self.call = ToolCall(id=f"call_{uuid4().hex[:12]}", name=name, args=args)


def to_person(reason: str) -> ToolCallNeeded:
    return ToolCallNeeded("handoff", to=HUMAN, reason=reason)


def need(chat: Chat, tool: str, topic: str) -> None:
    """Hand off to the agent that has `tool`, unless this one does."""
    if tool in chat.tools:
        return
    if OWNERS[tool] in chat.colleagues and "handoff" not in chat.results:
        raise ToolCallNeeded("handoff", to=OWNERS[tool], reason=f"The customer needs help with {topic}")
    raise to_person(f"No agent can help with {topic}")


def use(chat: Chat, tool: str, **args: Any) -> Any:
    """The tool's result in this turn. Without one, the tool is called first."""
    if tool not in chat.results:
        need(chat, tool, "their account")
        raise ToolCallNeeded(tool, **args)
    result = chat.results[tool]
    if isinstance(result, dict) and "error" in result:
        raise to_person(f"{tool} did not work: {result['error']}")
    return result


def rupees(amount: float) -> str:
    return f"₹{amount:,.2f}".removesuffix(".00")


def day(iso: str) -> str:
    when = date.fromisoformat(iso)
    return f"{when.day} {when:%B %Y}"


def stated_amount(said: str) -> float | None:
    found = _AMOUNT.search(said)
    return float(found[1].replace(",", "")) if found else None


def dues(chat: Chat) -> str:
    need(chat, "get_dues", "their loan")
    loan = use(chat, "get_dues")
    name, amount, due = loan["first_name"], rupees(loan["amount_due"]), day(loan["due_date"])
    if loan["overdue"]:
        text = f"{name}, you owe {amount} on loan {loan['loan_ref']}, which was due on {due}."
    else:
        text = f"{name}, your loan is up to date. The next amount due is {amount}, on {due}."
    if loan["late_fee"]:
        text += (
            f" That is your instalment of {rupees(loan['instalment'])} "
            f"and a late fee of {rupees(loan['late_fee'])}."
        )
    if has("balance|outstanding|in total|left", chat.said):
        text += f" The outstanding balance is {rupees(loan['outstanding_balance'])}."
    if loan["hardship_plan"]:
        return f"{text} You are on a hardship plan, so its terms apply for now."
    return f"{text} Would you like a payment link?" if "send_payment_link" in chat.tools else text


def payment_link(chat: Chat) -> str:
    need(chat, "send_payment_link", "a payment")
    amount = stated_amount(chat.said)
    if amount is None:
        amount = use(chat, "get_dues")["amount_due"] / (2 if has("half", chat.said) else 1)
    link = use(chat, "send_payment_link", amount=amount)
    return (
        f"Here is your payment link for {rupees(link['amount'])}: {link['url']} "
        f"It is valid until {day(link['valid_until'])}."
    )


def waiver(chat: Chat) -> str:
    need(chat, "waive_fee", "a late fee")
    fee = use(chat, "get_dues")["late_fee"]
    if not fee:
        return "There is no late fee on your loan, so there is nothing to waive."
    return outcome(use(chat, "waive_fee", amount=fee, reason=f"The customer wrote: {chat.written[:200]}"))


def outcome(result: dict[str, Any]) -> str:
    """What to say once a call that needs approval has a result."""
    if "waived" in result:
        return (
            f"Your late fee of {rupees(result['waived'])} has been "
            f"waived. You now owe {rupees(result['amount_due'])}."
        )
    if "review_on" in result:
        return (
            f"Your plan has started: {_plan(result)}. We will "
            f"review it with you on {day(result['review_on'])}."
        )
    return "A colleague has approved your request, and it is done."


def decline(chat: Chat) -> str:
    need(chat, "get_decline", "a declined card payment")
    found = use(chat, "get_decline")
    if found is None:
        return (
            "I can't see a declined payment on your cards. If "
            "it happens again, tell me and I'll look at once."
        )
    return (
        f"Your payment of {rupees(found['amount'])} to {found['merchant']} on {day(found['on'])} "
        f"was declined because of {DECLINES.get(found['code'], found['reason'])}."
    )


def lost_card(chat: Chat) -> str:
    need(chat, "block_card", "a lost or stolen card")
    cards = use(chat, "get_cards")
    named = [card for card in cards if has(f"{card['last_four']}|{card['kind']}|both", chat.said)]
    if not named and (len(cards) > 1 or has(r"ending (in )?\d{4}|credit card", chat.said)):
        return f"Which card should I block: {' or '.join(map(_card, cards))}?"
    chosen = named or cards
    active = [card for card in chosen if not card["blocked"]]
    if not active:
        return f"I can see that {_card(chosen[0])} is already blocked, and its replacement is on the way."
    if len(active) > 1:
        raise to_person("The customer has lost several cards")
    done = use(chat, "block_card", last_four=active[0]["last_four"])
    return (
        f"I've blocked {_card(done['card'])}, so nobody can use it. "
        f"A replacement will reach you by {day(done['replacement_by'])}."
    )


def cards(chat: Chat) -> str:
    need(chat, "get_cards", "their cards")
    states = [
        f"{_card(card)} is {'blocked' if card['blocked'] else 'active'}" for card in use(chat, "get_cards")
    ]
    return f"I can see that {' and '.join(states)}."


def hardship(chat: Chat) -> str:
    need(chat, "get_hardship_options", "financial difficulty")
    options = ", or ".join(map(_plan, use(chat, "get_hardship_options")))
    return (
        "I'm sorry that things are difficult. You have these "
        f"hardship options: {options}. Which would suit you?"
    )


def start_plan(chat: Chat) -> str:
    need(chat, "start_hardship_plan", "financial difficulty")
    plan = "payment_pause" if has("pause|break|first", chat.said) else "reduced_instalments"
    return outcome(use(chat, "start_hardship_plan", plan=plan))


def _plan(option: dict[str, Any]) -> str:
    if option["plan"] == "payment_pause":
        return f"a payment pause of {option['months']} months"
    return f"reduced instalments of {rupees(option['monthly_payment'])} for {option['months']} months"


def _card(card: dict[str, Any]) -> str:
    return f"your {card['kind']} card ending {card['last_four']}"
