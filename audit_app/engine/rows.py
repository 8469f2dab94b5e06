"""The row format, version 1. It can never change: docs/audit-format.md is its specification."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, Final, Literal, NamedTuple

from audit_app.engine.jsontext import to_json
from audit_app.engine.steps import Check, Label, Outcome, Step, StepType
from zolva_base.encryption import DamagedValueError, DataKeyError, decrypt, encrypt

#: The `prev` of row 1.
NO_HASH = "0" * 64
#: An erased payload or name is replaced by this text, followed by the number of the erasure row.
TOMBSTONE = "erased:"
SALT_LENGTH = 32
#: The longest session id, customer reference or actor, once escaped. PostgreSQL cannot index much more.
MAX_NAME_LENGTH = 2600

Kind = Literal["conversation", "customer", "actor"]

#: A row as a store holds it. `Col` names its positions. It is a plain tuple, because verification handles
#: a hundred thousand rows a second. The payload is None only if someone deleted it from the database.
StoredRow = tuple[int, str, str, str, str, str, str, str, str | None]
#: `(id, salt, name)`: the erasable mapping from a random id to what it stands for.
StoredName = tuple[str, str, str]


class Col:
    """The position of each column in a `StoredRow`."""

    SEQ: Final = 0
    AT: Final = 1
    TYPE: Final = 2
    CONVERSATION: Final = 3
    CUSTOMER: Final = 4
    ACTOR: Final = 5
    HEADER: Final = 6
    HASH: Final = 7
    PAYLOAD: Final = 8


def name_ids(row: StoredRow) -> tuple[str, str, str]:
    """The random ids of the row's conversation, customer and actor. An id is empty if the row has none."""
    return row[Col.CONVERSATION], row[Col.CUSTOMER], row[Col.ACTOR]


_TYPE = re.compile(r"[a-z][a-z0-9_]{0,63}")
_RESERVED_TYPES = (StepType.ERASURE, StepType.EPOCH_OPENED)
_TEXT_FIELDS = ("type", "conversation", "customer", "actor", "agent", "release", "instructions")
_TOMBSTONE = re.compile(TOMBSTONE + r"([1-9][0-9]{0,17})")


class AuditError(Exception):
    """The log cannot do what was asked. The message says why."""


class Header(NamedTuple):
    """The part of a row that is hashed into the chain. It holds nothing personal, and is never erased.

    `conversation`, `customer` and `actor` are random ids.
    """

    seq: int
    at: datetime
    type: str
    conversation: str
    customer: str
    actor: str
    agent: str
    turn: int | None
    release: str
    instructions_hash: str
    labels: Mapping[str, Label]
    checks: tuple[Check, ...]
    #: The further members that an `erasure` or `epoch_opened` row has in its header.
    extra: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Row:
    """A decoded row. Once the row is erased, `step` has no data, no free text and no names."""

    header: Header
    step: Step
    header_text: str
    hash: str
    payload_text: str | None
    #: The erasure row that removed the payload.
    erased_by: int | None = None
    #: Why the row's content cannot be read, if it was not erased.
    problem: str = ""
    #: Set on rows read for a screen, if the log's checks found that this one cannot be relied on.
    damage: Literal["", "damaged", "rewritten"] = ""

    @property
    def seq(self) -> int:
        return self.header.seq

    @property
    def erased(self) -> bool:
        return self.erased_by is not None


def leaf_hash(header: str) -> bytes:
    """A row's hash, which is also its leaf in the Merkle tree."""
    return sha256(b"\0" + header.encode()).digest()


def header_start(
    seq: int, prev: str, commitment: str, at: str, type: str, conversation: str, customer: str, actor: str
) -> str:
    """The text with which a header that has these columns must begin.

    Verification compares against this, so that it does not have to parse each header.
    """
    return (
        f'{{"v":1,"seq":{seq},"prev":"{prev}","payload":"{commitment}","at":"{at}","type":"{type}",'
        f'"conversation":"{conversation}","customer":"{customer}","actor":"{actor}","agent":'
    )


