"""Detects that a customer is asking for a person, so that the handover does not depend on the model."""

import re
from collections.abc import Iterable, Iterator, Mapping

from agents_app.engine.bus import Bus, Verdict
from agents_app.engine.config import ConfigError, Document, WorkspaceSettings
from agents_app.engine.languages import languages_lacking
from audit_app.engine.steps import Step, StepType
from guardrails_app.engine import person_requests
from guardrails_app.engine.text import Phrase, TextForms, words
from guardrails_app.engine.wording import wording_warnings

CODE = "ask_for_person"

_REAL = r"(?:real|live|actual|human|living|proper|physical)"
# The article and adjectives that may come before a word for staff, as in "a real senior agent".
_WHICH = (
    r"(?:(?:an?|the|your|some|any|another|one of (?:your|the)) )?"
    rf"(?:(?:{_REAL}|life|senior|support|service|customer|care|bank|branch|"
    r"different|fraud|loan|mortgage|collections?|complaints?|disputes?|relationship|account|technical|"
    r"damn|bloody|fucking|freaking) ){0,3}"
)
# Nobody sends money to these, so "transfer to" or "I want" before one is enough to make a request.
_STAFF = (
    r"(?:humans?(?: beings?)?|operators?|represent[ai]tives?|reps?|supervisors?|managers?|agents?|"
    rf"{_REAL} (?:life )?(?:person|people|support|help|chat|assistance)|(?:someone|somebody) (?:real|human)|"
    r"members? of (?:your |the )?(?:staff|team)|(?:staff|team) members?|customer (?:service|support|care))"
)
_ANYONE = (
    rf"(?:{_STAFF}|person|people|some ?one|somebody|some1|any ?one|anybody|staff|advis[eo]rs?|employees?|"
    r"colleagues?|associates?|specialists?|executives?|officers?|bankers?|boss|support|team|"
    r"department|complaints|my (?:relationship|bank|branch|account) manager)"
)
# Customers also contact agents and people outside the bank, so "the agent" and "the person" do not count.
_ONE_OF_STAFF = (
    rf"(?!the (?:agent|manager|rep)|customer (?:service|support|care)(?! (?:agent|rep))){_WHICH}"
    rf"(?:{_STAFF}|advis[eo]r)"
)
_CONTACT = r"(?:contact|reach|reach out to|get in (?:touch|contact) with|get hold of|call|phone|ring|message)"
_WISH = (
    r"(?:(?:want|need|like|wish|trying|way|possible) to|wanna|let me|please|"
    r"(?:can|could|may|cant|how do|where do) (?:i|we|you)|i (?:cant|cannot))"
)
_BOT = r"(?:(?:an?|the|this|your) )?(?:stupid |useless )?(?:chat ?bot|bot|robot|machine|ai|computer)s?"
_TALK = r"(?:speak|speek|spk|talk|tlak|chat|communicate|(?:prefer|like) (?:speaking|talking|chatting))"
_POLITE = r"(?:please|pls|plz|now|right now|asap|thanks|thank you|just|hi|hello|ok|no|yes|immediately|urgent)"

