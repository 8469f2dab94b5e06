"""What shows that a word belongs to a language: its common words, its scripts and its accented letters."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from babel import Locale, UnknownLocaleError

from agents_app.engine.languages.tags import base_language

LATIN = "LATIN"
ROMANISED_HINDI = "hi-Latn"

#: Words of a bank's chat that the lists of stopwordsiso lack, since those come from prose. Model-written.
_CHAT_WORDS = {
    "en": "hello hi thanks please need help speak talk lost stolen card account money pay payment loan",
    "es": "hola gracias favor buenos buenas necesito quiero ayuda hablar perdí robaron tarjeta cuenta dinero "
    "pagar pago préstamo saldo debo",
    "pt": "olá ola oi obrigado obrigada favor preciso quero ajuda falar perdi roubaram cartão cartao conta "
    "dinheiro pagar pagamento empréstimo saldo devo pra",
    "fr": "bonjour bonsoir merci svp veux besoin aide parler perdu volé carte compte argent payer paiement "
    "prêt solde dois",
    "de": "hallo danke bitte guten brauche hilfe sprechen verloren gestohlen geld zahlen",
    # No list covers Hindi in Latin letters. Spellings that are also English words are left out.
    ROMANISED_HINDI: """
        aap aapka aapke aapki aaj aaya abhi agar agla agle agli apna apne apni aur baar baare baat bahut
        band bata batao bataiye bhej bhejo bhi chahiye chahta chahti chal dena dhanyavad dijiye diya gaya
        gaye gayi haan hai hain ho hoga hogi hoon hua hui hum humara jaldi ka kab kaha kahan kaise kal kar
        karein karna karni karo kaun ke kho ki kijiye kisi kitna kitne kitni kiya ko koi kripya kuch kya
        kyu kyun lekin liye madad maine mein mera mere meri mila mujhe nahi nahin namaste nhi paisa paise
        raha rahe rahi sakta sakte sakti se shukriya tha thi theek tum wala wapas woh yeh ye
    """,
}
#: The lists hold every letter of the alphabet, and the English one every country's code, such as "de".
#: For these languages, the words up to a length are replaced by the real ones.
_SHORT_WORDS = {
    "en": (2, "a am an as at be by do go he hi i if in is it me my no of on or so to up us we"),
    "es": (1, "a e o y"),
    "pt": (1, "a à e é o"),
    "fr": (1, "a à c d j l m n s y"),
    "de": (1, ""),
}


@dataclass(frozen=True)
class Vocabulary:
    common_words: frozenset[str]
    #: As Unicode's names for letters begin: LATIN, DEVANAGARI, CJK.
    scripts: frozenset[str]
    #: The Latin letters outside a to z.
    accented: frozenset[str]


def script_of(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def written_form(tag: str) -> str:
    """The tag without what a text cannot show: `pt` for `pt-BR`. `hi-Latn` stays as it is."""
    return ROMANISED_HINDI if tag.startswith(ROMANISED_HINDI) else base_language(tag)


def common_words(language: str) -> set[str]:
    """The words of a `written_form` that nearly every text has some of."""
    import stopwordsiso  # It reads every language's list as it is imported.

    words = {*stopwordsiso.stopwords(language), *_CHAT_WORDS.get(language, "").split()}
    length, short_words = _SHORT_WORDS.get(language, (0, ""))
    words = {word for word in words if len(word) > length}.union(short_words.split())
    return {unicodedata.normalize("NFC", word) for word in words}


@lru_cache(maxsize=256)
def vocabulary(language: str) -> Vocabulary:
    """The vocabulary of a `written_form`. The first call reads files, so make it off the event loop."""
    words = common_words(language)
    letters = [char for word in (*words, *_calendar_words(language)) for char in word if char.isalpha()]
    scripts = [script_of(char) for char in letters]
    # A list may hold a few foreign words, whose script is not the language's own.
    usual = {script for script in set(scripts) if scripts.count(script) * 20 > len(scripts)}
    accented = {char for char in set(letters) if not char.isascii() and script_of(char) == LATIN}
    return Vocabulary(frozenset(words), frozenset(usual), frozenset(accented))


def _calendar_words(language: str) -> Iterable[str]:
    """The names of months and days, which show the script of a language that has no list of words."""
    try:
        locale = Locale.parse(language, sep="-")
    except (UnknownLocaleError, ValueError):
        return []
    names = [*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values()]
    return [name.lower() for name in names]