def time_text(at: datetime) -> str:
    """Format a time in UTC with a fixed width, so that sorting the text sorts by time."""
    return at.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def name_key(kind: Kind, name: str) -> str:
    return f"{kind}:{quoted(str(name))}"


def name_id(salt: str, key: str) -> str:
    """The id that stands for a name in headers.

    The salt makes it random. It is also a hash of the name, so nobody can point an id at another name.
    """
    return sha256(f"{salt}{key}".encode()).hexdigest()[:32]


def salts(count: int) -> list[str]:
    """Make `count` salts with one system call, because each call releases the interpreter lock."""
    if not count:
        return []
    bytes_each = SALT_LENGTH // 2
    return os.urandom(count * bytes_each).hex(" ", bytes_each).split()


def new_name(key: str, salt: str) -> StoredName:
    if len(key) > MAX_NAME_LENGTH:
        kind = key.partition(":")[0]
        raise AuditError(f"The name of a {kind} may take at most {MAX_NAME_LENGTH} characters, once escaped.")
    return name_id(salt, key), salt, key


def real_names(stored: Iterable[StoredName]) -> dict[str, str]:
    """Map each id to its name. Names that were erased, or that no longer match their id, are left out."""
    return {id: json.loads(key.partition(":")[2]) for id, salt, key in stored if name_id(salt, key) == id}


def tombstone_target(text: object) -> int | None:
    """The number of the erasure row that a tombstone names, or None if `text` is not a tombstone."""
    match = _TOMBSTONE.fullmatch(text) if isinstance(text, str) else None
    return int(match[1]) if match else None


def as_ranges(numbers: Iterable[int]) -> list[list[int]]:
    """Ascending numbers as `[first, last]` pairs."""
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


@lru_cache(maxsize=1024)
def _bare_check(hook: str, outcome: Outcome, code: str, rule_id: str) -> tuple[Check, str]:
    """A check without its free text, and the JSON that stands for it in a header."""
    return Check(hook, outcome, code, rule_id=rule_id), to_json([hook, outcome, code])


def _label_text(value: Label) -> str:
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:d}"


class PendingRow:
    """A step encoded as far as it can be before the chain's lock is taken."""

    __slots__ = ("at", "checks", "commitment", "extra", "keys", "labels", "payload", "step", "tail")

    def __init__(self, step: Step, salt: str, extra: Mapping[str, Any] | None = None) -> None:
        if not _TYPE.fullmatch(step.type):
            raise AuditError(f"A step type is a snake_case name of up to 64 characters, not {step.type!r}.")
        if extra is None and step.type in _RESERVED_TYPES:
            raise AuditError(f"Only the log itself writes {step.type} rows. Use another step type.")
        if step.at.tzinfo is None:
            raise AuditError(f"The time of a {step.type} step needs a time zone.")
        self.step = step
        self.extra = extra or {}
        self.at = time_text(step.at)
        self.keys = (
            name_key("conversation", step.session_id) if step.session_id else "",
            name_key("customer", step.customer_ref) if step.customer_ref else "",
            name_key("actor", step.actor) if step.actor else "",
        )
        bare = [_bare_check(check.hook, check.outcome, check.code, check.rule_id) for check in step.checks]
        self.checks = tuple([check for check, _ in bare])
        notes = "[]"
        if any(check.reason or check.detail for check in step.checks):
            notes = to_json([(check.reason, check.detail) for check in step.checks])
        payload = f'{{"salt":"{salt}","data":{to_json(step.data)},"notes":{notes}}}'
        self.commitment = sha256(payload.encode()).hexdigest()
        self.payload = encrypt(payload)
        self.labels = {
            key: value if isinstance(value, str | int) else str(value)
            for key, value in sorted(step.labels.items())
            if value is not None
        }
        labels = ",".join([f"{quoted(key)}:{_label_text(value)}" for key, value in self.labels.items()])
        checks = ",".join([text for _, text in bare])
        turn = "null" if step.turn is None else int(step.turn)
        extra_members = ""
        if extra:
            extra_members = "," + json.dumps(extra, separators=(",", ":"))[1:-1]  # without the braces
        self.tail = (
            f'{quoted(step.agent)},"turn":{turn},'
            f'"release":{quoted(step.release)},"instructions":{quoted(step.instructions_hash)},'
            f'"labels":{{{labels}}},"checks":[{checks}]{extra_members}}}'
        )

    def chained(self, seq: int, prev: str, ids: Mapping[str, str]) -> tuple[StoredRow, Header]:
        """Finish the row as number `seq`, after the row whose hash is `prev`. `ids` maps name keys to ids."""
        step = self.step
        who = ids[self.keys[0]], ids[self.keys[1]], ids[self.keys[2]]
        text = header_start(seq, prev, self.commitment, self.at, step.type, *who) + self.tail
        facts = *who, step.agent, step.turn, step.release, step.instructions_hash
        return (
            (seq, self.at, step.type, *who, text, leaf_hash(text).hex(), self.payload),
            Header(seq, step.at.astimezone(UTC), step.type, *facts, self.labels, self.checks, self.extra),
        )


