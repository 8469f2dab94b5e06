"""Replaces the few non-ASCII or control characters of a text, without a lookup for every other character.

With a plain `str.translate` instead, `python -m benchmarks.redaction_results` takes about 1.7 times as long
on results that are one long text.
"""

from collections.abc import Callable

_PLAIN_ASCII = bytes([*b"\t\n\r", *range(32, 127)])
#: With more different characters than this, one pass beats a search for each.
_FEW = 12


def special_characters(text: str) -> set[str]:
    """The characters that are not printable ASCII, tabs or line ends."""
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_ASCII)
    return set(rest.decode(errors="surrogatepass"))


def replace_special_characters(text: str, change: Callable[[str], str]) -> str:
    """Replace each special character with `change(character)`.

    `change` must be idempotent, because a later replacement may meet the result of an earlier one.
    """
    found = special_characters(text)
    if len(found) > _FEW:
        return text.translate({ord(character): change(character) for character in found})
    for character in found:
        text = text.replace(character, change(character))
    return text
