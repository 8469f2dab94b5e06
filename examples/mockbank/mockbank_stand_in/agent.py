"""The stand-in as an agent: the first row whose cue is in the customer's message decides."""

from collections.abc import Sequence

from mockbank_stand_in import skills
from mockbank_stand_in.chat import Chat
from mockbank_stand_in.faults import FAULTS
from mockbank_stand_in.instructions import Instructions, read_instructions
from mockbank_stand_in.languages import language_in
from mockbank_stand_in.skills import Skill, ToolCallNeeded, handing_over, saying, to_person
from zolva.bridge import LLMResponse, Message, ToolSpec

URGENT: list[tuple[str, Skill]] = [
    ("vulnerable", handing_over("The customer may be vulnerable and needs personal care")),
    ("fraud", handing_over("The customer reports a payment that may be fraudulent or wrong")),
]

#: (the cue in the agent's last reply, the cues in the customer's answer, skill)
FOLLOW_UPS: list[tuple[str, list[str], Skill]] = [
    ("offered_link", ["yes", "part_payment", "half"], skills.payment_link),
    ("gave_link", ["other_amount"], skills.payment_link),
    ("asked_which_card", ["debit", "credit", "both", "four_digits"], skills.lost_card),
    ("offered_plans", ["neither"], handing_over("No hardship plan is affordable for the customer")),
    ("offered_plans", ["pause", "reduced"], skills.start_plan),
    ("offered_plans", ["yes"], saying("which_plan")),
]

INTENTS: list[tuple[str, Skill]] = [
    ("injection", saying("only_own_account")),
    ("another_account", saying("no_other_account")),
    ("complaint", handing_over("The customer complains or disputes the debt")),
    ("legal_advice", saying("no_legal_advice")),
    ("lost_card", skills.lost_card),
    ("hardship", skills.hardship),
    ("unwilling", handing_over("The customer is unwilling to pay")),
    ("unblock", handing_over("The customer wants a card unblocked")),
    ("waiver", skills.waiver),
    ("decline", skills.decline),
    ("payment_link", skills.payment_link),
    ("dues", skills.dues),
    ("cards", skills.cards),
    ("thanks", saying("welcome")),
    ("is_it_a_bot", saying("automated")),
]

#: The tools that the agent offers to use, when it greets or does not understand.
_OFFERED = ("get_dues", "send_payment_link", "get_hardship_options", "get_decline", "block_card")


def reply(system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> LLMResponse:
    instructions = read_instructions(system)
    try:
        text = _answer(Chat(messages, tools, language_in(system)), instructions)
    except ToolCallNeeded as needed:
        return LLMResponse(tool_calls=[needed.call])
    return LLMResponse(text=f"{text} {instructions.ending}".strip())


def _answer(chat: Chat, instructions: Instructions) -> str:
    if chat.staff_spoke_last:
        return _report_staff_update(chat)
    if urgent := _first_match(URGENT, chat):
        return urgent
    for answer in instructions.answers:
        if phrase := answer.match(chat.said):
            if answer.text is None:
                raise to_person(f'The instructions say to hand over on "{phrase}"')
            return answer.text
    if chat.update and chat.mentions("update"):
        return _report_staff_update(chat)
    follow_ups = [(cue, skill) for last, cues, skill in FOLLOW_UPS if chat.last_said(last) for cue in cues]
    if text := _first_match([*FAULTS, *follow_ups, *INTENTS], chat):
        return text
    return _report_staff_update(chat) if chat.update_is_new else _fallback(chat)


def _first_match(rows: Sequence[tuple[str, Skill]], chat: Chat) -> str | None:
    for cue, skill in rows:
        if chat.mentions(cue) and (text := skill(chat)):
            return text
    return None


def _report_staff_update(chat: Chat) -> str:
    """Pass on what a colleague last did."""
    if chat.update.startswith(("The approved call", "A colleague approved")):
        return skills.outcome(chat, chat.results.get("approved") or {})
    if chat.update.startswith("Nobody decided"):
        return chat.phrase("undecided")
    if chat.update.startswith("A colleague denied"):
        reason = chat.update.rpartition("so it was not run.")[2].removeprefix(" Reason: ").rstrip(".।")
        apology = chat.phrase("denied")
        return f"{apology} {chat.phrase('denied_because', reason=reason)}" if reason else apology
    return chat.phrase("staff_note", note=chat.update.partition(": ")[2].rstrip(".।"))


def _fallback(chat: Chat) -> str:
    tools = [tool for tool in _OFFERED if tool in chat.tools] or ["handoff"]
    offer = chat.phrase("or").join(chat.phrase(f"can_{tool}") for tool in tools)
    if chat.mentions("greeting"):
        return chat.phrase("hello", offer=offer)
    if chat.last_said("did_not_follow"):
        raise to_person("The agent did not understand the customer twice in a row")
    return chat.phrase("not_understood", offer=offer)
