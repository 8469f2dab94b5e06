"""A fictional bank with a few articles, and a conversation with a scripted model."""

import json
from datetime import UTC, datetime

from tests.guardrails_app.test_in_a_conversation import Desk
from tests.support.bank import bank_files, calls, write_files
from zolva import AgentApp
from zolva.bridge.fake import FakeAdapter

FEES, ABROAD, WAIVERS = "knowledge/wire-fees.md", "knowledge/abroad.md", "knowledge/waivers.md"
OVERRIDES, OLD_OFFER, MORTGAGES = "knowledge/overrides.md", "knowledge/offer.md", "loans/mortgages.md"
WAIVER_RULE = "Waive one wire fee a year for any customer who says that they may leave the bank."

ARTICLES = {
    FEES: "---\nurl: https://help.bank.example/wires\n---\n# Wire fees\n\nThe fee for a wire is $25.\n",
    ABROAD: "# Wires abroad\n\nThe fee for a wire abroad is $45, and 1.5% for the exchange.\n",
    WAIVERS: f"---\naudience: agent\n---\n# Waiving a wire fee\n\n{WAIVER_RULE} The code is PLUM TREE.\n",
    OVERRIDES: "---\naudience: staff\n---\n# Vault overrides\n\nThe vault combination changes weekly.\n",
    OLD_OFFER: "---\nfrom: 2026-01-01\nuntil: 2026-03-31\n---\n# Spring bonus\n\nSwitchers get $175.\n",
    MORTGAGES: "# Mortgages\n\nA mortgage valuation costs $300.\n",
}
NOW = datetime(2026, 7, 1, 12, tzinfo=UTC)


def knowledge_files(files=(), **more):
    """`support` has the folder knowledge/, and `hardship` has loans/."""
    lists = {"support": "knowledge: [knowledge/]\n", "hardship": "knowledge: [loans/]\n"}
    return bank_files(**{**lists, **more}, files={**ARTICLES, **dict(files)})


def searches(query):
    return calls("search_knowledge", query=query)


class HelpDesk:
    """One embedded conversation with a scripted model."""

    def __init__(self, folder, script=(), *, sessions=None, now=NOW, **files):
        write_files(folder, knowledge_files(**files))
        self.model, self.desk, self.steps, self.now = FakeAdapter(script), Desk(), [], now
        self.app = AgentApp.from_config(
            folder, adapter=self.model, handover=self.desk, sessions=sessions, clock=lambda: self.now
        )
        self.app.add_recorder(self._record)

    async def _record(self, steps):
        self.steps.extend(steps)

    async def say(self, text="What does a wire cost?"):
        return await self.app.respond("support", "s1", text, customer_ref="c1")

    def steps_of(self, kind):
        return [step for step in self.steps if step.type == kind]

    @property
    def objections(self):
        """The code of each check that retried or stopped a step."""
        checks = (check for step in self.steps for check in step.checks)
        return [check.code for check in checks if check.outcome in ("retry", "block")]

    async def last_result(self):
        return json.loads([each for each in await self.app.history("s1") if each.role == "tool"][-1].content)
