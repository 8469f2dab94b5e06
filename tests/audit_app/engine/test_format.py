"""Format 1 never changes. `format_1/` was written by its first version: never make it again."""

import hmac
import json
import re
import sqlite3
from base64 import b64decode
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from audit_app.engine.evidence import verify
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import encode_steps
from audit_app.engine.writing import append_rows
from tests.support.audit import Tamper, history, turn
from tests.support.cli import zolva

FROZEN = Path(__file__).parent / "format_1"
SPECIFICATION = (Path(__file__).parents[3] / "docs" / "audit-format.md").read_text()
MEMBERS = ["v", "seq", "prev", "payload", "at", "type", "conversation", "customer", "actor", "agent", "turn"]
MEMBERS += ["release", "instructions", "labels", "checks"]
SECRET = b"k" * 16


def hashed(text):
    return sha256(text.encode()).hexdigest()


def root(leaves):
    if len(leaves) < 2:
        return leaves[0] if leaves else sha256().digest()
    split = 2 ** ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\1" + root(leaves[:split]) + root(leaves[split:])).digest()


def signed(note, public_key):
    name, key_id, key = public_key.split("+", 2)
    text, signature = re.fullmatch(rf"(.*\n)\n— {re.escape(name)} (\S+)\n", note, re.DOTALL).groups()
    key, signature = b64decode(key), b64decode(signature)
    assert sha256(name.encode() + b"\n" + key).hexdigest()[:8] == key_id == signature[:4].hex()
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature[4:], text.encode())
    origin, size, encoded = text.splitlines()
    return origin, int(size), b64decode(encoded)


def verify_by_the_document(path, checkpoints, public_key):
    """Follows docs/audit-format.md and uses none of the product. Returns how many leaves the log has."""
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        rows = {
            r["seq"]: r for r in db.execute("SELECT * FROM audit_row LEFT JOIN audit_payload USING (seq)")
        }
        names = {id: (salt, name) for id, salt, name in db.execute("SELECT id, salt, name FROM audit_name")}
    headers = {seq: json.loads(row["header"]) for seq, row in rows.items()}
    opened = [header for header in headers.values() if header["type"] == "epoch_opened"]
    epoch = opened[-1]["epoch"] if opened else {"number": 1, "damaged": []}
    leaves = []
    for seq in range(1, max(rows) + 1):
        leaves.append(sha256(b"\0" + rows[seq]["header"].encode()).digest() if seq in rows else bytes(32))
        if any(first <= seq <= last for first, last in epoch["damaged"]):
            continue
        row, header, body = rows[seq], headers[seq], rows[seq]["body"]
        assert list(header)[:15] == MEMBERS and json.dumps(header, separators=(",", ":")) == row["header"]
        assert (leaves[-1].hex(), header["v"]) == (row["hash"], 1)
        if seq == 1 or seq - 1 in rows:
            assert header["prev"] == (rows[seq - 1]["hash"] if seq > 1 else "0" * 64)
        assert all(row[c] == header[c] for c in ("seq", "at", "type", "conversation", "customer", "actor"))
        if body.startswith("$zolva$aes1$"):
            key_id, box = body.split("$")[3], b64decode(body.split("$")[4])
            assert key_id == hmac.digest(SECRET, b"zolva data key id", "sha256").hex()[:8]
            cipher = AESGCM(hmac.digest(SECRET, b"zolva data key", "sha256"))
            body = cipher.decrypt(box[:12], box[12:], None).decode()
        if body.startswith("erased:"):
            assert any(first <= seq <= last for first, last in headers[int(body[7:])]["erased"]["rows"])
        else:
            assert hashed(body) == header["payload"] and list(json.loads(body)) == ["salt", "data", "notes"]
        for id in filter(None, (header["conversation"], header["customer"], header["actor"])):
            salt, name = names[id]
            assert hashed(salt + name)[:32] == id or id in headers[int(name.split(":")[1])]["erased"]["ids"]
    notes = [
        signed(f.read_text(), public_key) for f in sorted(checkpoints.glob(f"{epoch['number']:04}/*/*.note"))
    ]
    assert notes[0][1] == (opened[-1]["seq"] if opened else 0)
    for origin, size, signed_root in notes:
        assert origin == public_key.split("+")[0] + (f"/epoch-{epoch['number']}" if opened else "")
        assert size <= len(leaves) and root(leaves[:size]) == signed_root
    return len(leaves)


