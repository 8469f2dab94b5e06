"""Reads past steps from the audit log a page at a time, each with its conversation as it was then."""

import json
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Max, Min

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.engine.limits import Limits
from audit_app.chain import server_log
from audit_app.damage import known_damage
from audit_app.engine.rows import Col, Row, StoredRow, decode_row, time_text
from audit_app.models import AuditRow
from audit_app.stores import OrmAuditStore
from guardrails_app.engine.impact.past_conversation import STEP_TYPES, PastConversation

PAGE = 1000
#: The most conversations kept in memory. One that was evicted is read again if it has more steps.
MAX_CACHED = 2000


def numbers_since(start: datetime) -> range:
    bounds = AuditRow.objects.filter(at__gte=time_text(start)).aggregate(first=Min("seq"), last=Max("seq"))
    return range(bounds["first"] or 1, (bounds["last"] or 0) + 1)


class HistoryPage:
    """The stored rows that matter to rules. Iterating over them makes no database query."""

    def __init__(self, stored: Iterable[StoredRow]) -> None:
        left_out = known_damage().left_out()
        relevant = [row for row in stored if row[Col.TYPE] in STEP_TYPES and row[Col.SEQ] not in left_out]
        # The conversation, the customer and the actor are each stored as an id.
        ids = {id for row in relevant for id in row[Col.CONVERSATION : Col.HEADER]}
        self._names = names = server_log().names(ids)
        self._stored = [row for row in relevant if names.get(row[Col.CONVERSATION])]
        #: Each conversation's id in the log, and its session id.
        self.sessions = {row[Col.CONVERSATION]: names[row[Col.CONVERSATION]] for row in self._stored}

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows that are readable and not erased.

        They are decoded one at a time, so that they do not pile up and trigger garbage collection.
        """
        rows = (decode_row(stored, self._names) for stored in self._stored)
        return (row for row in rows if _is_readable(row) and row.header.conversation in self.sessions)


def _is_readable(row: Row) -> bool:
    return not row.erased and not row.problem


def read(numbers: Sequence[int]) -> Iterator[Row]:
    for start in range(0, len(numbers), PAGE):
        stored = OrmAuditStore().read_numbered(numbers[start : start + PAGE])
        yield from HistoryPage(sorted(stored, key=lambda row: row[Col.SEQ]))


def page(numbers: range) -> HistoryPage:
    stored = OrmAuditStore().read(numbers.start - 1, len(numbers))
    return HistoryPage(row for row in stored if row[Col.SEQ] in numbers)


def states(session_ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    found = Conversation.objects.filter(pk__in=[conversation_id(session) for session in session_ids])
    return {session: json.loads(state) for session, state in found.values_list("session_id", "state")}


def conversations_before(sessions: Mapping[str, str], number: int) -> dict[str, PastConversation]:
    """These conversations as they were before row `number`, by their ids in the log."""
    known, turns = states(sessions.values()), Limits.from_env().history_turns
    pasts = {
        key: PastConversation(known.get(session, {}).get("timezone"), turns)
        for key, session in sessions.items()
    }
    earlier = AuditRow.objects.filter(conversation__in=list(sessions), seq__lt=number).values_list(
        "seq", "type"
    )
    for row in read(sorted(seq for seq, kind in earlier if kind in STEP_TYPES)):
        pasts[row.header.conversation].advance(row.step)
    return pasts


class ConversationCache:
    def __init__(self) -> None:
        self._pasts: OrderedDict[str, PastConversation] = OrderedDict()

    def of(self, page: HistoryPage, first: int) -> Mapping[str, PastConversation]:
        """The conversations of a page that starts at row `first`.

        The caller must advance them through the page, and must ask for pages in order.
        """
        while len(self._pasts) > MAX_CACHED:
            self._pasts.popitem(last=False)
        if unknown := {key: session for key, session in page.sessions.items() if key not in self._pasts}:
            self._pasts.update(conversations_before(unknown, first))
        for key in page.sessions:
            self._pasts.move_to_end(key)
        return self._pasts
