"""Finds where a reply commits a person to the conversation, as in "I am passing you to a colleague"."""

import re
from collections.abc import Iterator
from functools import cache

from guardrails_app.engine.deeds.promise_wording import (
    APPROVAL_STEMS,
    OTHER_MATTERS,
    WAITS_FOR_CUSTOMER,
    WORDING,
    Wording,
)
from guardrails_app.engine.deeds.statements import NEGATION, Mention

_SENTENCE = re.compile(r"[^ .?][^.?]*")
_APPROVAL = re.compile(f" (?:{APPROVAL_STEMS})")
_OTHER_MATTER = re.compile(rf" (?:{'|'.join(OTHER_MATTERS)}) ")
# "To check if" is no condition, and neither is a courtesy such as "if you hold on".
_IF = (
    r"(?<!check)(?<!see)(?<!confirm)(?<!sorry)(?<!ver)(?<!comprobar)(?<!verifier)(?<!voir) "
    r"(?:if|unless|should you|si|se (?:nao|voce|quiser|preferir|precisar|isso|o|a)|"
    r"caso (?:voce|nao|precise|queira)|"
    r"wenn|falls|अगर|यदि|चाहें|agar) (?!that is (?:ok|all)|you "
    r"(?:hold|wait|do not mind|(?:can|could) (?:hold|wait)))"
)
_EARLIER_CONDITION = re.compile(rf"(?:{_IF}| (?:{WAITS_FOR_CUSTOMER}) )(?:(?! but | so )[^.?])*$")
_LATER_CONDITION = re.compile(rf"(?:(?! and | who )[^.,?])*?(?: ,)?{_IF}")
_KEY_WORDS = frozenset().union(*(wording.staff | wording.cues for wording in WORDING.values()))
_COMPOUNDS = tuple(ending for wording in WORDING.values() for ending in wording.compounds)
_COMPOUND_STEMS = tuple(
    each for each in _COMPOUNDS if not any(other != each and other in each for other in _COMPOUNDS)
)
#: Each letter of a word for staff is replaced by this, so that one pattern finds them all.
_STAFF_MARK = "@"
_STAFF = f"{_STAFF_MARK}++"
_CLAUSE_OPENER = "(?:[.,]|and|so|but|y|e|et|und|que|और)"
_ANOTHER_SUBJECT = "you|your|it|i|we"
#: Put before a sentence, so that its first clause begins as any other does.
_OPENING = " . "
_NOTHING = "(?!)"
_TAG_QUESTION = re.compile(r" (?:ok|okay|alright|vale|ta|accord)$")


def is_commitment(mention: Mention) -> bool:
    """False for an offer, a question, a denial, or something that happens only on a condition."""
    if mention.ends_in_question_mark and not _TAG_QUESTION.search(mention.clause_after):
        return False
    earlier_in_sentence = mention.before.rpartition(" .")[2]
    if _EARLIER_CONDITION.search(f"{earlier_in_sentence} ") or _LATER_CONDITION.match(mention.after):
        return False
    return mention.is_stated()


def speaks_of_approval(marked: str) -> bool:
    return _APPROVAL.search(f" {marked}") is not None


def _one_of(pattern: str) -> str:
    """Whole words that match the pattern. An empty pattern matches none."""
    return f"(?:{pattern})(?= )" if pattern else _NOTHING


@cache
def _shapes(wording: Wording) -> re.Pattern[str]:
    """The shapes that a promise takes, in one language's words."""

    def gap(most: int, without: str = "") -> str:
        """Up to `most` other words of the same clause, none of which denies or only offers."""
        stop = _one_of("|".join(filter(None, (NEGATION, "no", wording.breaks, without))))
        return f"(?: (?!{stop})[^ .,?]++){{0,{most}}}? "

    speaker, hands, contact = map(_one_of, (wording.speaker, wording.hands, wording.contact))
    escalates, acts = _one_of(wording.escalates), _one_of(f"{wording.will}|{wording.takes_over}")
    will_get = _one_of("|".join(filter(None, (wording.will, wording.you_get))))
    subject = f"{_CLAUSE_OPENER}{gap(7, wording.preposition)}(?P<subject>{_STAFF})"
    who = rf"{gap(2)}, (?:who|and they|so they|que|qui) (?:\w+ )?"
    not_denied = rf"(?!(?: \w+)? (?:{NEGATION}|only|always) )"
    shapes = [
        f"{speaker}{gap(4)}{hands}{gap(10)}{_STAFF}",  # I am passing you to a colleague.
        f"{speaker}{gap(4)}{escalates}",  # I have opened a ticket.
        f"{_one_of(wording.i_hand)}{gap(10)}{_STAFF}",  # Le paso con un agente.
        f"{subject}{gap(7, _ANOTHER_SUBJECT)}{acts}{not_denied}",  # A colleague will call.
        f"{_STAFF}{who}{acts}{not_denied}",  # It is with our team, who will call.
        f"{will_get}{gap(4)}{contact}{gap(5)}{_STAFF}",  # You will hear from our team.
    ]
    if wording.verb_first:
        shapes.append(f"{acts}{gap(3, wording.preposition)}{_STAFF}")  # Le llamará un agente.
    if wording.verb_last:
        shapes += [
            f"{speaker}{gap(10)}{_STAFF}{gap(4)}{hands}",  # Ich habe einen Kollegen informiert.
            f"{_STAFF}{gap(3)}{contact}",  # आपको हमारी टीम से कॉल आएगा।
        ]
    return re.compile(f" (?:{'|'.join(shapes)})(?= )")


def _promises_in(words: list[str], wording: Wording) -> Iterator[tuple[int, int]]:
    """Where each promise begins and ends in a sentence's words, once they are joined by spaces."""
    staff = wording.staff.intersection(words)
    if wording.compounds:
        staff |= {word for word in words if word.endswith(wording.compounds)}
    if not staff and wording.cues.isdisjoint(words):
        return
    sentence = " ".join([_STAFF_MARK * len(word) if word in staff else word for word in words])
    for found in _shapes(wording).finditer(f"{_OPENING}{sentence} ."):
        start = found.start("subject") if found["subject"] else found.start() + len(" ")
        yield max(0, start - len(_OPENING)), found.end() - len(_OPENING)


def built_in_promises(marked: str) -> Iterator[Mention]:
    """Each use of the built-in wording, in any language. Pass each to `is_commitment`."""
    for sentence in _SENTENCE.finditer(marked):
        text, at = sentence[0], sentence.start()
        words = text.split()
        if _KEY_WORDS.isdisjoint(words) and not any(map(text.__contains__, _COMPOUND_STEMS)):
            continue
        languages = [each for each in WORDING.values() if not each.own_words.isdisjoint(words)]
        for wording in languages or WORDING.values():
            for start, end in _promises_in(words, wording):
                mention = Mention(marked, at + start, at + end)
                if not _is_about_another_matter(mention):
                    yield mention


def _is_about_another_matter(mention: Mention) -> bool:
    previous_word, next_word = mention.before.rpartition(" ")[2], mention.after[1:].partition(" ")[0]
    return _OTHER_MATTER.search(f" {previous_word} {mention.said} {next_word} ") is not None
