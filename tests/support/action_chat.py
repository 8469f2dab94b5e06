"""One embedded conversation with the bank of `actions.py`, a scripted model and a clock that tests move."""

from datetime import UTC, datetime, timedelta

from tests.support.actions import write_action_bank
from tests.support.bank import calls, ran
from zolva import AgentApp
from zolva.bridge.fake import FakeAdapter
from zolva.handover import HandoverRef
from zolva.sessions import InMemorySessionStore


def start(name="card-dispute"):
    return calls("start_procedure", name=name)


def provide(**values):
    return calls("provide", values=values)


def pay(recipient="Ann Lee", amount="50", **more):
    return calls("send_money", recipient=recipient, amount=amount, **more)


class Chat:
    #: What each message carries, unless the test gives something else.
    sent_with = {"customer_ref": "c1"}

    def __init__(self, folder, *, model=None, **options):
        self.folder = folder
        self.model = model or FakeAdapter()
        self.now = datetime(2026, 7, 20, 10, tzinfo=UTC)
        self.sessions = InMemorySessionStore()
        self.tickets, self.steps = [], []
        self.release(**options)

    def release(self, **options):
        """Go on with the same conversation under other files."""
        self.app = AgentApp.from_config(
            write_action_bank(self.folder, **options),
            adapter=self.model,
            sessions=self.sessions,
            handover=self,
            clock=lambda: self.now,
        )
        self.app.add_recorder(self._record)

    async def _record(self, steps):
        self.steps.extend(steps)

    async def escalate(self, ticket):
        self.tickets.append(ticket)
        return HandoverRef(id=ticket.id)

    async def resume(self, ref, resolution):
        pass

    def wait(self, **time):
        self.now += timedelta(**time)

    async def say(self, text, *script, session="s1", **options):
        """Send a message. The model must use up `script`, and be asked for no more."""
        self.model.script = list(script)
        asked_before = len(self.model.calls)
        self.last = await self.app.respond("support", session, text, **{**self.sent_with, **options})
        assert len(self.model.calls) - asked_before == len(script), self.tickets[-1:] or self.last
        return self.last

    async def press(self, label, *script):
        [choice] = [each for each in self.last.choices if each.label.startswith(label)]
        return await self.say("", *script, choice=choice.id)

    async def decide(self, *script, approve=True):
        self.model.script = list(script)
        [approval] = await self.app.pending_approvals("s1")
        if approve:
            self.last = await self.app.approve("s1", approval.id, actor="user:staff")
        else:
            self.last = await self.app.deny("s1", approval.id, "No", actor="user:staff")
        return self.last

    @property
    def ran(self):
        return ran(self.folder)

    @property
    def told(self):
        """Everything in the model's latest request."""
        request = self.model.calls[-1]
        return "\n".join([request["system"], *(message.content for message in request["messages"])])

    def labels(self, kind, *names):
        found = [[step.labels.get(name) for name in names] for step in self.steps if step.type == kind]
        return [" ".join(filter(None, values)) for values in found]