_REQUEST = re.compile(
    r"\b(?:"
    + "|".join(
        (
            rf"{_TALK} (?:\w+ )?(?:(?:to|with|w|2) ){_WHICH}{_ANYONE}",
            rf"have a word with {_WHICH}{_ANYONE}",
            rf"(?:hand|pass|refer) (?:this|it) (?:over |on )?to {_WHICH}{_ANYONE}",
            rf"(?:reach|get hold of|get) (?:an? )?(?:human|{_REAL} (?:person|agent))",
            rf"{_WISH} (?:please |just )?(?:{_CONTACT}|get to|deal with) {_ONE_OF_STAFF}",
            rf"{_WISH} (?!message){_CONTACT} (?:some ?one|somebody)"
            r"(?= (?:about|at the bank|there|please|now)\b|$)",
            rf"(?:want|need|like) to {_CONTACT} customer (?:service|support|care)",
            rf"(?:is|are) (?:there )?{_WHICH}(?:humans?|{_REAL} (?:person|agents?)) (?:available|online)",
            r"(?:id like|would like|want|need) to be called back",
            r"(?:someone|somebody) from (?:the bank|your team) (?:please )?(?:call|ring|phone|contact) me",
            r"(?:where is|wheres) (?:an?|the) human|are there any (?:humans|real people)",
            rf"(?:speak|talk) {_WHICH}{_STAFF}",
            rf"(?:discuss|go over|take) (?:this|it) (?:up )?with {_WHICH}{_ANYONE}",
            r"(?:connect|transfer|put|pass|hand|switch|forward|route|direct|send|get|escalate|refer|patch) "
            rf"(?:me|us|(?:this|my|the) (?:chat|call|conversation|case|complaint)) "
            rf"(?:(?:through|over|on|off|in touch|in contact) )?(?:to|with) {_WHICH}{_ANYONE}",
            rf"(?:be|get) (?:connected|put through|put in touch|through) (?:to|with) {_WHICH}{_ANYONE}",
            rf"(?:connect|escalate|escalate (?:this|it)) (?:to|with) {_WHICH}{_ANYONE}",
            rf"(?:transfer|transferred|switch|hand over) to {_WHICH}(?!agent|manager){_STAFF}",
            rf"i (?:\w+ ){{1,3}}be transferred to {_WHICH}{_ANYONE}",
            r"(?:want|wanna|need|(?:id|would) like|prefer|demand|request|require|asked for|asking for|"
            r"(?:get|give|find) me|gimme|(?:can|could|may) i (?:please )?(?:get|have|reach)|rather have) "
            rf"(?:{_WHICH}{_STAFF}|a person)"
            r"(?! (?:number|fee|account|code|id|rate|apr|example|to person|cheque|check|banking))",
            rf"(?:want|need|like|get|request) (?:some |an? )?"
            rf"(?:help|assistance|call ?back|call) from {_WHICH}"
            rf"(?:{_STAFF}|person|staff|team)",
            rf"(?:complain|complaint) (?:to|with) {_WHICH}(?:{_STAFF}|person)",
            r"(?:get|find) me (?:some ?one|somebody)(?= (?:else|who|now|please|to)\b|$)",
            rf"is there (?:an? |any )?(?:human|{_REAL} (?:person|agent))",
            rf"(?:{_ANYONE}) (?:that |who )?i (?:can|could) (?:speak|talk|chat) (?:to|with)",
            r"(?:someone|somebody|a person|a human) to (?:speak|talk) (?:to|with)",
            rf"(?:can|could|have|get|let|want|need|like) {_WHICH}{_ANYONE} "
            r"(?:please |to )?(?:call|ring|phone) me",
            rf"(?:can|could|have|let) {_WHICH}(?:{_STAFF}|person) (?:please )?"
            r"(?:help|take over|look|handle|assist)",
            rf"(?:put|get|bring) {_WHICH}(?:{_STAFF}|person) (?:on|in|here)",
            r"(?:dont want|do not want|refuse|tired of|sick of|stop|done) (?:to )?"
            r"(?:(?:talk|speak|chat|deal)(?:t?ing)? (?:to|with) )?(?:an?|this) (?:chat ?bot|bot|robot)",
            rf"(?:dont want to|do not want to|refuse to|tired of|sick of) "
            rf"(?:talk|speak)(?:ing)? (?:to|with) {_BOT}",
        )
    )
    + r")\b"
)
#: A whole message that only names staff: "Agent, please".
_ALONE = re.compile(
    rf"(?:{_POLITE} ){{0,3}}(?:{_WHICH}(?:{_STAFF}|person|advis[eo]r) ){{1,5}}(?:{_POLITE} ){{0,3}}"
)
_POLITELY = re.compile(rf"{_WHICH}(?:{_STAFF}|person) (?:please|pls|plz|now)")
#: These words ask for a person only when they are a whole clause: "This is useless. Human."
_COMMAND = re.compile(
    rf"(?:{_POLITE} ){{0,3}}(?:(?:{_REAL} )?(?:human|operator|representative)|{_REAL} (?:agent|person)"
    r"|escalate(?: this| it)?|transfer me|call me back|no more (?:chat ?)?bots?)"
    rf"(?: {_POLITE}){{0,3}}"
)
_BEFORE_PLEASE = re.compile(r",(?= ?(?:please|pls|plz|now)\b)", re.IGNORECASE)

