"""Keeps a conversation's language, and tells the model what it is."""

from collections.abc import Collection
from functools import partial

from agents_app.engine.bridge.types import Message
from agents_app.engine.languages import closest, language_name
from agents_app.engine.languages.detection import Detection, detect
from agents_app.engine.offload import SMALL, offload
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.state import ConversationState, TurnContext

#: The choices of language whose words are in memory, so that detecting among them reads no file.
_loaded: set[frozenset[str | None]] = set()


async def follow_message(journal: Journal, message: Message, burst: Collection[int] = ()) -> None:
    """As `follow_language` for a customer's message, which keeps the language for screens and tests.

    `burst` has the turns that wait for this message. One sentence may be split between them.
    """
    before = journal.state.language
    await follow_language(journal, message.content)
    if journal.state.language == before and (earlier := _earlier_parts(journal, burst)):
        await follow_language(journal, "\n".join([*earlier, message.content]))
    if journal.state.language:
        message.data["language"] = journal.state.language
    if journal.language_is_given:
        message.data["language_is_given"] = True


def _earlier_parts(journal: Journal, burst: Collection[int]) -> list[str]:
    """The burst's messages since its language last changed or was given."""
    parts: list[str] = []
    for entry in reversed(journal.context.history if burst else ()):
        if entry.role == "user" and entry.turn in burst:
            if entry.data.get("language_is_given") or entry.data.get("language") != journal.state.language:
                break
            parts.insert(0, entry.content)
    return parts


async def follow_language(journal: Journal, text: str) -> None:
    """Set the conversation's language from a message's text, unless the message carried one."""
    state, languages = journal.state, journal.context.languages
    if journal.language_is_given:
        return
    if state.language and state.language_source != "given" and not closest(state.language, languages):
        state.language = state.language_source = None  # A later release no longer lists it.
    if not languages:
        return
    choice = frozenset([*languages, state.language])
    if len(choice - {None}) > 1:
        work = partial(detect, text, languages, state.language)
        found = await offload(work, size=0 if choice in _loaded else SMALL)
        _loaded.add(choice)
        if found and _is_enough(found, state):
            state.language = found.language
            state.language_source = "detected" if found.is_sentence else None
    state.language = state.language or languages[0]


def _is_enough(found: Detection, state: ConversationState) -> bool:
    """The better the language is known, the more it takes to change it."""
    if state.language is None:
        return True
    if state.language_source is None:
        return found.is_sentence or found.has_clear_lead
    return found.is_sentence and found.has_clear_lead


def language_note(language: str, context: TurnContext) -> str:
    """What the system prompt says about the conversation's language."""
    name = language_name(language)
    note = (
        f"The conversation's language is {name} ({language}). Write to the customer in {name}, even where "
        "your instructions or a tool's result are in another language. Use the script that they use."
    )
    others = [language_name(tag) for tag in context.languages if not closest(tag, [language])]
    if context.state.language_source or not others:
        return note
    return f"{note} This is only a guess so far: if they plainly write in {' or '.join(others)}, use that."
