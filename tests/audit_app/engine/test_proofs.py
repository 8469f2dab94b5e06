"""Merkle trees and signed notes, checked against published vectors and a plain reading of their rules."""

from base64 import b64decode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from audit_app.engine.checkpoints import BadNoteError, PublicKey, SigningKey
from audit_app.engine.evidence import verify as standalone
from audit_app.engine.log import AuditLog
from audit_app.engine.merkle import Frontier, InMemoryNodes, Tree, is_included
from audit_app.engine.rows import AuditError, leaf_hash
from audit_app.engine.sinks import FolderSink, InMemorySink, RollingFolderSink
from audit_app.engine.steps import Step

# From the test data of transparency-dev/merkle, and from the C2SP signed-note specification.
LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
ROOTS = {
    0: "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    1: "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    3: "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    7: "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    8: "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
}
KEY = "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k"
NOTE = (
    "This is an example message.\n\n— example.com/foo "
    "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM=\n"
)


def plain_root(leaves):
    if len(leaves) == 1:
        return leaves[0]
    split = max(2**power for power in range(len(leaves).bit_length()) if 2**power < len(leaves))
    return sha256(b"\1" + plain_root(leaves[:split]) + plain_root(leaves[split:])).digest()


@pytest.mark.parametrize("size", ROOTS)
def test_the_published_roots(size):
    frontier = Frontier()
    frontier.extend([sha256(b"\0" + bytes.fromhex(leaf)).digest() for leaf in LEAVES[:size]])
    assert frontier.root().hex() == ROOTS[size]


@settings(max_examples=60)
@given(st.lists(st.integers(1, 400), min_size=1, max_size=5), st.data())
def test_a_tree_grown_in_any_steps_has_the_plain_root_and_proves_each_leaf_in_its_place_only(steps, data):
    size = sum(steps)
    leaves, frontier, nodes = [leaf_hash(str(n)) for n in range(size)], Frontier(), InMemoryNodes()
    for step in steps:
        nodes.keep_nodes(frontier.extend(leaves[frontier.size : frontier.size + step]))
    root, tree = plain_root(leaves), Tree(size, lambda start, count: leaves[start : start + count], nodes)
    assert frontier.root() == tree.frontier().root() == root
    index = data.draw(st.integers(0, size - 1))
    proof = tree.inclusion_proof(index)
    assert is_included(leaves[index], index, size, proof, root)
    assert standalone.root_from(leaves[index], index, size, [digest.hex() for digest in proof]) == root
    assert not is_included(leaves[index], index ^ 1, size, proof, root)
    assert not is_included(leaves[index], index, size, [*proof, root], root)
    assert size == 1 or not is_included(leaves[index], index, size, proof[:-1], root)


def test_a_damaged_cache_of_nodes_never_gives_a_wrong_proof(signed_log):
    signed_log.append([Step("tick", "", "")] * 600)
    checkpoint = signed_log.checkpoint()
    expected = signed_log.prove([5], checkpoint)
    signed_log.signer._nodes.keep_nodes([(8, 1, bytes(32))])
    assert signed_log.prove([5], checkpoint) == expected
    assert is_included(bytes.fromhex(signed_log.row(5).hash), 4, 600, expected[5], checkpoint.root)
    with pytest.raises(AuditError, match="rows 1 to 600 only"):
        signed_log.prove([601], checkpoint)


def test_the_published_note_opens_with_both_verifiers_beside_sixteen_other_signatures():
    witnesses = "".join(SigningKey.generate().note("x\n").partition("\n\n")[2] for _ in range(16))
    for note in (NOTE, NOTE + witnesses):
        assert PublicKey.parse(KEY).open(note) == "This is an example message.\n"
        assert standalone.open_note(note, KEY, "it") == ["This is an example message."]
    assert str(PublicKey.parse(KEY)) == KEY


@pytest.mark.parametrize(
    "note",
    [
        NOTE.replace("an example", "another"),
        NOTE.replace("yJGh", "yJGi"),
        NOTE.replace("—", "-"),
        NOTE.removesuffix("\n"),
        NOTE + NOTE.partition("\n\n")[2].replace("yJGh", "yJGi"),
        SigningKey.generate("example.com/foo").note("This is an example message.\n"),
        "",
    ],
    ids=["text", "signature", "dash", "ending", "second signature", "other key", "empty"],
)
def test_a_note_that_was_changed_opens_with_neither(note):
    with pytest.raises(BadNoteError):
        PublicKey.parse(KEY).open(note)
    with pytest.raises(standalone.Invalid):
        standalone.open_note(note, KEY, "it")


