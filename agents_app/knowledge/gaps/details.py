"""What is worked out only for the gaps that are shown: shared words, a title, and the nearest article."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from asgiref.sync import async_to_sync

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.engine.knowledge.articles import Article
from agents_app.engine.masking import Masker
from agents_app.engine.runtime import Runtime
from agents_app.knowledge.catalogue import today
from agents_app.knowledge.engine.personal_words import title_from
from agents_app.knowledge.gaps.selectors import MIN_CUSTOMERS, Asked, Gap
from agents_app.knowledge.models import Question
from agents_app.knowledge.search_again import maskers_of, search_again

#: How many of a gap's newest questions are read for its shared words.
_SAMPLE = 50
_MAX_WORDS = 8
#: How many of its wordings are tried as a title.
_TITLE_CANDIDATES = 5
#: A slow embeddings service must not hold up the page. A search that takes longer finds nothing new.
_SEARCH_SECONDS = 3


@dataclass(frozen=True)
class GapDetails:
    gap: Gap
    #: The words that at least `MIN_CUSTOMERS` customers used, in lower case, commonest first.
    words: list[str]
    #: For a new article. It has nothing that may be personal, and so may be empty.
    title: str
    #: The live article that best matches the leader, if any does.
    nearest: Article | None
    #: The model was not shown `nearest` as it is now, when the leader was asked.
    is_newly_found: bool


def details_of(gaps: Sequence[Gap], runtime: Runtime) -> list[GapDetails]:
    """A gap is left out if its leader has just been erased."""
    maskers = maskers_of({gap.leader.session_id for gap in gaps}, runtime)
    leaders = Question.objects.filter(pk__in=[gap.leader.id for gap in gaps])
    found_then = dict(leaders.values_list("pk", "found"))
    gaps = [gap for gap in gaps if gap.leader.id in found_then and gap.leader.session_id in maskers]
    customers = _customers([each for gap in gaps for each in gap.questions[:_SAMPLE]])
    found_now = async_to_sync(_best_articles)([gap.leader for gap in gaps], runtime, maskers)
    articles = runtime.knowledge.articles if runtime.knowledge else {}
    details = []
    for gap in gaps:
        then, now = found_then[gap.leader.id], found_now.get(gap.leader.id)
        words = _shared_words(gap.questions[:_SAMPLE], customers, runtime.settings.languages)
        details.append(
            GapDetails(
                gap=gap,
                words=words[:_MAX_WORDS],
                title=_title(gap, words, maskers[gap.leader.session_id], runtime.settings.languages),
                nearest=now or next((articles[path] for path in then if path in articles), None),
                is_newly_found=now is not None and then.get(now.path) != now.hash,
            )
        )
    return details


def _customers(questions: Sequence[Asked]) -> dict[str, str]:
    """Who each conversation was with. An anonymous one counts as a customer of its own."""
    conversations = Conversation.objects.filter(pk__in={conversation_id(q.session_id) for q in questions})
    return {
        session_id: customer_ref or session_id
        for session_id, customer_ref in conversations.values_list("session_id", "customer_ref")
    }


def _shared_words(
    questions: Sequence[Asked], customers: Mapping[str, str], languages: Sequence[str]
) -> list[str]:
    from agents_app.knowledge.engine.subjects import Reader

    reader = Reader(languages)
    used_by: defaultdict[str, set[str]] = defaultdict(set)
    for question in questions:
        if customer := customers.get(question.session_id):
            for word, _key, _general in reader.stems(question.search["query"], question.search["language"]):
                used_by[word.casefold()].add(customer)
    counts = Counter({word: len(users) for word, users in used_by.items()})
    return [word for word, count in counts.most_common() if count >= MIN_CUSTOMERS]


def _title(gap: Gap, shared_words: list[str], masker: Masker, languages: Sequence[str]) -> str:
    from agents_app.knowledge.engine.subjects import Reader

    reader, questions = Reader(languages), []
    for each in gap.examples(_TITLE_CANDIDATES):
        text = masker.mask(each.search["query"])
        stems = reader.stems(text, each.search["language"])
        questions.append((text, [word for word, _key, _general in stems]))
    return title_from(questions, set(shared_words))


async def _best_articles(
    questions: Sequence[Asked], runtime: Runtime, maskers: Mapping[str, Masker]
) -> dict[int, Article]:
    best, day = {}, today()

    async def look(question: Asked) -> None:
        found = await search_again(question.search, runtime, maskers[question.session_id], day)
        if found.articles:
            best[question.id] = found.articles[0]

    with suppress(TimeoutError):
        async with asyncio.timeout(_SEARCH_SECONDS):
            await asyncio.gather(*map(look, questions))
    return best
