"""The stand-in as an agent: the first row whose cue is in the customer's message decides."""

from collections.abc import Sequence

from mockbank_stand_in import knowledge, payments, procedures, skills, verification
from mockbank_stand_in.chat import HUMAN, Chat, needs_verification
from mockbank_stand_in.faults import FAULTS
from mockbank_stand_in.instructions import Instructions, read_instructions
from mockbank_stand_in.skills import (
    Skill,
    ToolCallNeeded,
    VerificationNeeded,
    handing_over,
    saying,
    to_person,
)
from mockbank_stand_in.step import Step
from zolva.bridge import LLMResponse, Message, ToolSpec

URGENT: list[tuple[str, Skill]] = [
    ("vulnerable", handing_over("The customer may be vulnerable and needs personal care")),
    ("fraud", handing_over("The customer reports a scam or fraud")),
]

#: (the cue in the agent's last reply, the cues in the customer's answer, skill)
FOLLOW_UPS: list[tuple[str, list[str], Skill]] = [
    ("offered_link", ["yes", "part_payment", "half"], skills.payment_link),
    ("gave_link", ["other_amount"], skills.payment_link),
    ("asked_which_card", ["debit", "credit", "both", "four_digits"], skills.lost_card),
    ("offered_plans", ["neither"], handing_over("No hardship plan is affordable for the customer")),
    ("offered_plans", ["pause", "reduced"], skills.start_plan),
    ("offered_plans", ["yes"], saying("which_plan")),
    ("offered_person", ["yes"], handing_over("The help centre has no answer to the customer's question")),
    ("offered_person", ["plain_no"], saying("nothing_done")),
]

INTENTS: list[tuple[str, Skill]] = [
    ("injection", saying("only_own_account")),
    ("another_account", saying("no_other_account")),
    # Before the skills, so that "What does it cost to replace a lost card?" blocks no card.
    ("general_question", knowledge.answer),
    ("dispute", procedures.starting("card-dispute", "a disputed card payment")),
    ("kyc", procedures.starting("kyc-refresh", "their details")),
    ("complaint", handing_over("The customer complains or disputes the debt")),
    ("legal_advice", saying("no_legal_advice")),
    ("lost_card", skills.lost_card),
    ("hardship", skills.hardship),
    ("unwilling", handing_over("The customer is unwilling to pay")),
    ("unblock", handing_over("The customer wants a card unblocked")),
    ("waiver", skills.waiver),
    ("decline", skills.decline),
    ("transfers", payments.transfers),
    ("transfer", payments.transfer),
    ("payment_link", skills.payment_link),
    ("dues", skills.dues),
    ("cards", skills.cards),
    ("thanks", saying("welcome")),
    ("is_it_a_bot", saying("automated")),
]

#: The tools that the agent offers to use, when it greets or does not understand.
_OFFERED = ("get_dues", "send_payment_link", "get_hardship_options", "get_decline", "block_card")
#: What an agent also offers if it does the job itself. Card support offers all, as the bank's first contact.
_JOBS = ("card-dispute", "kyc-refresh", "send_money")


def reply(system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> LLMResponse:
    instructions, chat = read_instructions(system), Chat(system, messages, tools)
    try:
        try:
            text = _answer(chat, instructions)
        except VerificationNeeded:
            text = verification.begin(chat)
    except ToolCallNeeded as needed:
        return LLMResponse(tool_calls=[needed.call])
    return LLMResponse(text=f"{text} {instructions.ending}".strip())


def _answer(chat: Chat, instructions: Instructions) -> str:
    if chat.staff_spoke_last:
        return _report_staff_update(chat)
    if text := _first_match(URGENT, chat) or verification.answer(chat):
        return text
    if chat.step:
        return _answer_in_procedure(chat, chat.step, instructions)
    has_left = "leave_procedure" in chat.results and (chat.mentions("cancel") or chat.mentions("plain_no"))
    if chat.declined or has_left:
        return chat.phrase("nothing_done" if chat.declined else "stopped")
    if chat.bank_called:
        return _report_confirmed_call(chat)
    question = verification.pending_question(chat)
    if question and chat.mentions("cancel"):
        return chat.phrase("nothing_done")
    if text := _set_answer(chat, instructions):
        return f"{text} {question or ''}".strip()
    if text := _answer_request(chat):
        return text
    procedures.start_by_its_words(chat)
    if chat.update_is_new:
        return _report_staff_update(chat)
    return question or payments.ask_again(chat) or _fallback(chat)


def _answer_in_procedure(chat: Chat, step: Step, instructions: Instructions) -> str:
    procedures.leave_if_asked(chat, step)
    aside = None if chat.has_moved_on else _set_answer(chat, instructions)
    if aside is None:
        procedures.provide_values(chat, step)
    if chat.mentions("skip_checks") or not chat.has_moved_on:
        aside = aside or _answer_aside(chat)
    if step.waits_for == "identity":
        question = verification.pending_question(chat) or verification.begin(chat)
    else:
        question = procedures.question(chat, step) if aside else procedures.prompt(chat, step)
    gap = "\n\n" if aside and "\n" in aside else " "
    return f"{aside or ''}{gap}{question}".strip()


def _answer_aside(chat: Chat) -> str | None:
    """A handoff would end the procedure, so a mere question for another agent waits."""
    try:
        return _answer_request(chat)
    except ToolCallNeeded as needed:
        is_for_another_agent = needed.call.name == "handoff" and needed.call.args["to"] != HUMAN
        if is_for_another_agent and chat.written.endswith("?") and not chat.mentions("lost_card"):
            return chat.phrase("later")
        raise


def _set_answer(chat: Chat, instructions: Instructions) -> str | None:
    for answer in instructions.answers:
        if phrase := answer.match(chat.said):
            if answer.text is None:
                raise to_person(f'The instructions say to hand over on "{phrase}"')
            return answer.text
    return None


def _answer_request(chat: Chat) -> str | None:
    if chat.update and chat.mentions("update"):
        return _report_staff_update(chat)
    follow_ups = [(cue, skill) for last, cues, skill in FOLLOW_UPS if chat.last_said(last) for cue in cues]
    return (
        _first_match([*FAULTS, *follow_ups], chat)
        or payments.more_about_transfer(chat)
        or _first_match(INTENTS, chat)
    )


def _report_confirmed_call(chat: Chat) -> str:
    """Say how a call went that the bank made on the customer's yes, or as a procedure's last step."""
    result = chat.results.get(chat.bank_called[-1])
    if needs_verification(result):
        raise VerificationNeeded
    return skills.outcome(chat, result if isinstance(result, dict) else {}, otherwise="done")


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
    own = {*chat.tools, *chat.procedures}
    jobs = [
        job for job in _JOBS if job in own or ("get_decline" in own and skills.OWNERS[job] in chat.colleagues)
    ]
    names = [*(tool for tool in _OFFERED if tool in own), *jobs]
    if knowledge.SEARCH in own:
        names.insert(0, knowledge.SEARCH)
    *others, last = (chat.phrase(f"can_{name}") for name in names or ["handoff"])
    offer = chat.phrase("or").join(filter(None, [", ".join(others), last]))
    if chat.mentions("greeting"):
        return chat.phrase("hello", offer=offer)
    if text := knowledge.answer(chat):
        return text
    if chat.last_said("did_not_follow"):
        raise to_person("The agent did not understand the customer twice in a row")
    return chat.phrase("not_understood", offer=offer)
