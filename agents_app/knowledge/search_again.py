"""Searches a past question again, as the agent that was asked and with its conversation's masking."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.engine.knowledge.articles import Article
from agents_app.engine.masking import Masker
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState
from agents_app.knowledge.models import Search

#: How many passages are read. A change to an article that is further down would hardly affect a reply.
_TOP = 5


class Found(NamedTuple):
    #: Best first.
    articles: list[Article]
    #: Why the embeddings were not used, if the release has them.
    fault: str = ""


def maskers_of(session_ids: Collection[str], runtime: Runtime) -> dict[str, Masker]:
    """Each also masks what only its conversation showed to be personal. An erased conversation has none."""
    conversations = Conversation.objects.filter(pk__in=list(map(conversation_id, session_ids)))
    return {
        session_id: runtime.redaction.masker(ConversationState.model_validate_json(state).placeholders)
        for session_id, state in conversations.values_list("session_id", "state").iterator(100)
    }


async def search_again(search: Search, runtime: Runtime, masker: Masker, day: date) -> Found:
    knowledge = runtime.knowledge
    if knowledge is None or not knowledge.folders.get(search["agent"]):
        return Found([])
    scope = knowledge.scope_of(search["agent"], day)
    result = await knowledge.search(
        search["query"], scope, masker=masker, top=_TOP, language=search["language"]
    )
    paths = dict.fromkeys(passage.article for passage in result.passages)
    return Found([knowledge.articles[path] for path in paths], result.fault)
