"""The words with which a customer opts out of contact, or back in. Each must be the whole message."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from agents_app.engine.languages import base_language

OPT_OUT = ("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT")
OPT_IN = ("START", "UNSTOP")
#: A message this long is never treated as a keyword.
_MAX_CHARS = 200

_REQUESTS = (
    *(f"stop {verb} me" for verb in ("texting", "messaging", "contacting")),
    *(f"{no} {verb} me" for no in ("do not", "don't") for verb in ("text", "message", "contact")),
    *(f"{start} {what}" for start in ("stop", "stop sending", "no more") for what in ("texts", "messages")),
    "unsubscribe me",
    "opt me out",
)
#: Used where the workspace lists the language. A model wrote them, and no native speaker has checked them.
#: Words that usually mean something else to a bank are left out, such as "cancelar" and "बंद करो".
_BY_LANGUAGE = {
    "es": (
        *("baja", "alto", "parar", "darme de baja", "quiero darme de baja de los mensajes"),
        *("no más mensajes", "no quiero más mensajes", "no me escriban más", "no me envíen más mensajes"),
    ),
    "pt": (
        *("parar", "pare", "sair", "descadastrar"),
        *("não quero mais mensagens", "não quero receber mais mensagens", "não me mandem mais mensagens"),
    ),
    "fr": ("arrêt", "désabonner", "désinscrire", "ne me contactez plus", "ne m'envoyez plus de messages"),
    "de": ("stopp", "abbestellen", "keine Nachrichten mehr", "keine weiteren Nachrichten", "keine SMS mehr"),
    "hi": (
        *("स्टॉप", "मैसेज बंद करो", "मैसेज बंद करें", "संदेश बंद करें", "मैसेज मत भेजो", "मुझे मैसेज मत भेजो"),
        *("message band karo", "message mat bhejo", "mujhe message mat bhejo"),
    ),
}
_PLEASE = {"es": "por favor", "pt": "por favor", "fr": "s'il vous plaît", "de": "bitte", "hi": "कृपया"}
_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def _normalised(text: str) -> str:
    """Only the letters and digits, in lower case, without "please" or a final "again"."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(c for c in folded if unicodedata.category(c)[0] in "LMN" and c != "\ufe0f")
    return letters.removeprefix("please").removesuffix("please").removesuffix("again")


_OPT_OUT = frozenset(map(_normalised, (*OPT_OUT, *_REQUESTS)))
_OPT_IN = frozenset(map(_normalised, OPT_IN))


def opts_out(text: str, more: Iterable[str] = (), languages: Iterable[str] = ()) -> bool:
    """`more` are the channel's own words, and `languages` are the workspace's."""
    said = _normalised(text) if len(text) < _MAX_CHARS else ""
    if not said:
        return False
    if said in _OPT_OUT or said in map(_normalised, more):
        return True
    return any(_unaccented(said) in _opt_outs_in(base_language(tag)) for tag in languages)


def may_decline(text: str, more: Iterable[str] = ()) -> bool:
    """Whether an opt-out is the one word that is also a usual no, and is not among the channel's own."""
    said = _normalised(text)
    return said == "cancel" and said not in map(_normalised, more)


def lacking_opt_outs(languages: Iterable[str]) -> list[str]:
    """Those of `languages` in which Zolva knows no way to opt out."""
    return [tag for tag in languages if base_language(tag) not in ("en", *_BY_LANGUAGE)]


@cache
def _opt_outs_in(language: str) -> frozenset[str]:
    """The language's own words and the English keywords, each with and without its "please"."""
    if language not in _BY_LANGUAGE:
        return frozenset()
    please = _PLEASE[language]
    return frozenset(
        _unaccented(_normalised(form))
        for words in (*_BY_LANGUAGE[language], *OPT_OUT)
        for form in (words, f"{please} {words}", f"{words} {please}")
    )


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFD", text).translate(_ACCENTS)


def opts_in(text: str) -> bool:
    return len(text) < _MAX_CHARS and _normalised(text) in _OPT_IN
