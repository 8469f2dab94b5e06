"""Signatures on webhooks, in both directions."""

import hmac
import time

TOLERANCE_SECONDS = 300
SIGNATURE_HEADER = "X-Zolva-Signature"
TIMESTAMP_HEADER = "X-Zolva-Timestamp"


class SignatureError(Exception):
    """A webhook's signature or timestamp is missing or wrong, or no secret is set."""


def _digest(secret: str, timestamp: str, body: bytes | str) -> str:
    if not secret:
        raise SignatureError("No secret is set, so nothing can be signed or verified.")
    raw = body.encode() if isinstance(body, str) else body
    return hmac.new(secret.encode(), timestamp.encode() + b"." + raw, "sha256").hexdigest()


def sign_payload(secret: str, body: bytes | str, *, now: float | None = None) -> tuple[str, str]:
    """The values of `X-Zolva-Timestamp` and `X-Zolva-Signature`, in that order."""
    timestamp = str(int(time.time() if now is None else now))
    return timestamp, _digest(secret, timestamp, body)


def signed_headers(secret: str, body: bytes) -> dict[str, str]:
    timestamp, signature = sign_payload(secret, body)
    return {"Content-Type": "application/json", TIMESTAMP_HEADER: timestamp, SIGNATURE_HEADER: signature}


def verify_zolva_signature(
    body: bytes | str,
    signature: str | None,
    timestamp: str | int | None,
    secret: str,
    *,
    now: float | None = None,
) -> None:
    """Raise `SignatureError` unless `body` was signed with `secret` within the last five minutes."""
    if not signature or timestamp is None:
        raise SignatureError(f"The {SIGNATURE_HEADER} and {TIMESTAMP_HEADER} headers are required.")
    stamp = str(timestamp)
    if not (stamp.isascii() and stamp.isdigit() and len(stamp) <= 12):
        raise SignatureError(f"{TIMESTAMP_HEADER} must be a whole number of Unix seconds.")
    expected = _digest(secret, stamp, body)
    if not (signature.isascii() and hmac.compare_digest(expected, signature.lower())):
        raise SignatureError("The signature does not match.")
    if abs((time.time() if now is None else now) - int(stamp)) > TOLERANCE_SECONDS:
        raise SignatureError(f"The timestamp is more than {TOLERANCE_SECONDS} s from this server's clock.")