@settings(max_examples=15)
@given(st.binary(min_size=32, max_size=32), st.binary(max_size=200))
def test_the_scripts_own_ed25519_agrees_with_the_library(seed, message):
    key = Ed25519PrivateKey.from_private_bytes(seed)
    public, signature = key.public_key().public_bytes_raw(), key.sign(message)
    stretched = (int.from_bytes(signature[32:], "little") + standalone.ORDER).to_bytes(32, "little")
    assert standalone.signed_by(public, message, signature)
    assert not standalone.signed_by(public, message + b"!", signature)
    assert not standalone.signed_by(public, message, signature[:32] + stretched)


def test_a_checkpoint_is_origin_size_and_root():
    log = AuditLog(sink=InMemorySink(), key=SigningKey.generate("bank.example/audit"))
    log.append([Step("tick", "", "")] * 3)
    origin, size, root, blank, signature, end = log.checkpoint().note.split("\n")
    assert (origin, size, blank, end) == ("bank.example/audit", "3", "", "")
    assert b64decode(root) == plain_root(
        [sha256(b"\0" + r.header_text.encode()).digest() for r in log.rows()]
    )
    assert signature.startswith("— bank.example/audit ")


@pytest.mark.parametrize("text", ["", "a+b", KEY.replace("530d", "530e"), KEY[:-4]])
def test_a_mistyped_public_key_is_refused(text):
    with pytest.raises(AuditError, match="key"):
        PublicKey.parse(text)


@pytest.mark.parametrize("kind", ["memory", "folder"])
def test_a_sink_takes_a_note_once(kind, tmp_path):
    sink = InMemorySink() if kind == "memory" else FolderSink(tmp_path)
    for epoch, size, note in [(1, 250_000, "b"), (1, 7, "a"), (1, 7, "a"), (3, 9, "c")]:
        sink.put(epoch, size, note)
    with pytest.raises(AuditError, match="already kept"):
        sink.put(1, 7, "other")
    assert sink.epochs() == [1, 3]
    assert list(sink.notes(1, newest_first=True)) == [(250_000, "b"), (7, "a")]
    assert list(sink.notes(1, after=7)) == [(250_000, "b")]


def test_an_embedded_log_keeps_one_checkpoint_a_minute_and_the_latest(tmp_path):
    sink = RollingFolderSink(tmp_path, clock=iter(range(0, 999, 25)).__next__)
    for size in range(1, 7):
        sink.put(1, size, "note")
    assert [size for size, _ in sink.notes(1)] == [1, 4, 6]


LEAF = leaf_hash("row")


@pytest.mark.parametrize(
    ("leaf", "index", "size", "proof", "root"),
    [
        (b"", 0, 1, [], b""),
        (b"short", 0, 1, [], b"short"),
        (b"", 0, 2, [LEAF + LEAF], plain_root([LEAF, LEAF])),
        (LEAF, 0, 2, [b""], sha256(b"\1" + LEAF).digest()),
        (LEAF, 0, 2, [LEAF + b"!"], sha256(b"\1" + LEAF + LEAF + b"!").digest()),
        (LEAF, 1, 1, [], LEAF),
        (LEAF, -1, 1, [], LEAF),
        (LEAF, 0, 0, [], LEAF),
    ],
    ids=["empty", "short", "shifted", "empty sibling", "long sibling", "past the end", "negative", "no rows"],
)
def test_neither_verifier_accepts_a_malformed_hash_or_size(leaf, index, size, proof, root):
    assert not is_included(leaf, index, size, proof, root)
    assert standalone.root_from(leaf, index, size, [digest.hex() for digest in proof]) is None


@pytest.mark.parametrize("index", [-1, 3])
def test_no_proof_is_made_for_a_leaf_outside_the_tree(index):
    with pytest.raises(ValueError, match="no leaf"):
        Tree(3, lambda start, count: [LEAF] * count, InMemoryNodes()).inclusion_proof(index)


@pytest.mark.parametrize(("size", "root"), [(1, b""), (1, LEAF + b"!"), (-1, LEAF)])
def test_a_malformed_checkpoint_is_never_signed(size, root):
    with pytest.raises(AuditError, match="cannot be signed"):
        SigningKey.generate().sign(1, size, root)
