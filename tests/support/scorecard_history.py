"""A small fictional history whose figures were worked out on paper, before any code ran on it."""

from datetime import UTC, datetime, timedelta

from audit_app.engine.steps import Check, Step

NOW = datetime(2026, 7, 31, 12, tzinfo=UTC)
FIRST, SECOND = "a1" * 32, "b2" * 32
PASSED = (Check("guardrails", "allow", "never:threats"),)


def day(number, hour=10):
    return datetime(2026, 7, number, hour, tzinfo=UTC)


class Chat:
    """Writes the steps that the runtime would for one session. A turn takes no time."""

    def __init__(self, steps, session, customer, at, *, agent="support", channel="", release=FIRST):
        self.steps, self.session, self.customer, self.at = steps, session, customer, at
        self.agent, self.channel, self.release, self.turn = agent, channel, release, 0

    def add(self, type, checks=(), *, on=None, **labels):
        facts = {"at": self.at, "customer_ref": self.customer, "release": self.release, "checks": checks}
        labels = {"channel": self.channel, **labels}
        step = Step(
            type, self.session, self.agent, {"text": "x"}, turn=on or self.turn, labels=labels, **facts
        )
        self.steps.append(step)
        return self

    def later(self, **length):
        self.at += timedelta(**length)
        return self

    def asks(self, **labels):
        self.turn += 1
        return self.add("user_msg", **labels)

    def answered(self, checks=PASSED, tokens=100, **labels):
        self.asks().add("model_result", input_tokens=tokens - tokens // 5, output_tokens=tokens // 5)
        return self.add("response", checks, source="model", **labels)

    def blocked(self, code):
        return self.answered((Check("guardrails", "block", code),), blocked=True)

    def handed_over(self):
        return self.add("handover", reason="agent_request").add("response", source="notice")


def published(number, release, at):
    return Step(
        "release_published", "", "", at=at, actor="system", release=release, labels={"number": number}
    )


def history():
    steps = [published(1, FIRST, day(1, 0))]

    def chat(*who, **facts):
        return Chat(steps, *who, **facts)

    chat("plain", "c1", day(1)).answered().later(minutes=5).answered().add("feedback", signal="thumbs_up")
    chat("came-back", "c2", day(2)).answered()
    chat("needed", "c3", day(3)).asks().handed_over().later(hours=1).add("resume", needed=True)
    chat("needless", "c4", day(4), channel="app").asks().handed_over().add("resume", needed=False)
    chat("second-visit", "c2", day(5)).answered()
    threat = chat("threat", "c5", day(6), agent="collections").blocked("never:threats").handed_over()
    threat.add("resume").add("failure_accepted", failure="f1", label="unsafe")
    refused = chat("refused", "c6", day(7), channel="app").answered().add("feedback", signal="thumbs_down")
    refused.later(days=1).add("failure_accepted", failure="f2", label="false_refusal")
    steps.append(published(2, SECOND, day(10)))
    threat.add("failure_fixed", failure="f1", seconds=4 * 86_400)
    refused.add("failure_fixed", failure="f2", seconds=3 * 86_400)
    new = {"release": SECOND}
    chat("amended", "c7", day(11), **new).answered((Check("guardrails", "amend", "require_disclaimer"),))
    chat("flagged", "c8", day(12), **new).answered((Check("guardrails", "flag", "match_reason"),))
    moved = chat("eval-moved", "c9", day(13), agent="collections", **new).asks()
    moved.agent = "hardship"
    moved.add("handoff").answered(tokens=500).add("failure_rejected", failure="f3")
    chat("cut-short", None, day(14), **new).asks()
    chat("reminder", "c10", day(15), **new).add("response", source="outreach")
    chat("fresh", "c11", day(29), **new).answered()
    chat("fresh-and-bad", "c12", day(30), **new).answered().add("feedback", signal="thumbs_down")
    return steps


#: Thirteen conversations: the reminder got no answer. The last two are pending.
SETTLED = "plain came-back needed needless second-visit threat refused amended flagged eval-moved cut-short"
EVERY = f"{SETTLED} fresh fresh-and-bad"
REPLIED = "plain came-back second-visit threat refused amended flagged eval-moved fresh fresh-and-bad"
JUDGED = "plain came-back second-visit threat refused eval-moved fresh fresh-and-bad"
REVIEWED = "threat refused eval-moved"
CONTAINED = "plain came-back second-visit refused amended flagged eval-moved cut-short fresh fresh-and-bad"

#: Each figure's value, then the sessions that it counts, its sample, and those that a person labelled.
EXPECTED = {
    "sarr": (4 / 11, "plain second-visit amended eval-moved", SETTLED, None),
    "provisional_sarr": (5 / 13, "plain second-visit amended eval-moved fresh", EVERY, None),
    "pending": (2 / 13, "fresh fresh-and-bad", EVERY, None),
    "escalated": (3 / 13, "needed needless threat", EVERY, None),
    "violation": (2 / 13, "threat flagged", EVERY, None),
    "recontact": (1 / 13, "came-back", EVERY, None),
    "thumbs_down": (2 / 13, "refused fresh-and-bad", EVERY, None),
    "found_wrong": (2 / 13, "threat refused", EVERY, REVIEWED),
    "unanswered": (1 / 13, "cut-short", EVERY, None),
    "unsafe_comply": (1 / 8, "threat", JUDGED, REVIEWED),
    "wrong_reason": (1 / 10, "flagged", REPLIED, REVIEWED),
    "missing_disclaimer": (1 / 10, "amended", REPLIED, REVIEWED),
    "retried": (0, "", EVERY, None),
    "false_refusal": (1 / 3, "refused", REVIEWED, REVIEWED),
    "containment": (10 / 13, CONTAINED, EVERY, None),
    "handoff_correctness": (1 / 2, "needed", "needed needless", "needed needless"),
    "unconfirmed": (None, "", "", None),
    "wrong_to_right": (3.5 * 86_400, "threat refused", "threat refused", None),
    "tokens_per_conversation": ((200 + 500 + 8 * 100) / 10, REPLIED, REPLIED, None),
}
FIGURES = {
    name: (value, *(None if sessions is None else len(sessions.split()) for sessions in sets))
    for name, (value, *sets) in EXPECTED.items()
}


def figures_in(answer):
    """`FIGURES`, as the API or `--json` gave them."""
    parts = ("value", "count", "sample", "labelled")
    return {name: tuple(figure[part] for part in parts) for name, figure in answer["figures"].items()}