def encode_steps(steps: Sequence[Step], extra: Mapping[str, Any] | None = None) -> list[PendingRow]:
    return [PendingRow(step, salt, extra) for step, salt in zip(steps, salts(len(steps)), strict=True)]


def parse_header(text: str) -> Header:
    try:
        fields = json.loads(text)
        if fields["v"] != 1 or not all(isinstance(fields[name], str) for name in _TEXT_FIELDS):
            raise ValueError("not version 1")
        return Header(
            fields["seq"],
            datetime.fromisoformat(fields["at"]),
            fields["type"],
            fields["conversation"],
            fields["customer"],
            fields["actor"],
            fields["agent"],
            fields["turn"],
            fields["release"],
            fields["instructions"],
            dict(fields["labels"]),
            tuple([Check(*check) for check in fields["checks"]]),
            {key: fields[key] for key in ("erased", "epoch") if key in fields},
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise AuditError("This is not a header in format version 1.") from error


def header_of(stored: StoredRow) -> Header:
    """The row's header. If it cannot be parsed, this returns one of type `unreadable` and does not raise."""
    seq = stored[Col.SEQ]
    try:
        header = parse_header(stored[Col.HEADER])
        return header if header.seq == seq else header._replace(seq=seq)
    except AuditError:
        no_time = datetime.fromtimestamp(0, UTC)
        return Header(seq, no_time, "unreadable", "", "", "", "", None, "", "", {}, (), {})


def decode_row(stored: StoredRow, names: Mapping[str, str], *, need_key: bool = True) -> Row:
    """Decode a row, and report any damage in `Row.problem`.

    A missing data key raises `DataKeyError`. If `need_key` is off, it is reported in `Row.problem` too.
    """
    header = header_of(stored)
    erased_by = tombstone_target(stored[Col.PAYLOAD])
    data, checks, text, problem = {}, header.checks, None, ""
    if erased_by is None:
        try:
            text = decrypt(str(stored[Col.PAYLOAD]))
            if f'"payload":"{sha256(text.encode()).hexdigest()}"' not in str(stored[Col.HEADER]):
                raise ValueError("not the payload that was committed to")
            payload = json.loads(text)
            data = payload["data"]
            if payload["notes"]:
                pairs = zip(checks, payload["notes"], strict=True)
                checks = tuple(Check(c.hook, c.outcome, c.code, *note) for c, note in pairs)
        except DataKeyError as error:
            if need_key:
                raise
            problem = str(error)
        except (DamagedValueError, ValueError, KeyError, TypeError):
            text, problem = None, "The content of this row is missing, or is not what was recorded."
    step = Step(
        header.type,
        names.get(header.conversation, ""),
        header.agent,
        data,
        at=header.at,
        customer_ref=names.get(header.customer),
        turn=header.turn,
        actor=names.get(header.actor),
        release=header.release,
        instructions_hash=header.instructions_hash,
        labels=header.labels,
        checks=checks,
    )
    return Row(header, step, stored[Col.HEADER], stored[Col.HASH], text, erased_by, problem)
