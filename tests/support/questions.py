"""The bank of `tests.support.knowledge` on the server, for tests of what its customers asked."""

import re
from datetime import timedelta
from html import unescape
from urllib.parse import unquote

from django.utils import timezone

from tests.support.knowledge import FEES, knowledge_files, searches
from tests.support.served_actions import ServedBank, words_of

GAPS = "/knowledge/gaps/"
SORRY = "I have nothing on that."
CITING = f"The fee for a wire is $25. [source: {FEES}]"


class AskedBank(ServedBank):
    def __init__(self, folder, files=(), **more):
        super().__init__(folder, knowledge_files(files, **more))

    def ask(self, query, *then, session="s1", **body):
        """The model searches for the customer's words. `then` is the rest of its script."""
        body = {"customer_ref": f"c-{session}", **body}
        return self.say(query, searches(query), *(then or [SORRY]), session=session, **body)

    def gaps(self, query="", role="compliance"):
        """The heading of each gap on the page, with its number of conversations."""
        found = re.findall(r"<h2 id=\"gap-.*?>(.*?)</h2>\s*<span.*?>([\d,]+) ", self.page(GAPS + query, role))
        return [(unescape(heading), int(count.replace(",", ""))) for heading, count in found]

    def reasons(self):
        return [gap["reasons"] for gap in self.get("knowledge/gaps")["results"]]

    def titles(self):
        """What each **Write an article** would put in its URL."""
        return [
            unquote(title) for title in re.findall(r'/knowledge/new/\?[^"]*title=([^"]*)"', self.page(GAPS))
        ]

    def text(self, path=GAPS, role="compliance"):
        return words_of(self.page(path, role))


def store_questions(*queries, ago=timedelta(), agent="support", prefix="past"):
    """A conversation for each query, in which nothing was found. It is quicker than a turn."""
    from agents_app.conversations.models import Conversation, conversation_id
    from audit_app.engine.steps import Step
    from audit_app.services import record

    at, sessions = timezone.now() - ago, [f"{prefix}-{number}" for number in range(len(queries))]
    Conversation.objects.bulk_create(
        Conversation(id=conversation_id(each), session_id=each, customer_ref=f"c-{each}", agent=agent)
        for each in sessions
    )
    record(
        *(
            Step("knowledge_search", session, agent, {"query": query, "articles": []}, at=at, turn=1)
            for session, query in zip(sessions, queries, strict=True)
        )
    )
