"""Finds where a reply commits a person to the conversation, as in "I am passing you to a colleague"."""

import re
from collections.abc import Iterator
from functools import cache

from guardrails_app.engine.deeds.promise_wording import OTHER_MATTERS, WORDING
from guardrails_app.engine.deeds.statements import NEGATION, Mention

_SENTENCE = re.compile(r"[^ .?][^.?]*")
_NEGATED = re.compile(rf" {NEGATION} ")
_OTHER_MATTER = re.compile(rf" (?:{'|'.join(OTHER_MATTERS)}) ")
# "To check if" is no condition, and neither is a courtesy such as "if you hold on".
_IF = (
    r"(?<!check)(?<!see)(?<!confirm)(?<!sorry)(?<!ver)(?<!comprobar)(?<!verifier)(?<!voir) "
    r"(?:if|unless|should you|si|se (?:nao|voce|quiser|preferir|precisar|isso|o|a)|"
    r"caso (?:voce|nao|precise|queira)|"
    r"wenn|falls|अगर|यदि|चाहें|agar) (?!that is (?:ok|all)|you "
    r"(?:hold|wait|do not mind|(?:can|could) (?:hold|wait)))"
)
_EARLIER_CONDITION = re.compile(rf"{_IF}(?:(?! but | so )[^.?])*$")
_LATER_CONDITION = re.compile(rf"(?:(?! and | who )[^.,?])*?(?: ,)?{_IF}")
_TAG_QUESTION = re.compile(r" (?:ok|okay|alright|vale|ta|accord)$")


def is_commitment(mention: Mention) -> bool:
    """False for an offer, a question, a denial, or something that happens only on a condition."""
    if mention.ends_in_question_mark and not _TAG_QUESTION.search(mention.clause_after):
        return False
    if _EARLIER_CONDITION.search(f"{mention.before} ") or _LATER_CONDITION.match(mention.after):
        return False
    return mention.is_stated()


@cache
def _cues(language: str) -> frozenset[str]:
    wording = WORDING[language]
    return frozenset(f"{wording.staff} {wording.cues}".split())


@cache
def _pattern(language: str) -> re.Pattern[str]:
    wording = WORDING[language]
    staff = f"(?:{'|'.join(wording.staff.split())})"
    either = "|".join(wording.patterns).replace("{staff}", staff)
    return re.compile(rf"(?<![^ ])(?:{either})(?![^ ])")


def built_in_promises(marked: str) -> Iterator[Mention]:
    """Each use of the built-in wording, in any language. Pass each to `is_commitment`."""
    for sentence in _SENTENCE.finditer(marked):
        its_words = sentence[0].split()
        for language in WORDING:
            if _cues(language).isdisjoint(its_words):
                continue
            for found in _pattern(language).finditer(sentence[0].rstrip()):
                mention = Mention(marked, sentence.start() + found.start(), sentence.start() + found.end())
                with_previous_word = f" {mention.before.rpartition(' ')[2]} {mention.said} "
                if not _NEGATED.search(mention.said) and not _OTHER_MATTER.search(with_previous_word):
                    yield mention