@pytest.mark.parametrize("broken", [False, True])
def test_a_verifier_written_from_the_document_accepts_todays_log_and_not_an_edited_one(
    tmp_path, data_key, broken
):
    with AuditLog(tmp_path / "a.db") as log:
        log.append(history())
        tamper = Tamper(log.store)
        if broken:
            tamper.delete(5)
            log.acknowledge(actor="user:root", reason="A bad disk")
        data_key("k")
        log.append(turn("é", text="नमस्ते"))
        log.erase("c1", actor="user:ana")
        arguments = (tmp_path / "a.db", tmp_path / "a.db.checkpoints", log.public_key)
        assert verify_by_the_document(*arguments) == log.size == 14 + broken
        tamper.replace(6, "body", "4,200", "1")
        with pytest.raises(AssertionError):
            verify_by_the_document(*arguments)


def test_the_seals_of_an_acknowledgement_are_as_the_document_describes(tmp_path):
    def digest(lines):
        return hashed("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))[:32]

    with AuditLog(tmp_path / "a.db") as log:
        log.append(history())
        Tamper(log.store).set(3, "body", "othér")
        log.acknowledge(actor="user:root", reason="A bad disk")
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        [row, opened] = db.execute("SELECT * FROM audit_row WHERE seq IN (3, 11) ORDER BY seq")
        names = [db.execute("SELECT * FROM audit_name WHERE id = ?", [id]).fetchone() for id in row[3:5]]
    block = [3, 3, digest([row]), digest([["othér"]]), digest(names)]
    assert json.loads(opened[6])["epoch"]["seals"] == {"size": 10, "blocks": [block]}


def test_a_member_or_an_outcome_added_later_is_read_past_but_another_version_is_not_vouched_for():
    log, [step, *_] = AuditLog(), turn("c1")
    [draft] = encode_steps([step], {"added_later": [1]})
    draft.tail = draft.tail.replace('"checks":[]', '"checks":[["hook","added_later",""]]')
    append_rows(log.store, [draft])
    assert (log.verify().rows, log.row(1).step.data) == (1, step.data)
    tamper = Tamper(log.store)
    tamper.replace(1, "header", '{"v":1,', '{"v":2,')
    tamper.set(1, "hash", hashed("\0" + tamper.get(1, "header")))
    assert "not in format 1" in log.verify().summary()


def test_the_documents_example_adds_up():
    def lines(label):
        return re.findall(rf"^{label} +(.+)$", SPECIFICATION, re.MULTILINE)

    leaves = [sha256(b"\0" + header.encode()).digest() for header in lines("header")]
    assert [leaf.hex() for leaf in leaves] == lines("hash")
    assert [json.loads(header)["payload"] for header in lines("header")] == list(
        map(hashed, lines("payload"))
    )
    assert [hashed(salt + name)[:32] == id for id, salt, name in map(str.split, lines("name"))] == [True] * 2
    note = re.findall(r"```text\n(.*?)```", SPECIFICATION, re.DOTALL)[-1]
    assert signed(note, lines("key")[0]) == ("bank.example/audit", 2, root(leaves))


def test_the_first_versions_log_and_pack_still_verify(tmp_path, data_key):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.executescript((FROZEN / "audit.sql").read_text())
    data_key("k")
    held = ["--checkpoints", FROZEN / "checkpoints", "--public-key", FROZEN / "public.key"]
    assert zolva("audit", "verify", tmp_path / "a.db", *held).stdout.startswith(
        "OK: 16 row(s) intact, 16 under"
    )
    with AuditLog(tmp_path / "a.db") as log:
        assert next(log.rows(customer_ref="c3")).step.data == {"text": "नमस्ते"}
    assert verify.main([str(FROZEN / "pack.zip"), str(FROZEN / "public.key")]) == 0
