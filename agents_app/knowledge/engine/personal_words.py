"""Takes what may be personal out of a question, so that it can be the first title of an article.

A title travels in a URL and may be released for good, so a word that is in doubt is left out.
"""

import re
from collections.abc import Container

MAX_TITLE_CHARS = 100
#: A placeholder, a marker such as `[card removed]`, or a word with a digit or a sign of an address.
_VALUE = re.compile(r"\[[^\[\]]{1,40}\]|(?<!\S)[^\s\d@_/\\]*+[\d@_/\\]\S*|(?<!\S)\w+\.\w\S*")
#: From words with which people introduce a name, an address or a secret, to the end of the clause.
_INTRODUCTION = re.compile(
    r"\b(?:(?:my|his|her|the) )?"
    r"(?:(?:(?:sur|user)?name|address|password|passcode|email|number)(?: is|['’]s|:)"
    r"|i am(?! \w+ing\b)|i['’]?m(?! \w+ing\b)|this is|i live|(?:mrs?|ms|dr)\b\.?"
    r"|me llamo|mi nombre es|meu nome é|je m['’]appelle|ich heiße|mein name ist|mera naam|मेरा नाम)"
    r"(?!\w)[^.,;!?]*[.,;!?]*",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]+")


def without_values(text: str) -> str:
    return _VALUE.sub(" ", text)


def title_from(question: str, public_words: Container[str]) -> str:
    """`question` is masked already. `public_words` are in lower case, and are kept even if capitalised."""
    kept = []
    begins_sentence = True
    parts = without_values(_INTRODUCTION.sub(" ", question)).split()
    for part, following in zip(parts, [*parts[1:], ""], strict=False):
        letters = _WORD.search(part)
        is_public = letters is None or letters[0].casefold() in public_words or letters[0] == "I"
        # A sentence's first word is capitalised anyway. It may be a name if it stands apart or begins one.
        is_plain_start = begins_sentence and part.isalpha() and not _is_capitalised(following)
        if letters and (is_public or is_plain_start or not _is_capitalised(part)):
            kept.append(part)
        begins_sentence = part.endswith((".", "?", "!"))
    title = " ".join(kept)
    if len(title) > MAX_TITLE_CHARS:
        title = title[:MAX_TITLE_CHARS].rsplit(" ", 1)[0]
    title = title.strip(" ,;:.")
    return title[:1].upper() + title[1:]


def _is_capitalised(part: str) -> bool:
    letters = _WORD.search(part)
    return letters is not None and letters[0] != "I" and letters[0][0].isupper()
