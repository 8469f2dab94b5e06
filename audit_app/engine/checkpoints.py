"""Checkpoints, and the Ed25519 keys that sign them.

A checkpoint is stored as a "signed note", the C2SP text format that transparency logs use.
"""

import os
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from audit_app.engine.files import write_once
from audit_app.engine.merkle import HASH_BYTES
from audit_app.engine.rows import AuditError

_ED25519 = b"\1"
_PRIVATE = "PRIVATE+KEY+"
_NAME = re.compile(r"[^\s+]+")
_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,17})\n([A-Za-z0-9+/]{43}=)\n")


class BadNoteError(AuditError):
    """A signed note is malformed, or is not signed by the expected key."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A signed statement that the first `size` rows have the Merkle root `root`."""

    epoch: int
    size: int
    root: bytes
    note: str


def _split_key(text: str, what: str) -> tuple[str, str, bytes]:
    try:
        name, key_id, encoded = text.split("+", 2)
        raw = b64decode(encoded, validate=True)
    except ValueError:
        raise AuditError(f"This is not {what}.") from None
    if not _NAME.fullmatch(name) or len(raw) != 33 or raw[:1] != _ED25519:
        raise AuditError(f"This is not {what}.")
    return name, key_id, raw[1:]


class PublicKey:
    """The key with which an auditor verifies checkpoints. Its text form is `name+id+key`."""

    def __init__(self, name: str, raw: bytes) -> None:
        self.name = name
        self.id = sha256(name.encode() + b"\n" + _ED25519 + raw).digest()[:4]
        self._raw = raw
        self._key = Ed25519PublicKey.from_public_bytes(raw)

    @classmethod
    def parse(cls, text: str) -> Self:
        name, key_id, raw = _split_key(text.strip(), "an Ed25519 public key of the form name+id+key")
        key = cls(name, raw)
        if key.id.hex() != key_id:
            raise AuditError("The id in this public key does not match its name and key. Copy it again.")
        return key

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_ED25519 + self._raw).decode()}"

    def origin(self, epoch: int) -> str:
        """The log's name in a checkpoint. Epochs contradict each other, so each has a name of its own.

        A witness, which accepts only checkpoints that extend earlier ones, then treats each as a new log.
        """
        return self.name if epoch == 1 else f"{self.name}/epoch-{epoch}"

    def open(self, note: str) -> str:
        """The text of a note that this key signed. Other signatures, such as a witness's, are skipped."""
        text, blank, signatures = note.rpartition("\n\n")
        if not blank or not signatures.endswith("\n"):
            raise BadNoteError("it is not a signed note")
        text, signed = text + "\n", False
        for line in signatures[:-1].split("\n"):
            try:
                dash, name, encoded = line.split(" ")
                signature = b64decode(encoded, validate=True)
                if dash != "—":
                    raise ValueError(dash)
                if name == self.name and signature[:4] == self.id:
                    self._key.verify(signature[4:], text.encode())
                    signed = True
            except (ValueError, InvalidSignature):
                raise BadNoteError("its signature is wrong") from None
        if not signed:
            raise BadNoteError(f"it is not signed by the key {self.name}+{self.id.hex()}")
        return text

    def checkpoint(self, note: str, epoch: int) -> Checkpoint:
        match = _CHECKPOINT.match(self.open(note))
        if not match or match[1] != self.origin(epoch):
            raise BadNoteError(f"it is not a checkpoint of {self.origin(epoch)}")
        return Checkpoint(epoch, int(match[2]), b64decode(match[3]), note)


class SigningKey:
    """The private key. Its text form is `PRIVATE+KEY+name+id+seed`, where `name` is the log's origin."""

    def __init__(self, name: str, seed: bytes) -> None:
        if not _NAME.fullmatch(name) or not name.isprintable():
            raise AuditError(
                f"A key's name has no space or plus sign, like bank.example/audit, not {name!r}."
            )
        self._seed = seed
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PublicKey(name, self._key.public_key().public_bytes_raw())

    @classmethod
    def generate(cls, name: str | None = None) -> Self:
        return cls(f"zolva/{os.urandom(8).hex()}" if name is None else name, os.urandom(32))

    @classmethod
    def parse(cls, text: str) -> Self:
        what = "a signing key. Make one with `zolva audit key --new FILE`"
        if not text.strip().startswith(_PRIVATE):
            raise AuditError(f"This is not {what}.")
        name, key_id, seed = _split_key(text.strip().removeprefix(_PRIVATE), what)
        key = cls(name, seed)
        if key.public.id.hex() != key_id:
            raise AuditError("The id in this signing key does not match its name and key. Copy it again.")
        return key

    def secret_text(self) -> str:
        seed = b64encode(_ED25519 + self._seed).decode()
        return f"{_PRIVATE}{self.public.name}+{self.public.id.hex()}+{seed}"

    def sign(self, epoch: int, size: int, root: bytes) -> Checkpoint:
        if epoch < 1 or size < 0 or len(root) != HASH_BYTES:
            raise AuditError(f"Epoch {epoch}, {size} rows and a root of {len(root)} bytes cannot be signed.")
        text = f"{self.public.origin(epoch)}\n{size}\n{b64encode(root).decode()}\n"
        return Checkpoint(epoch, size, root, self.note(text))

    def note(self, text: str) -> str:
        """Sign `text`, and return it as a signed note."""
        signature = b64encode(self.public.id + self._key.sign(text.encode())).decode()
        return f"{text}\n— {self.public.name} {signature}\n"


class KeyFile:
    """A file that holds a signing key. The key is generated when it is first needed for signing."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> SigningKey | None:
        try:
            return SigningKey.parse(self.path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, AuditError) as error:
            raise AuditError(f"The signing key {self.path} cannot be read: {error}") from error

    def create(self) -> SigningKey:
        """Generate and store a key. If two processes do so at once, both get the one stored first."""
        stored = write_once(self.path, f"{SigningKey.generate().secret_text()}\n".encode(), mode=0o600)
        return SigningKey.parse(stored.decode())
