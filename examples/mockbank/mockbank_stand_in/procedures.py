"""The stand-in in a procedure: it starts one, provides and corrects values, and leaves when asked to.

It knows a step only from the runtime's note, so it also follows a procedure that you write yourself.
"""

import re
from typing import Any

from mockbank_stand_in.chat import Chat, plain
from mockbank_stand_in.skills import Skill, ToolCallNeeded, need, to_person
from mockbank_stand_in.step import Step, Value
from mockbank_stand_in.values import items_of, value_in

#: These are in nearly every `when`, so they do not tell one procedure from another.
_COMMON_WORDS = {"customer", "wants", "their", "they", "that", "with", "does", "what", "asks", "about"}
_STEM = 5


def starting(name: str, topic: str) -> Skill:
    def start(chat: Chat) -> None:
        need(chat, name, topic)
        _start(chat, name)

    return start


def start_by_its_words(chat: Chat) -> None:
    """Start a procedure if the message has two of the words that say when it applies."""
    for name, when in chat.procedures.items():
        if len(_stems(plain(when)) & _stems(chat.said)) >= 2:
            _start(chat, name)


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"\w{4,}", text) if word not in _COMMON_WORDS}


def _start(chat: Chat, name: str) -> None:
    if chat.step is None and "start_procedure" not in chat.results:
        raise ToolCallNeeded("start_procedure", name=name)
    if chat.step and "leave_procedure" not in chat.results and name != chat.step.procedure:
        raise ToolCallNeeded("leave_procedure", reason="The customer wants something else")


def leave_if_asked(chat: Chat, step: Step) -> None:
    will_not_go_on = step.waits_for == "go_ahead" and chat.mentions("plain_no")
    if (will_not_go_on or chat.mentions("cancel")) and "leave_procedure" not in chat.results:
        raise ToolCallNeeded("leave_procedure", reason=f"The customer wrote: {chat.written[:200]}")


def provide_values(chat: Chat, step: Step) -> None:
    """Call `provide` if the message corrects a value, answers the question or says to go on."""
    if "provide" in chat.results or step.waits_for in ("identity", "approval"):
        return
    if values := _corrections(chat, step) or _answers(chat, step):
        raise ToolCallNeeded("provide", values=values)
    says_go_on = chat.mentions("agrees") and not chat.mentions("correction")
    if step.waits_for == "go_ahead" and says_go_on and not chat.has_moved_on:
        raise ToolCallNeeded("provide", values={})
    if step.missing and step.missing[0].kind == "item" and chat.mentions("not_listed"):
        raise to_person("What the customer means is not in the list")


def _corrections(chat: Chat, step: Step) -> dict[str, Any]:
    is_expected = step.waits_for == "go_ahead" or chat.last_said("asked_for_correction")
    if chat.has_moved_on or not (is_expected or chat.mentions("correction")):
        return {}
    # The latest value comes first. A yes, a no or free text could be about anything, so they correct nothing.
    # Only the answer to "what should it be instead?" corrects free text.
    for value in reversed(step.given):
        if value.kind not in ("yes_no", "text") and (found := value_in(chat, value)) is not None:
            return {value.name: found}
    texts = [value for value in step.given if value.kind == "text"]
    is_aside = chat.written.endswith("?") or chat.mentions("agrees")
    if texts and chat.last_said("asked_for_correction") and not is_aside:
        return {texts[-1].name: value_in(chat, texts[-1])}
    return {}


def _answers(chat: Chat, step: Step) -> dict[str, Any]:
    if not step.missing:
        return {}
    first = step.missing[0]
    if first.kind == "text":
        return {first.name: value_in(chat, first)} if _is_free_text_answer(chat, step) else {}
    # The message that led to this step may name a choice, but its yes or its number meant something else.
    kinds = ("option", "item") if chat.has_moved_on else ("option", "item", "number", "date", "yes_no")
    found = {value.name: value_in(chat, value) for value in step.missing if value.kind in kinds}
    return {name: answer for name, answer in found.items() if answer is not None}


def _is_free_text_answer(chat: Chat, step: Step) -> bool:
    if chat.has_moved_on or chat.written.endswith("?"):
        return False
    if f"ask_{step.missing[0].name}" in chat.language.phrases:
        return plain(_question_for(chat, step.missing[0])) in chat.last_reply
    return not _is_a_button(chat, step)


def _is_a_button(chat: Chat, step: Step) -> bool:
    """A model sees a pressed button as its label, when the runtime has already taken the value."""
    choices = [value for value in step.given if value.kind in ("option", "item", "yes_no")]
    return any(value_in(chat, value) is not None for value in choices[-1:])


def _question_for(chat: Chat, value: Value) -> str:
    if f"ask_{value.name}" in chat.language.phrases:
        return chat.phrase(f"ask_{value.name}")
    return chat.phrase("ask_any", about=value.about)


def _ask_for_correction(chat: Chat, step: Step) -> str:
    """The buttons of an earlier step are gone, so name what they offered."""
    names = [item["merchant"] for value in step.given for item in items_of(chat, value) if "merchant" in item]
    return chat.phrase("which_instead", items=", ".join(names)) if names else chat.phrase("what_instead")


def question(chat: Chat, step: Step) -> str:
    """What brings the customer back to the step."""
    if step.missing:
        return _question_for(chat, step.missing[0])
    return chat.phrase("still_waiting" if step.waits_for == "approval" else "go_on")


def prompt(chat: Chat, step: Step) -> str:
    """The reply to a message that is no side question."""
    if chat.failure:
        return chat.phrase("not_accepted", reason=chat.failure.rstrip("."))
    if chat.has_moved_on or step.waits_for == "approval":
        return question(chat, step)
    if step.given and chat.mentions("correction"):
        return _ask_for_correction(chat, step)
    if _is_a_button(chat, step) or step.waits_for == "go_ahead":
        return question(chat, step)
    if chat.last_said("did_not_follow"):
        raise to_person("The agent did not understand the customer twice in a row")
    return f"{chat.phrase('did_not_follow')} {question(chat, step)}"
