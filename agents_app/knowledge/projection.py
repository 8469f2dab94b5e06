"""Keeps the questions and the counts of citations in step with the audit log, in the same transaction."""

from collections import Counter
from collections.abc import Sequence

from agents_app.engine.knowledge.scope import day_of
from agents_app.engine.orchestrator import TurnStatus
from agents_app.engine.tickets import HandoverReason
from agents_app.knowledge.models import CitationCount, Question, Reason, Search
from agents_app.releases import live
from audit_app.engine.steps import FeedbackSignal, ResponseSource, Step, StepType

QUESTION_TYPES = (
    StepType.KNOWLEDGE_SEARCH,
    StepType.TOOL_RESULT,
    StepType.RESPONSE,
    StepType.HANDOVER,
    StepType.FEEDBACK,
)
MAX_SEARCHES = 5
MAX_QUERY_CHARS = 500
MAX_FOUND = 20
#: A request for a person counts against the last question, if that was at most this many turns before.
PERSON_WITHIN_TURNS = 2
#: No article would have prevented these handovers, and an outage would make every question a gap.
_FAULTS = frozenset(
    {
        HandoverReason.AGENT_PAUSED,
        HandoverReason.DELIVERY_FAILED,
        HandoverReason.HOOK_ERROR,
        HandoverReason.INTERNAL_ERROR,
        HandoverReason.INTERRUPTED,
        HandoverReason.OUTREACH_BLOCKED,
        HandoverReason.PROVIDER_ERROR,
        HandoverReason.TIMEOUT,
        HandoverReason.TOOL_ERROR,
        HandoverReason.TOOL_OUTCOME_UNKNOWN,
    }
)

_Questions = dict[tuple[str, int], Question]


def store_questions(steps: Sequence[Step]) -> None:
    """Whoever records a conversation's step holds its lock, so nobody else changes its questions."""
    has_search = any(step.type == StepType.KNOWLEDGE_SEARCH for step in steps)
    if not has_search and live.has_no_articles():
        return
    steps = [step for step in steps if step.turn and _may_concern_a_question(step)]
    if not steps:
        return
    stored = Question.objects.filter(
        session_id__in={step.session_id for step in steps},
        turn__in={turn for step in steps for turn in _turns_of(step)},
    )
    questions = {(each.session_id, each.turn): each for each in stored}
    before = {key: _facts(each) for key, each in questions.items()}
    for step in steps:
        if question := _question_of(step, questions):
            _apply(step, question)
    Question.objects.bulk_update(
        [questions[key] for key, facts in before.items() if _facts(questions[key]) != facts],
        ["searches", "found", "reasons"],
    )
    Question.objects.bulk_create(each for key, each in questions.items() if key not in before)


def _may_concern_a_question(step: Step) -> bool:
    if step.type == StepType.TOOL_RESULT:
        return bool(step.data.get("articles"))
    return step.type != StepType.RESPONSE or _was_sent(step)


def _was_sent(response: Step) -> bool:
    """A draft that a rule stopped is recorded as a response too, but has no status."""
    return "status" in response.labels


def _asks_for_person(step: Step) -> bool:
    return step.type == StepType.HANDOVER and step.labels.get("reason") == HandoverReason.CUSTOMER_REQUEST


def _turns_of(step: Step) -> range:
    """The turns whose question the step may concern, latest first."""
    turn = step.turn or 0
    earliest = max(turn - PERSON_WITHIN_TURNS, 0) if _asks_for_person(step) else turn
    return range(turn, earliest - 1, -1)


def _question_of(step: Step, questions: _Questions) -> Question | None:
    for turn in _turns_of(step):
        if question := questions.get((step.session_id, turn)):
            return question
    if step.type != StepType.KNOWLEDGE_SEARCH:
        return None
    turn = step.turn or 0
    question = questions[step.session_id, turn] = Question(
        session_id=step.session_id, turn=turn, agent=step.agent, at=step.at, reasons=Reason.NOTHING_FOUND
    )
    return question


def _facts(question: Question) -> tuple[object, ...]:
    return len(question.searches), list(question.found.items()), question.reasons


def _apply(step: Step, question: Question) -> None:
    reasons = Reason(question.reasons)
    if step.type == StepType.KNOWLEDGE_SEARCH:
        _add_search(step, question)
    elif step.type == StepType.TOOL_RESULT:
        question.found = dict(list((question.found | step.data["articles"]).items())[:MAX_FOUND])
    elif step.type == StepType.RESPONSE:
        reasons = _after_response(step, reasons, has_found=bool(question.found))
    elif step.type == StepType.FEEDBACK:
        reasons = _after_feedback(step, reasons)
    elif _asks_for_person(step):
        reasons |= Reason.ASKED_FOR_PERSON
    elif step.labels.get("reason") not in _FAULTS:
        reasons |= Reason.HANDED_OVER
    if question.found:
        reasons &= ~Reason.NOTHING_FOUND
    question.reasons = reasons.value


def _add_search(step: Step, question: Question) -> None:
    query = " ".join(str(step.data.get("query", "")).split())[:MAX_QUERY_CHARS]
    search = Search(agent=step.agent, query=query, language=step.data.get("language"))
    if search not in question.searches and len(question.searches) < MAX_SEARCHES:
        question.searches.append(search)
    # The tool's result has the hashes.
    for path in step.data.get("articles", ())[: MAX_FOUND - len(question.found)]:
        question.found.setdefault(path, "")


def _after_response(step: Step, reasons: Reason, *, has_found: bool) -> Reason:
    if step.labels["status"] == TurnStatus.BLOCKED:
        return reasons | Reason.BLOCKED
    if step.data.get("citations"):
        return reasons & ~Reason.NOTHING_FOUND
    if has_found and step.labels.get("source") == ResponseSource.MODEL:
        return reasons | Reason.NOT_CITED
    return reasons


def _after_feedback(step: Step, reasons: Reason) -> Reason:
    match step.labels.get("signal"):
        case FeedbackSignal.THUMBS_DOWN:
            return reasons | Reason.THUMBS_DOWN
        case FeedbackSignal.THUMBS_UP:
            return reasons & ~Reason.THUMBS_DOWN
        case FeedbackSignal.FLAG:
            return reasons | Reason.FLAGGED
    return reasons


def count_citations(steps: Sequence[Step]) -> None:
    """A row that another transaction holds is passed over, so two replicas never wait or deadlock here."""
    counts = Counter(
        (day_of(step.at), article)
        for step in steps
        if _was_sent(step)
        for article in {citation["article"] for citation in step.data.get("citations", ())}
    )
    if not counts:
        return
    free_rows = CitationCount.objects.select_for_update(skip_locked=True).filter(
        day__in={day for day, _article in counts}, article__in={article for _day, article in counts}
    )
    changed = []
    for row in free_rows:
        if count := counts.pop((row.day, row.article), 0):
            row.count += count
            changed.append(row)
    CitationCount.objects.bulk_update(changed, ["count"])
    CitationCount.objects.bulk_create(
        CitationCount(day=day, article=article, count=count) for (day, article), count in counts.items()
    )