# Words just before a request that negate it. "Why won't you let me" and "if you don't" do not.
# "Do I need to speak to..." asks whether one must. "How do I speak to..." is a request: see `_HOW`.
_NEGATION = re.compile(
    r"\b(?:(?<!if you )(?<!why )(?:dont|do not|didnt|did not|never|no longer|not|wouldnt)"
    r"(?: (?:really|even|actually|think i|want|wanna|need|wish|have|like|ask|asking|looking|trying|going|"
    r"you|to|for)){0,5}"
    r"|no need (?:for (?:you |me )?)?(?:to)?|without (?:having|needing) to|wont need to"
    r"|(?:do|will|would) i (?:really )?(?:need|have) to|do i|should i|did you) ?$"
)
#: Questions that end like a negation, but that ask how to reach a person.
_HOW = re.compile(
    r"\b(?:(?:how|where)(?: (?!come)\w+){0,3} (?:do|should) i(?: (?:need|have) to)?"
    r"|(?:can|could|may) i not) ?$"
)
_CLAUSE_END = re.compile(r"[.,;!?]+(?:\s|$)")


def _is_negated(before: str) -> bool:
    in_english = bool(_NEGATION.search(before)) and not _HOW.search(before)
    return in_english or person_requests.ends_in_negation(before)


_Phrases = Iterable[str] | Mapping[str, Iterable[str]]


def _texts(phrases: _Phrases) -> list[str]:
    lists = list(phrases.values()) if isinstance(phrases, Mapping) else [phrases]
    if any(isinstance(each, str) for each in lists):
        raise ConfigError("The phrases that ask for a person must be a list, not one text")
    return [text for each in lists for text in each]


def warn_of_missing_languages(settings: WorkspaceSettings, document: Document) -> None:
    """Warn of each of the workspace's languages in which no request for a person is recognised."""
    handover, languages = settings.handover, settings.languages
    if handover.phrases == [] and not handover.extra_phrases:  # The bank has turned the check off.
        return
    built_in = dict.fromkeys(("en", *person_requests.LANGUAGES), True)
    first = built_in if handover.phrases is None else handover.phrases
    lacking = set(languages_lacking(first, languages)) & set(
        languages_lacking(handover.extra_phrases, languages)
    )
    known = {tag: tag not in lacking for tag in languages}
    at = ("languages",) if handover.phrases is None else ("handover", "phrases")
    advice = "such a request is left to the model. Add some under handover.extra_phrases"
    for warning in wording_warnings("a request for a person", known, languages, advice):
        document.warn(at, warning)


class AskForPerson:
    """A hook that hands the conversation over when a customer's message asks for a person.

    `phrases` replaces the built-in wording. `extra_phrases` adds to it. Each is a list, or a list for each
    language. Every language's phrases are looked for in every message.
    """

    def __init__(self, phrases: _Phrases | None = None, extra_phrases: _Phrases = ()) -> None:
        texts = [*_texts(() if phrases is None else phrases), *_texts(extra_phrases)]
        self._builtin = phrases is None
        try:
            self._phrases = [Phrase(text) for text in texts]
        except ValueError as error:
            raise ConfigError(f"A phrase that asks for a person cannot be used: {error}") from None

    def attach(self, bus: Bus) -> None:
        bus.on(self, name=CODE, vetoes={StepType.USER_MSG}, steps={StepType.USER_MSG})

    def __call__(self, step: Step) -> Verdict | None:
        if self.matches(str(step.data.get("text") or "")):
            return Verdict(False, "The customer asked for a person", code=CODE, then="person")
        return None

    def matches(self, text: str) -> bool:
        forms = TextForms(text)
        whole = forms.rendered_words
        if self._builtin and (_ALONE.fullmatch(whole + " ") or person_requests.only_names_staff(whole)):
            return True
        if any((0, len(whole)) in phrase.spans(whole) for phrase in self._phrases):
            return True
        clauses = _CLAUSE_END.split(_BEFORE_PLEASE.sub(" ", forms.rendered))
        for clause in map(words, clauses):
            if self._builtin and (_POLITELY.fullmatch(clause) or _COMMAND.fullmatch(clause)):
                return True
            if self._builtin and person_requests.is_request(clause):
                return True
            if any(not _is_negated(clause[max(0, at - 64) : at]) for at in self._starts(clause)):
                return True
        # A bank's own phrase may contain a comma or a full stop, and so span several clauses.
        return any(_CLAUSE_END.search(each.text) and forms.mentions(each) for each in self._phrases)

    def _starts(self, clause: str) -> Iterator[int]:
        """Yield the offset of each request in the clause, negated or not."""
        if self._builtin:
            yield from (found.start() for found in _REQUEST.finditer(clause))
        for phrase in self._phrases:
            yield from (start for start, _ in phrase.spans(clause))
