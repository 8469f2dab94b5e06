"""The stand-in sends money to a payee, and reads out an account's transfers."""

import re

from mockbank_stand_in.chat import Chat, has, plain
from mockbank_stand_in.languages import CUES
from mockbank_stand_in.skills import day, need, outcome, rupees, use
from mockbank_stand_in.values import is_named, number_in

#: A UPI id, as a placeholder or in a workspace that does not mask it.
UPI_ID = re.compile(r"\[UPI_\d+\]|[\w.-]+@[a-z]+\b")


def _is_about_payment(reply: str) -> bool:
    return has(CUES["asked_about_payment"], reply) or has(CUES["asked_to_confirm_payment"], reply)


def _request(chat: Chat) -> list[str]:
    """The customer's messages about this payment, latest first."""
    messages = []
    for reply_before, written in reversed(chat.exchanges):
        messages.append(written)
        if not _is_about_payment(reply_before):
            break
    return messages


def _recipient(chat: Chat, messages: list[str]) -> str | None:
    for written in messages:
        if typed := UPI_ID.search(written):
            return typed[0]
        named = [payee for payee in use(chat, "list_payees") if is_named(payee["name"], plain(written))]
        if len(named) == 1:
            return str(named[0]["upi_handle"])
    return None


def transfer(chat: Chat) -> str:
    need(chat, "send_money", "sending money")
    messages = _request(chat)
    recipient = _recipient(chat, messages)
    if recipient is None:
        names = chat.phrase("and").join(payee["name"] for payee in use(chat, "list_payees"))
        return chat.phrase("ask_recipient", payees=names)
    amount = next(filter(None, (number_in(plain(written)) for written in messages)), None)
    if amount is None:
        return chat.phrase("ask_amount")
    return outcome(chat, use(chat, "send_money", recipient=recipient, amount=amount))


def more_about_transfer(chat: Chat) -> str | None:
    """An answer to a question about a payment, or a change to one that was shown for confirmation."""
    if "send_money" not in chat.tools or not _is_about_payment(chat.last_reply):
        return None
    if chat.mentions("cancel"):
        return chat.phrase("nothing_done")
    says_more = number_in(chat.said) or chat.mentions("agrees") or _recipient(chat, [chat.written])
    return transfer(chat) if says_more else None


def ask_again(chat: Chat) -> str | None:
    """A message that is neither a yes nor a no has cancelled the confirmation of a payment."""
    is_cancelled = "send_money" in chat.tools and chat.last_said("asked_to_confirm_payment")
    return transfer(chat) if is_cancelled else None


def transfers(chat: Chat) -> str:
    need(chat, "list_transfers", "their transfers")
    lines = [
        chat.phrase(
            "money_in" if each["amount"] > 0 else "money_out",
            on=day(chat, each["on"]),
            amount=rupees(abs(each["amount"])),
            description=each["description"],
        )
        for each in use(chat, "list_transfers")
    ]
    return "\n".join([chat.phrase("transfers"), *lines])
