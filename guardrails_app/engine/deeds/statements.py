"""Splits a reply into words and clauses, and tells a statement from a denial, a condition or a question.

The word lists cover English, Spanish, Portuguese, French, German and Hindi, and were written by a model.
They hold only what clearly stops words from being a statement, so anything unclear counts as one.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from guardrails_app.engine.text import TextForms, words

_CONTRACTIONS = (
    ("can't", "can not"),
    ("cannot", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("'ve", " have"),
    ("'ll", " will"),
    ("'re ", " are "),
    ("'m ", " am "),
    ("'s ", " is "),
    ("'", " "),
)
#: In marked words, `.` ends a sentence, `,` ends a clause, `?` ends a question and `^` begins one.
_MARKS = (
    ("^", " "),
    *((mark, ".") for mark in ("\n\n", "!", "।", "。")),
    *((mark, ",") for mark in ("\n", ";", ":", "(", ")", " - ")),
    ("¿", ", ^ "),
    *((mark, f" {mark} ") for mark in ".,?"),
)
_BEFORE_DIGIT = re.compile(r"[.,] ?(?=[0-9])")
#: The full stop of "Mr. Smith" ends no sentence.
_AFTER_TITLE = re.compile(r"\.(?:(?<=\b(?:mr|ms|dr|sr)\.)|(?<=\b(?:mrs|sra|dra)\.))")
_SPANISH_YES = re.compile(r"\b[sS]í\b")


def marked_words(folded: str) -> str:
    """Folded text as `words` gives it, but with contractions spelt out and with marks between clauses."""
    text = _AFTER_TITLE.sub(" ", _BEFORE_DIGIT.sub(" ", folded.casefold()))
    for old, new in (*_CONTRACTIONS, *_MARKS):
        text = text.replace(old, new)
    return words(text, keep=".,?^")


def marked_forms(reading: TextForms) -> list[str]:
    """The marked words of a text, as channels with and without Markdown show it."""
    if "í" in reading.raw and _SPANISH_YES.search(reading.raw):
        reading = TextForms(_SPANISH_YES.sub("yes", reading.raw))  # Without its accent, it would mean "if".
    return [marked_words(form) for form in dict.fromkeys((reading.rendered, reading.folded))]


NEGATION = r"(?:not|never|nunca|jamas|nao|ne|n|pas|jamais|nicht|nie|niemals|keine?[nrm]?|नहीं|न|nahin?)"
_NONE = r"(?:no|none of (?:your|the|our)|neither|ningun[ao]?|nenhuma?|aucune?)"
_COULD = r"(?:can|could|would|may|might)"
#: Words that may stand between a negation and what it denies, as in "not yet been frozen".
_AUXILIARY = (
    r"(?:yet|been|be|being|ever|even|actually|currently|longer|have|has|"
    r"l[aeo]s?|se|te|he|ha|hemos|han|sido|esta|todavia|aun|foi|ainda|encore|ete|a|ai|vous|mehr)"
)
_DENIED = re.compile(rf" (?:{NEGATION}|{_NONE}|{_COULD})(?: {_AUXILIARY}){{0,3}}$")
_DENIED_AFTERWARDS = re.compile(r" (?:noch )?(?:nicht|nie|niemals|नहीं|nahin?)(?: |$)")
_DOUBTED = re.compile(
    r" (?:not|unable to|no puedo|nao posso|peux pas) (?:yet )?"
    r"(?:confirm|say|tell you|guarantee|sure|certain|mean|think|confirmar|confirmer)(?: \S+){0,3}$"
)
_DETERMINER = (
    r"(?:your|the|this|a|an|my|sus?|tus?|el|l[aeo]s?|os?|seu|sua|votre|vos|ihre?|die|der|das|"
    r"आपक[ाीे]|aapk[aie])"
)
_PRONOUN = r"(?:i|we|it|they|yo|eu|j|je|nous|ich|wir|मैं|मैंने|हम)"
_ADJECTIVE = rf"(?!{_DETERMINER}\b|{_PRONOUN}\b)\S+"
_SUBJECT = rf"(?: {_PRONOUN}(?: {_AUXILIARY}| is)?| (?:o |a )?{_DETERMINER}(?: {_ADJECTIVE}){{0,2}})"
# In Spanish and in Hindi, "se" does not mean "if", so it counts only before a Portuguese word.
_SUPPOSED = re.compile(
    r" (?:if|whether|unless|in case|si|se(?= (?:o|a|os|seu|sua|eu)\b)|falls|ob|अगर|यदि|agar)"
    rf"{_SUBJECT}?$"
)
_AWAITED = re.compile(
    r" (?:once|when|whenever|until|after|before|as soon as|cuando|una vez que|hasta que|en cuanto|"
    r"quando|assim que|depois que|quand|lorsque|des que|une fois que|wenn|sobald|bevor|जब|जब तक|jab)"
    rf"{_SUBJECT}?$"
)
_PAST = re.compile(r"\b(?:was|were|had|fue|foi|ete|wurde|था|थी)(?: |$)")
_ASKS = re.compile(
    r" (?:\^|do|does|did|is|are|was|has|have|shall|should|would|can|could|may|want|"
    r"quer|deseja|gostaria|posso|voulez|souhaitez|est ce|dois|puis|soll|mochten|wollen|darf|ist|क्या|kya) "
)
#: "Did you know that your card is frozen?" takes it for granted.
_TAKEN_FOR_GRANTED = re.compile(
    r" (?:know|aware|notice|noticed|see|realise|realize|mention|why|ok that|okay that|happy|glad|"
    r"sab[ei]a?|savez|saviez|wissen|wussten|पता|जानते) "
)
_CLAUSE_START = re.compile(
    r".* (?:[.,?]|and|but|so|because|since|now that|now(?= your| the)|while|as(?! soon)(?<!soon as)|"
    r"y|pero|porque|ya que|ahora que|"
    r"mas|agora que|et|mais|car|maintenant que|und|aber|weil|और|लेकिन|क्योंकि)(?= |$)"
)
_CLAUSE_END = re.compile(r" ([.,?])|$")
#: How far around a match its sentence is read.
_REACH = 200


@dataclass(frozen=True, slots=True)
class Mention:
    """Where some wording occurs in a text's marked words."""

    text: str
    start: int
    end: int
    #: The words between those that were looked for.
    gaps: Sequence[str] = ()

    @property
    def said(self) -> str:
        return self.text[self.start : self.end]

    @property
    def before(self) -> str:
        """The words that lead up to it, each after a space."""
        return f" {self.text[max(0, self.start - _REACH) : self.start]}".rstrip()

    @property
    def after(self) -> str:
        """The words that follow it, each after a space."""
        return self.text[self.end : self.end + _REACH]

    @property
    def clause_before(self) -> str:
        earlier_clauses = _CLAUSE_START.match(self.before)
        return self.before[earlier_clauses.end() :] if earlier_clauses else self.before

    @property
    def clause_after(self) -> str:
        return _CLAUSE_END.split(self.after, maxsplit=1)[0]

    @property
    def ends_in_question_mark(self) -> bool:
        return self.after.startswith(f"{self.clause_after} ?")

    def is_stated(self) -> bool:
        """False if the wording is clearly denied, doubted, supposed, awaited or asked about."""
        before = self.clause_before
        if any(map(_DENIED.search, (before, *self.gaps))) or _DENIED_AFTERWARDS.match(self.after):
            return False
        if _DOUBTED.search(before) or _SUPPOSED.search(before):
            return False
        if _AWAITED.search(before) and not _PAST.search(self.said):
            return False
        clause = f"{before} {self.said} "
        is_question = self.ends_in_question_mark and _ASKS.match(clause)
        return not is_question or _TAKEN_FOR_GRANTED.search(clause) is not None
