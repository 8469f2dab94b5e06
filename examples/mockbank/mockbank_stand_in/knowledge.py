"""The stand-in answers from the help centre. Every answer is text that a search returned."""

from typing import Any

from mockbank_stand_in.chat import Chat, plain
from mockbank_stand_in.excerpts import excerpts_of
from mockbank_stand_in.languages import HINTS
from mockbank_stand_in.matching import SURE, Match, best_match, hinted_words, key_words
from mockbank_stand_in.skills import ToolCallNeeded, use

SEARCH = "search_knowledge"
#: The rest of a message is not searched for.
_QUERY_CHARS = 500


def answer(chat: Chat) -> str | None:
    """The answer with its citation, or that there is none. None if the message may be no question at all."""
    if SEARCH not in chat.tools or not (words := key_words(chat.written)):
        return None
    match = look_up(chat)
    if match is None:
        return chat.phrase("not_found") if len(words) > 1 or chat.mentions("question") else None
    cited = f"{text_of(match)} [source: {match.excerpts[0].article}]"
    return cited if match.share >= SURE else chat.phrase("closest", answer=cited)


def look_up(chat: Chat) -> Match | None:
    """Search in the customer's words. If that gives no sure answer, search once more in the usual words."""
    question = _question(chat)
    use(chat, SEARCH, query=question)
    match = _match(chat, question)
    usual_words = list(dict.fromkeys([*key_words(question), *hinted_words(question)]))
    has_new_word = any(word not in plain(question) for word in usual_words)
    if (match is None or match.share < SURE) and has_new_word and len(chat.searches) == 1:
        raise ToolCallNeeded(SEARCH, query=" ".join(usual_words))
    return match


def text_of(match: Match) -> str:
    return "\n\n".join(excerpt.text for excerpt in match.excerpts)


def passages_for(audience: str, chat: Chat) -> list[dict[str, Any]]:
    """What this turn's searches found."""
    return [each for result in chat.searches for each in result["passages"] if each["audience"] == audience]


def _question(chat: Chat) -> str:
    """After "What is the UPI limit?", the question "And IMPS?" is about a limit too."""
    question = chat.written[:_QUERY_CHARS]
    if len(chat.exchanges) < 2 or not chat.mentions("and_what_about"):
        return question
    _reply, earlier = chat.exchanges[-2]
    return " ".join(
        [question, *(word for word in key_words(earlier) + hinted_words(earlier) if word in HINTS)]
    )


def _match(chat: Chat, question: str) -> Match | None:
    excerpts = [each for passage in passages_for("customers", chat) for each in excerpts_of(passage)]
    return best_match(question, excerpts, chat.language.stemmer)
