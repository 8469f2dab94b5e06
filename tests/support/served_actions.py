"""The bank of `tests.support.actions` on the server, for tests of what staff are then shown."""

import asyncio
import re
from datetime import timedelta
from html import unescape

from audit_app.engine.steps import Step, utc_now
from tests.support.accounts import signed_in
from tests.support.actions import action_files
from tests.support.bank import calls, says
from tests.support.desk import Model, act, settled
from tests.support.server import publish, running

START = calls("start_procedure", name="card-dispute")
PAY = calls("send_money", recipient="Ann Lee", amount="50")


def provide(transaction_id):
    return calls("provide", values={"transaction_id": transaction_id})


def words_of(html):
    """A page's text, on one line."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def record_run(run, *steps, ago=timedelta(), agent="support", **last):
    """Rows as a turn writes them. `last` are the labels of a row that follows the last step."""
    from audit_app.services import record

    def row(step, **labels):
        where = {"procedure": "card-dispute", "run": run, "step": step}
        at = utc_now() - ago
        record(Step("procedure", run, agent, at=at, turn=1, customer_ref=f"c-{run}", labels=where | labels))

    row(steps[0], event="started")
    for step in steps:
        row(step, event="entered")
    if last:
        row(steps[-1], **last)


class ServedBank:
    """Needs `transactional_db`. Each call runs the server for as long as it takes."""

    def __init__(self, folder, files=None):
        from zolva_site.keys import issue

        self.folder, self.model = folder, Model()
        self.key = issue("crm", ["chat", "desk", "read"], "system").token
        self.release(files or action_files())

    def release(self, files):
        publish(files, self.folder, adapter=self.model)

    def _serve(self, work, *, jobs=False):
        async def run():
            async with running(self.key, jobs=jobs) as client:
                response = await work(client)
                await settled()
                return response

        response = asyncio.run(run())
        assert response.is_success, response.text
        return response.json()

    def say(self, text, *script, session="s1", **body):
        """`script` is what the model answers. Without `text`, give a `choice`."""
        self.model.script = [says(each) if isinstance(each, str) else each for each in script]
        body = {"session_id": session, "customer_ref": "c1", **({"text": text} if text else {}), **body}
        body = {name: value for name, value in body.items() if value is not None}
        self.last = self._serve(lambda client: client.post("/api/v1/agents/support/messages", json=body))
        assert self.model.script == [], self.last
        return self.last

    def press(self, position, *script, **options):
        return self.say(None, *script, choice=self.last["choices"][position]["id"], **options)

    def get(self, path, **query):
        return self._serve(lambda client: client.get(f"/api/v1/{path}", params=query))

    def post(self, path, **body):
        return self._serve(lambda client: client.post(f"/api/v1/{path}", json=body))

    def decide(self, ticket_id, action, **body):
        return self._serve(lambda client: act(client, ticket_id, action, **body), jobs=True)

    def take_over(self, session="s1"):
        from agents_app.conversations.models import conversation_id
        from agents_app.desk import services

        return services.take_over(conversation_id=conversation_id(session), actor="key:crm").id

    def page(self, path, role="compliance"):
        response = signed_in(role).get(path)
        assert response.status_code == 200, response.status_code
        return response.text

    def timeline(self, session="s1"):
        from agents_app.conversations.links import conversation_url

        return words_of(self.page(conversation_url(session)))
