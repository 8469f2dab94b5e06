"""Finds passwords. They have no fixed format, so context must tell "is hunter2" from "is wrong"."""

import re
from collections.abc import Iterator

from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.spans import Span
from guardrails_app.engine.redaction.vocabulary import IS, OWNER

_ORDINARY = """wrong right correct incorrect invalid valid fine okay good weak strong short long safe unsafe
    secure insecure private secret confidential personal same different gone lost forgotten forgot stolen
    broken reset unknown known blank empty hidden null none true false active ready unique case-sensitive
    mandatory optional temporary simple complex easy hard difficult rubbish here there what this that mine
    yours then again still also never always please thanks sorry sure nope yeah help hello stop cancel human
    yes yep yup no ok alright maybe proceed continue confirm done don't can't
    agent operator settings security password passcode incorrecta incorrecto correcta errada incorreta
    inválida mala faux falsch richtig korrekt ungültig sicher abgelaufen vergessen gesperrt sbagliata errata
    scaduta fout onjuist verlopen galat"""
_NOT_PASSWORDS = frozenset(_ORDINARY.split())
#: Endings of words that describe a password: expired, missing, bloqueada, expiré.
_DESCRIBES = re.compile(r"(?:[^e]ed|ing|ly|[ai]ble|less|[ai]d[ao]|ée?)\Z")
#: Markers, placeholders, hidden text, links, email addresses, dates and quantities.
_SOMETHING_ELSE = re.compile(
    r"\\?\[.*|[\W_x]+|(?:https?:|www\.).*|[^@]+@[a-z-]+(?:\.[a-z]{2,})+|[0-9]{1,4}(?:[/:-][0-9]{1,4})+"
    r"|[0-9]+-?(?:times|(?:second|min|minute|hour|hr|day"
    r"|week|month|year|digit|char|character|step)s?|[ap]m|th)|24x7|(?:dd|mm|yy|[/-]){2,6}"
)
_UNLIKE_A_WORD = re.compile(r"[0-9]|[a-z][A-Z]|\w[!@#$%^&*_+=]+\w|^[@#$]\w")

_OF = "for|on|to|of|de|del|para|pour|für|da|do"
#: What follows the word for a password in every wording below. It has no look-around, so RE2 can run it.
MAY_FOLLOW = rf"[^a-z ]| [:=-]| (?:{IS}|{_OF}|should|will|as|from)[^a-z]| \s*\S*[0-9]"
_WHICH = rf"(?: (?:{_OF})(?: [^\s.,;!?]++){{1,4}}?)??"
_STATED = re.compile(
    rf"{_WHICH}(?:(?: (?:{IS}|should be|will be)|'s)(?: (?:now|just|still|actually))?"
    r"(?:\s*+[:=-]\s*+|[.,]*+\s++)"
    r"|[\"'*]{0,2} ?(?:[:=]|- )\*{0,2}\s*+)"
)
_CHANGED_TO = re.compile(r" (?:to|as|from) ")
_CHANGE = re.compile(r"\b(?:chang|set|reset|updat)[a-z]* (?:\w+ ){0,3}\Z")
_UNSTATED = re.compile(r"\s++")
_VALUE = re.compile(r"[\"'“‘`](?P<quoted>[^\n]{4,128}?)[\"'”’`](?!\w)|(?P<word>\S{4,128}+)")
_NEXT_VALUE = re.compile(r",? (?:to|or) ")
_CLAUSE_END = re.compile(
    r"[.,;!]|[ \t]*+(?:\n|\Z)| (?:and|but|so|can|could|please|thanks|y|et|und|e|hai|है)\b"
)
#: The bank says "your password is private". It does not tell a customer a password that is a plain word.
_YOURS = re.compile(r"\b(?:your|an?|su|tu|sua|votre|ihr|dein|uw) (?:\w+ ){0,2}\Z")
_VALUE_FIRST = re.compile(rf"(?<!\S)(\S{{4,64}}) (?:{IS}) (?:(?:{OWNER}) ){{1,2}}\Z")
_ANSWER = re.compile(r"\s*+(?:(?:ok|sure|yes),? )?(?:(?:it is|it's|its|es|c'est|é) )?(\S{4,128}+)\s*+")


def is_possible(word: str) -> bool:
    """False for text that can stand where a password would but is not one, such as "wrong" or a link."""
    word = word.lower()
    bare = word.strip("!?*_")
    if _SOMETHING_ELSE.fullmatch(word) or bare in _NOT_PASSWORDS:
        return False
    return not (bare.isalpha() and _DESCRIBES.search(bare))


def named_at(normalised: NormalisedText, start: int, end: int) -> Iterator[Span]:
    """Yield the passwords beside the word for "password" that runs from `start` to `end`."""
    text, reach = normalised.text, max(0, start - 96)
    gap = _STATED.match(text, end)
    if not gap and _CHANGE.search(text, reach, start):
        gap = _CHANGED_TO.match(text, end)
    if gap:
        found = _stated(normalised, gap.end(), plain_words=not _YOURS.search(text, reach, start))
    else:
        space = _UNSTATED.match(text, end)
        found = _with_digit(normalised, space.end()) if space else None
    if found:
        yield found
        more = _NEXT_VALUE.match(text, found.end)
        other = _with_digit(normalised, more.end()) if more else None
    else:
        before_the_name = _VALUE_FIRST.search(text, reach, start)
        other = _with_digit(normalised, before_the_name.start()) if before_the_name else None
    if other:
        yield other


def in_answer(normalised: NormalisedText) -> list[Span]:
    """A message that is one word could be the password that the bank asked for."""
    answer = _ANSWER.fullmatch(normalised.text)
    found = _word(normalised, answer.start(1)) if answer else None
    return [found] if found else []


def _stated(normalised: NormalisedText, at: int, *, plain_words: bool) -> Span | None:
    value = _VALUE.match(normalised.text, at)
    if value and value["quoted"]:
        found = Span(*value.span("quoted"), "password") if is_possible(value["quoted"]) else None
    else:
        found = _word(normalised, at)
    if not (value and found) or _UNLIKE_A_WORD.search(normalised.as_written(found)):
        return found
    ends_clause = value["quoted"] or _CLAUSE_END.match(normalised.text, found.end)
    return found if plain_words and ends_clause else None


def _with_digit(normalised: NormalisedText, at: int) -> Span | None:
    found = _word(normalised, at)
    return found if found and any(map(str.isdigit, normalised.text[found.start : found.end])) else None


def _word(normalised: NormalisedText, at: int) -> Span | None:
    value = _VALUE.match(normalised.text, at)
    word = value[0].rstrip(".,;") if value else ""
    return Span(at, at + len(word), "password") if len(word) >= 4 and is_possible(word) else None
