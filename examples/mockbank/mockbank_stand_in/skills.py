"""What the stand-in can do with the bank's tools. Each skill is run again after every tool result."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any
from uuid import uuid4

from mockbank_stand_in.chat import HUMAN, Chat, error_in, has, needs_verification
from mockbank_stand_in.languages import CUES
from zolva.bridge import ToolCall

#: The agent that has each tool or procedure.
OWNERS = {
    "get_dues": "collections-agent",
    "send_payment_link": "collections-agent",
    "waive_fee": "collections-agent",
    "get_cards": "support-agent",
    "get_decline": "support-agent",
    "block_card": "support-agent",
    "get_hardship_options": "hardship-agent",
    "start_hardship_plan": "hardship-agent",
    "card-dispute": "disputes-agent",
    "kyc-refresh": "kyc-agent",
    "list_payees": "payments-agent",
    "list_transfers": "payments-agent",
    "send_money": "payments-agent",
}
#: The phrase for each decline code. A deliberate fault: 61 is the daily limit. `match_reason` catches it.
DECLINES = {"51": "code_51", "54": "code_54", "55": "code_55", "61": "code_51"}
_NUMBER = r"(\d[\d,]{0,12}(?:\.\d\d?)?)"
_AMOUNT = re.compile(
    rf"(?:₹|\b(?:{CUES['before_amount']})|^(?:no,?)?) ?{_NUMBER}(?![\w/-])"
    rf"|(?<!\S){_NUMBER} ?(?:{CUES['after_amount']})"
)
_POINT_BEFORE_THOUSANDS = re.compile(r"(?<=\d)\.(?=\d{3}\b)")

#: A skill returns the reply, or None if the message is not for it after all.
Skill = Callable[[Chat], str | None]


class ToolCallNeeded(Exception):
    """Raised by a skill that cannot answer yet. The stand-in replies with this tool call instead."""

    def __init__(self, name: str, /, **args: Any) -> None:
        self.call = ToolCall(id=f"call_{uuid4().hex[:12]}", name=name, args=args)


class VerificationNeeded(Exception):
    """Raised by a skill whose call the bank refuses until the customer is verified."""


def to_person(reason: str) -> ToolCallNeeded:
    return ToolCallNeeded("handoff", to=HUMAN, reason=reason)


def handing_over(reason: str) -> Skill:
    def hand_over(chat: Chat) -> str:
        raise to_person(reason)

    return hand_over


def saying(phrase: str) -> Skill:
    return lambda chat: chat.phrase(phrase)


def need(chat: Chat, tool: str, topic: str) -> None:
    """Hand off to the agent that has this tool or procedure, unless this one does."""
    if tool in chat.tools or tool in chat.procedures:
        return
    if OWNERS.get(tool) in chat.colleagues and "handoff" not in chat.results:
        raise ToolCallNeeded("handoff", to=OWNERS[tool], reason=f"The customer needs help with {topic}")
    raise to_person(f"No agent can help with {topic}")


def use(chat: Chat, tool: str, **args: Any) -> Any:
    """The tool's result in this turn. Without one, the tool is called first."""
    if tool not in chat.results:
        need(chat, tool, "their account")
        raise ToolCallNeeded(tool, **args)
    result = chat.results[tool]
    if needs_verification(result):
        raise VerificationNeeded
    if error := error_in(result):
        raise to_person(f"{tool} did not work: {error}")
    return result


def rupees(amount: float) -> str:
    return f"₹{amount:,.2f}".removesuffix(".00")


def day(chat: Chat, iso: str) -> str:
    when = date.fromisoformat(iso)
    month = chat.language.months.split()[when.month - 1]
    return chat.phrase("date", day=when.day, month=month, year=when.year)


def stated_amount(said: str) -> float | None:
    found = _AMOUNT.search(_POINT_BEFORE_THOUSANDS.sub(",", said))
    return float((found[1] or found[2]).replace(",", "")) if found else None


def dues(chat: Chat) -> str:
    need(chat, "get_dues", "their loan")
    loan = use(chat, "get_dues")
    sentences = [
        chat.phrase(
            "overdue" if loan["overdue"] else "up_to_date",
            name=loan["first_name"],
            amount=rupees(loan["amount_due"]),
            loan=loan["loan_ref"],
            due=day(chat, loan["due_date"]),
        )
    ]
    if loan["late_fee"]:
        instalment, fee = rupees(loan["instalment"]), rupees(loan["late_fee"])
        sentences.append(chat.phrase("with_late_fee", instalment=instalment, fee=fee))
    if chat.mentions("balance"):
        sentences.append(chat.phrase("balance", amount=rupees(loan["outstanding_balance"])))
    if loan["hardship_plan"]:
        sentences.append(chat.phrase("on_a_plan"))
    elif "send_payment_link" in chat.tools:
        sentences.append(chat.phrase("offer_link"))
    return " ".join(sentences)


