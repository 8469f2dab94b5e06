#!/usr/bin/env python3
"""Verify a Zolva evidence pack, offline, with nothing but Python 3.8 or later.

    python3 verify.py PACK [PUBLIC_KEY]

PACK is the zip file, or the folder that it was unpacked into. PUBLIC_KEY is the log's key
(name+id+key), or a file that holds it. Get it from the bank by another route than the pack.
"""

from __future__ import annotations

import json
import os
import sys
import zipfile
from base64 import b64decode
from hashlib import sha256, sha512
from pathlib import Path
from typing import Any

MAX_BYTES = 1 << 30
ON_RECORD = {"damaged": "damaged, and are left out", "rewritten": "rewritten", "cut": "cut off"}
# Ed25519, as in RFC 8032: the field, the order of the base point, and the curve's constant.
P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P


class Invalid(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Invalid(otherwise)


def point(encoded: bytes) -> tuple[int, int]:
    odd, y = divmod(int.from_bytes(encoded, "little"), 2**255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * pow(2, (P - 1) // 4, P) % P
    require(y < P and x * x % P == square and (x or not odd), "a key or signature is malformed")
    return (x if x % 2 == odd else P - x), y


def add(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    xx, yy = a[0] * b[0], a[1] * b[1]
    bend = D * xx * yy % P
    return (a[0] * b[1] + a[1] * b[0]) * pow(1 + bend, -1, P) % P, (yy + xx) * pow(1 - bend, -1, P) % P


def times(count: int, base: tuple[int, int]) -> tuple[int, int]:
    total = (0, 1)
    while count:
        total, base, count = add(total, base) if count & 1 else total, add(base, base), count >> 1
    return total


def signed_by(key: bytes, message: bytes, signature: bytes) -> bool:
    s = int.from_bytes(signature[32:], "little")
    if len(key) != 32 or len(signature) != 64 or s >= ORDER:
        return False
    k = int.from_bytes(sha512(signature[:32] + key + message).digest(), "little") % ORDER
    return times(s, point(b"\x58" + b"\x66" * 31)) == add(point(signature[:32]), times(k, point(key)))


def open_note(note: str, public_key: str, what: str) -> list[str]:
    """The lines of a C2SP signed note. Signatures by other keys are skipped."""
    require(public_key.count("+") >= 2, "the public key is not of the form name+id+key")
    name, key_id, encoded = public_key.split("+", 2)
    key = b64decode(encoded, validate=True)
    ours = sha256(name.encode() + b"\n" + key).digest()[:4]
    require(key[:1] == b"\1" and ours.hex() == key_id, "the public key is mistyped")
    text, _, lines = note.rpartition("\n\n")
    require(lines.endswith("\n"), f"{what} is not a signed note")
    parts = [line.split(" ") for line in lines[:-1].split("\n")]
    found = [b64decode(raw, validate=True) for dash, by, raw in parts if (dash, by) == ("\u2014", name)]
    found = [signature[4:] for signature in found if signature[:4] == ours]
    good = found and all(signed_by(key[1:], f"{text}\n".encode(), signature) for signature in found)
    require(good, f"{what} is not signed by this key")
    return text.split("\n")


def root_from(digest: bytes, index: int, size: int, proof: list[str]) -> bytes | None:
    """The RFC 6962 root that an inclusion proof leads to."""
    last, siblings = size - 1, [bytes.fromhex(sibling) for sibling in proof]
    if not 0 <= index < size or any(len(each) != 32 for each in [digest, *siblings]):
        return None
    for sibling in siblings:
        if last == 0:
            return None
        if index & 1 or index == last:
            digest = sha256(b"\1" + sibling + digest).digest()
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            digest = sha256(b"\1" + digest + sibling).digest()
        index, last = index >> 1, last >> 1
    return digest if last == 0 else None


def hashed(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def check_rows(pack: dict[str, Any], rows: list[Any], size: int, root: bytes) -> list[Any]:
    """The headers of the subject's rows. The others vouch for a release, an erasure or an epoch."""
    for entry in pack["names"]:
        good = len(entry["salt"]) == 32 and hashed(entry["salt"] + entry["name"])[:32] == entry["id"]
        require(good, f"the name of {entry['id']} was changed")
    ids = {entry["name"]: entry["id"] for entry in pack["names"]}
    customer = ids.get("customer:" + json.dumps(pack["customer_ref"]))
    sessions = {ids.get("conversation:" + json.dumps(session)) for session in pack["session_ids"]}
    headers = {header["seq"]: header for header in (json.loads(row["header"]) for row in rows)}
    require(list(headers) == sorted(headers) and len(headers) == len(rows), "the rows are out of order")
    theirs = []
    for row, (seq, header) in zip(rows, headers.items()):  # noqa: B905
        leaf = sha256(b"\0" + row["header"].encode()).digest()
        included = 1 <= seq <= size and root_from(leaf, seq - 1, size, row["proof"]) == root
        require(header["v"] == 1 and included, f"row {seq} is not in the signed log")
        if row["role"] == "supporting":
            require(row["payload"] is None, f"row {seq} should have no content")
            continue
        about = header["conversation"] in sessions or header["customer"] == customer
        require(about, f"row {seq} is about someone else")
        if row["payload"] is None:
            erasure = headers.get(row["erased_by"], {})
            ranges = erasure["erased"]["rows"] if erasure.get("type") == "erasure" else []
            require(any(a <= seq <= b for a, b in ranges), f"row {seq} lacks its content, with no erasure")
        else:
            require(hashed(row["payload"]) == header["payload"], f"the content of row {seq} was changed")
        theirs.append(header)
    require(theirs, "the pack has no rows")
    return theirs


def check_releases(releases: dict[str, Any]) -> None:
    for name, release in releases.items():
        manifest = json.dumps(release["manifest"], sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        require(hashed(manifest) == name, f"the manifest of release {name[:12]} was changed")
        for path, text in release["files"].items():
            require(hashed(text) == release["manifest"].get(path), f"{path!a} of {name[:12]} was changed")


def articles_named(step_type: str, data: Any) -> dict[str, str]:
    """The hash of each article that a row gave to the model or cites, by its path."""
    if step_type == "tool_result" and isinstance(data, dict):
        return dict(data.get("articles", {}))
    if step_type == "response" and isinstance(data, dict):
        return {each["article"]: each["hash"] for each in data.get("citations", ())}
    return {}


def count_articles(rows: list[Any], releases: dict[str, Any]) -> tuple[int, int]:
    """How many versions of articles the rows name, and how many of those the pack holds."""
    named: set[tuple[str, str]] = set()
    for row in rows:
        if row["payload"] is not None:
            data = json.loads(row["payload"]).get("data")
            named.update(articles_named(json.loads(row["header"])["type"], data).items())
    held = {(path, each["manifest"][path]) for each in releases.values() for path in each["files"]}
    return len(named), len(named & held)


def verify(files: dict[str, bytes], public_key: str | None = None) -> str:
    """Raise `Invalid`, or say what was proved."""
    try:
        pack = json.loads(files["pack.json"])
        require(pack["format"] == 1, "this pack needs a newer verify.py")
        key = pack["public_key"] if public_key is None else public_key
        seal = ["zolva evidence pack", "sha256:" + sha256(files["pack.json"]).hexdigest()]
        require(open_note(files["pack.note"].decode(), key, "pack.note") == seal, "pack.json was changed")
        for name in sorted((files.keys() | pack["files"].keys()) - {"pack.json", "pack.note"}):
            require(name in pack["files"], f"{name!a} was added: it is no part of the pack")
            require(sha256(files[name]).hexdigest() == pack["files"][name], f"{name!a} was changed")
        origin, size, root = open_note(files["checkpoint.note"].decode(), key, "the checkpoint")[:3]
        suffix = "" if pack["epoch"] == 1 else f"/epoch-{pack['epoch']}"
        require(origin == key.split("+")[0] + suffix, "the checkpoint is of another log")
        rows = [json.loads(line) for line in files["rows.jsonl"].splitlines()]
        digest = b64decode(root, validate=True)
        require(
            size.isdecimal() and size == str(int(size)) and len(digest) == 32, "the checkpoint is malformed"
        )
        headers = check_rows(pack, rows, int(size), digest)
        releases = json.loads(files["releases.json"])
        check_releases(releases)
        named, held = count_articles(rows, releases)
    except KeyError as error:
        raise Invalid(f"{error} is missing") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise Invalid(f"the pack or the key is malformed: {error}") from error
    lines = [f"OK: {len(headers)} row(s) are in the log {origin}, signed at {size} rows."]
    absent = {header["release"] for header in headers} - {"", *releases}
    lines.append(f"The files of {len(releases)} release(s) match their hashes; {len(absent)} not enclosed.")
    if named:
        lines.append(
            f"{held} article(s) are the exact versions that the rows name; {named - held} not enclosed."
        )
    if pack["epoch"] > 1:
        lines.append(f"NOTE: this is epoch {pack['epoch']}. The log was broken, and that was acknowledged.")
    for opened in (json.loads(row["header"]).get("epoch", {}) for row in rows):
        for member, what in ON_RECORD.items():
            if opened.get(member):
                ranges = json.dumps(opened[member])
                lines.append(f"NOTE: these ranges of rows are on record as {what}: {ranges}")
    if public_key is None:
        lines.append(f"NOTE: the key came from the pack itself. Compare it with the bank's: {key}")
    return "\n".join(lines)


def read(path: Path) -> dict[str, bytes]:
    if path.is_dir():
        found = [file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
        return {file.name: file.read_bytes() for file in found}
    with zipfile.ZipFile(path) as archive:
        require(sum(entry.file_size for entry in archive.infolist()) <= MAX_BYTES, "the pack is over 1 GB")
        require(len(set(archive.namelist())) == len(archive.namelist()), "a file is in the pack twice")
        return {name: archive.read(name) for name in archive.namelist()}


def main(arguments: list[str]) -> int:
    if len(arguments) not in (1, 2) or arguments[0] in ("-h", "--help"):
        print(__doc__, file=sys.stderr)
        return 2
    try:
        key = arguments[1] if len(arguments) == 2 else None
        if key is not None and os.path.isfile(key):
            key = Path(key).read_text(encoding="utf-8-sig")
        print(verify(read(Path(arguments[0])), key and key.strip()))
    except Exception as error:  # a damaged zip file raises errors of many kinds
        print(f"FAILED: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
