"""Estimates token counts without a tokenizer. The estimate is meant to be too high."""

import math
import string

_LETTERS_AND_SPACE = f"{string.ascii_letters} ".encode()
_ASCII = bytes(range(128))


def estimate_tokens(text: str) -> int:
    """A token for three Latin letters or spaces, for one digit or symbol, and for two other UTF-8 bytes.

    So JSON costs about twice as much as English of the same length, and Devanagari over three times.
    """
    encoded = text.encode(errors="replace")
    not_letters = encoded.translate(None, _LETTERS_AND_SPACE)
    other_bytes = len(not_letters.translate(None, _ASCII))
    letters = len(encoded) - len(not_letters)
    digits_and_symbols = len(not_letters) - other_bytes
    return math.ceil(letters / 3 + digits_and_symbols + other_bytes / 2)
