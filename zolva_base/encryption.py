"""Encryption at rest, turned on by `ZOLVA_DATA_KEY`. It imports no Django, so embedded stores use it too.

A stored value is plain text unless it starts with `$zolva$`:

    $zolva$aes1$<key id>$<base64 of nonce, ciphertext and tag>
    $zolva$plain$<text that happens to start with the marker>
"""

import binascii
import hmac
import os
import re
from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_VARIABLE = "ZOLVA_DATA_KEY"
MIN_KEY_LENGTH = 16
MARKER = "$zolva$"

_PLAIN = f"{MARKER}plain$"
ENCRYPTED = f"{MARKER}aes1$"
_NONCE_BYTES = 12
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class DataKeyError(Exception):
    """`ZOLVA_DATA_KEY` is unusable, or lacks the key that a stored value was encrypted with."""


class DamagedValueError(Exception):
    """An encrypted value was changed after it was written."""


def clean_text(text: str) -> str:
    """Replace what PostgreSQL or UTF-8 cannot hold (NUL, lone surrogates) with U+FFFD."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


@lru_cache(maxsize=4)
def _keyring(setting: str) -> dict[str, AESGCM]:
    ring = {}
    for secret in filter(None, map(str.strip, setting.split(","))):
        if len(secret) < MIN_KEY_LENGTH:
            raise DataKeyError(
                f"Each key in {KEY_VARIABLE} needs at least {MIN_KEY_LENGTH} characters. "
                "Make one with: openssl rand -base64 32"
            )
        material = os.fsencode(secret)
        key_id = hmac.digest(material, b"zolva data key id", "sha256").hex()[:8]
        ring[key_id] = AESGCM(hmac.digest(material, b"zolva data key", "sha256"))
    return ring


def _keys() -> dict[str, AESGCM]:
    return _keyring(os.environ.get(KEY_VARIABLE, ""))


def encryption_enabled() -> bool:
    """Whether new values are encrypted. Raises `DataKeyError` if the setting is unusable."""
    return bool(_keys())


def uses_current_key(stored: str) -> bool:
    """Whether a stored value is encrypted with the key that new values get."""
    return stored.startswith(f"{ENCRYPTED}{next(iter(_keys()), '')}$")


def encrypt(text: str) -> str:
    """The form in which `text` is stored: encrypted with the first key, if there is one.

    The text must already have been through `clean_text`.
    """
    keys = _keys()
    if not keys or not text:
        return _PLAIN + text if text.startswith(MARKER) else text
    key_id, key = next(iter(keys.items()))
    nonce = os.urandom(_NONCE_BYTES)
    payload = nonce + key.encrypt(nonce, text.encode(), None)
    return f"{ENCRYPTED}{key_id}${binascii.b2a_base64(payload, newline=False).decode()}"


def decrypt(stored: str) -> str:
    if not stored.startswith(MARKER):
        return stored
    if stored.startswith(_PLAIN):
        return stored.removeprefix(_PLAIN)
    if not stored.startswith(ENCRYPTED):
        raise DamagedValueError("A stored value is marked as encrypted, but in no known way.")
    key_id, _, encoded = stored.removeprefix(ENCRYPTED).partition("$")
    keys = _keys()
    if key_id not in keys:
        problem = "does not hold that key" if keys else "is not set"
        raise DataKeyError(
            f"This data was encrypted with the key whose id is {key_id[:8]!r}, and {KEY_VARIABLE} {problem}. "
            "List every key that was ever used, newest first, separated by commas."
        )
    try:
        payload = binascii.a2b_base64(encoded)
        if binascii.b2a_base64(payload, newline=False).decode() != encoded:
            raise ValueError("not the base64 that was written")
        return keys[key_id].decrypt(payload[:_NONCE_BYTES], payload[_NONCE_BYTES:], None).decode()
    except (InvalidTag, ValueError) as error:
        raise DamagedValueError("An encrypted value was changed after it was written.") from error
