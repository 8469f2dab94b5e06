"""Finds a bank's phrase, such as "card is frozen", in the ways that a reply may word it."""

import re
from collections.abc import Iterator

from guardrails_app.engine.deeds.statements import Mention, marked_words
from guardrails_app.engine.text import TextForms, is_inside_word, word_pattern

#: Up to six other words of the same sentence, as in "card ending in 4410 has now been frozen".
_GAP = r"((?: ,)?(?: [^ .,?]++(?: ,)?){0,6}?) ?"
_INTERCHANGEABLE = (("is", "are", "was", "were", "been"), ("have", "has"))
_PATTERNS = {word: f"(?:{'|'.join(forms)})" for forms in _INTERCHANGEABLE for word in forms}
_HAS_BEEN = re.compile(r"\b(?:has|have) been\b")


class Claim:
    """Matches a phrase's words in order, with a few others between them."""

    def __init__(self, text: str) -> None:
        self.text = text
        marked = _HAS_BEEN.sub("is", marked_words(TextForms(text).rendered))
        parts = [part for part in marked.strip(" .,?^").split() if part != ","]
        self._pattern = re.compile(_GAP.join(_PATTERNS.get(part) or word_pattern(part) for part in parts))

    def mentions(self, marked: str) -> Iterator[Mention]:
        at = 0
        while found := self._pattern.search(marked, at):
            if not is_inside_word(marked, found.start()) and not is_inside_word(marked, found.end()):
                yield Mention(marked, found.start(), found.end(), found.groups())
            at = found.start() + 1