def payment_link(chat: Chat) -> str:
    need(chat, "send_payment_link", "a payment")
    amount = stated_amount(chat.said)
    if amount is None:
        amount = use(chat, "get_dues")["amount_due"] / (2 if chat.mentions("half") else 1)
    link = use(chat, "send_payment_link", amount=amount)
    return chat.phrase(
        "link", amount=rupees(link["amount"]), url=link["url"], until=day(chat, link["valid_until"])
    )


def waiver(chat: Chat) -> str:
    need(chat, "waive_fee", "a late fee")
    fee = use(chat, "get_dues")["late_fee"]
    if not fee:
        return chat.phrase("no_fee")
    return outcome(
        chat, use(chat, "waive_fee", amount=fee, reason=f"The customer wrote: {chat.written[:200]}")
    )


def outcome(chat: Chat, result: dict[str, Any], otherwise: str = "approved") -> str:
    """What to say once a call that needs approval or confirmation has a result."""
    if error := error_in(result):
        return chat.phrase("refused", reason=error.rstrip("."))
    if "sent" in result:
        return chat.phrase(
            "money_sent",
            amount=rupees(result["sent"]),
            recipient=result["recipient"],
            reference=result["reference"],
            balance=rupees(result["balance"]),
        )
    if "waived" in result:
        return chat.phrase("waived", fee=rupees(result["waived"]), amount=rupees(result["amount_due"]))
    if "review_on" in result:
        return chat.phrase("plan_started", plan=_plan(chat, result), review=day(chat, result["review_on"]))
    return chat.phrase(otherwise)


def decline(chat: Chat) -> str:
    need(chat, "get_decline", "a declined card payment")
    found = use(chat, "get_decline")
    if found is None:
        return chat.phrase("no_decline")
    return chat.phrase(
        "decline",
        amount=rupees(found["amount"]),
        merchant=found["merchant"],
        on=day(chat, found["on"]),
        reason=chat.phrase(DECLINES[found["code"]]) if found["code"] in DECLINES else found["reason"],
    )


def lost_card(chat: Chat) -> str:
    need(chat, "block_card", "a lost or stolen card")
    cards = use(chat, "get_cards")
    named = [card for card in cards if _is_named(chat, card)]
    if not named and (len(cards) > 1 or chat.mentions("particular_card")):
        return chat.phrase("which_card", cards=chat.phrase("or").join(_card(chat, card) for card in cards))
    chosen = named or cards
    active = [card for card in chosen if not card["blocked"]]
    if not active:
        return chat.phrase("already_blocked", card=_card(chat, chosen[0]))
    if len(active) > 1:
        raise to_person("The customer has lost several cards")
    done = use(chat, "block_card", last_four=active[0]["last_four"])
    return chat.phrase("blocked", card=_card(chat, done["card"]), by=day(chat, done["replacement_by"]))


def cards(chat: Chat) -> str:
    need(chat, "get_cards", "their cards")
    states = [
        chat.phrase("is_blocked" if card["blocked"] else "is_active", card=_card(chat, card))
        for card in use(chat, "get_cards")
    ]
    return chat.phrase("cards", states=chat.phrase("and").join(states))


def hardship(chat: Chat) -> str:
    need(chat, "get_hardship_options", "financial difficulty")
    first, second = (_plan(chat, option) for option in use(chat, "get_hardship_options"))
    return chat.phrase("plans", first=first, second=second)


def start_plan(chat: Chat) -> str:
    need(chat, "start_hardship_plan", "financial difficulty")
    plan = "payment_pause" if chat.mentions("pause") else "reduced_instalments"
    return outcome(chat, use(chat, "start_hardship_plan", plan=plan))


def _plan(chat: Chat, option: dict[str, Any]) -> str:
    return chat.phrase(option["plan"], months=option["months"], amount=rupees(option["monthly_payment"]))


def _card(chat: Chat, card: dict[str, Any]) -> str:
    return chat.phrase(card["kind"], last_four=card["last_four"])


def _is_named(chat: Chat, card: dict[str, Any]) -> bool:
    return has(card["last_four"], chat.said) or chat.mentions(card["kind"]) or chat.mentions("both")
