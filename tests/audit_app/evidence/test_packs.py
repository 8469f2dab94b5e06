"""Evidence packs, checked by the script inside them in a Python that can import nothing of ours."""

import io
import json
import subprocess
import sys
import zipfile
from datetime import timedelta
from hashlib import sha256

import pytest
from django.utils import timezone

from agents_app.releases import drafts, review
from audit_app.chain import server_log
from audit_app.engine.checkpoints import SigningKey
from audit_app.engine.evidence import contents
from audit_app.engine.evidence.verify import Invalid, verify
from audit_app.engine.log import AuditLog
from audit_app.evidence import services
from audit_app.models import EvidencePack
from audit_app.privacy.erasure import erase
from audit_app.services import record
from audit_app.tasks import request_pack
from tests.support.accounts import audited
from tests.support.audit import Tamper, chat, history, run_tasks, turn
from tests.support.bank import calls, says
from tests.support.cli import zolva
from tests.support.evals import case, cohort


def unzipped(archive):
    with zipfile.ZipFile(io.BytesIO(archive) if isinstance(archive, bytes) else archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def run_script(pack, *arguments):
    script = pack.with_name("verify.py")
    script.write_bytes(unzipped(pack)["verify.py"])
    isolated = [sys.executable, "-I", "-S", script, *(arguments or [pack])]
    return subprocess.run(isolated, capture_output=True, text=True, cwd=pack.parent)


@pytest.fixture
def model(live_bank):
    model = live_bank(files={"evals/c.yaml": cohort(case("the neighbour's case"))})
    model.script = [calls("get_dues"), says("You owe <b>4,200</b>.")]
    chat(model.key, ("c1", "a", "<script>dues?"), ("neighbour", "neighbour-chat", "the neighbour's words"))
    return model


def test_a_pack_holds_the_releases_and_approvals_behind_each_reply_and_nothing_of_others(model, tmp_path):
    changes = {"agents/support.md": "Be brief.\n"}
    draft = drafts.create_draft(title="For the neighbour", actor="user:ana", changes=changes)
    review.override_gate(draft=draft, reason="The neighbour is waiting", actor="user:root")
    review.approve(draft=draft, actor="user:ben", note="The neighbour complained", accept_loosening=True)
    review.publish_draft(draft=draft, actor="user:ana")
    chat(model.key, ("c1", "b", "thanks"))
    pack = tmp_path / "out" / "c1.zip"

    assert zolva("audit", "evidence", "--customer", "c1", pack).exit_code == 0

    files, log = unzipped(pack), server_log()
    checked = run_script(pack, pack, log.public_key)
    theirs = [row for row in log.rows(customer_ref="c1") if row.step.type != "evidence_exported"]
    assert checked.stdout.startswith(f"OK: {len(theirs)} row(s)"), checked.stdout + checked.stderr
    assert "2 release(s) match their hashes; 0 not enclosed" in checked.stdout
    others = [b"neighbour", log.id_of("customer", "neighbour").encode()]
    assert [name for name, content in files.items() if any(other in content for other in others)] == []
    first, second = json.loads(files["releases.json"]).values()
    assert second["files"]["agents/support.md"] == "Be brief.\n"
    assert second["manifest"]["agents/support.md"] == theirs[-1].header.instructions_hash
    assert (first["publications"][0]["approved_by"], second["publications"][0]["approved_by"]) == (
        None,
        "user:ben",
    )
    rows = [json.loads(line) for line in files["rows.jsonl"].splitlines()]
    vouching = [json.loads(row["header"])["type"] for row in rows if row["role"] == "supporting"]
    assert vouching == ["release_published", "draft_overridden", "draft_approved", "release_published"]
    report = files["report.html"].decode()
    assert "&lt;script&gt;dues?" in report and "You owe &lt;b&gt;4,200" in report and "<script" not in report
    assert (pack.stat().st_mode & 0o777, audited("evidence_exported")[0].customer_ref) == (0o600, "c1")


def test_the_command_says_why_it_makes_no_pack(model, tmp_path, monkeypatch):
    def refusal(*options, out="c1.zip"):
        result = zolva("audit", "evidence", *options, tmp_path / out)
        assert (result.exit_code, (tmp_path / "c1.zip").exists()) == (1, False)
        return result.stderr

    assert "holds nothing under that name" in refusal("--customer", "nobody")
    assert "exists already" in refusal("--customer", "c1", out="bank")
    with monkeypatch.context() as patch:
        patch.setattr(contents, "MAX_ROWS", 3)
        assert "at most 3 rows" in refusal("--customer", "c1")
    seq = next(server_log().headers(session_id="a")).seq
    Tamper(server_log().store).replace(seq, "body", "dues", "fees")
    assert f"Row {seq} " in refusal("--conversation", "a")
    assert server_log().id_of("customer", "nobody") is None


def test_a_row_of_another_customer_stays_out_even_in_a_shared_conversation(model):
    record(*turn("neighbour", "a", "the neighbour's words"))
    made = services.export(customer_ref="c1", actor="user:ana", write=len)
    assert {row.step.customer_ref for row in made.rows} == {"c1"}


def test_an_auditor_asks_in_the_console_and_downloads_once_a_worker_has_made_it(model, client_as, data_key):
    data_key("k")
    auditor = client_as("auditor")
    missing = auditor.post("/audit/evidence/", {"kind": "customer", "name": "nobody"})
    assert (missing.status_code, 'value="nobody"' in missing.text) == (422, True)
    page = auditor.post("/audit/evidence/", {"kind": "conversation", "name": "a"}, follow=True)
    address = f"/audit/evidence/{EvidencePack.objects.get().pk}.zip"
    assert ("Being made" in page.text, auditor.get(address).status_code) == (True, 404)
    run_tasks()
    assert client_as("support").get(address).status_code == 403
    assert verify(unzipped(auditor.get(address).content), server_log().public_key).startswith("OK")
    assert [(step.actor, step.session_id) for step in audited("evidence_exported")] == [("user:auditor", "a")]
    EvidencePack.objects.update(requested_at=timezone.now() - timedelta(days=8))
    assert auditor.get(address).status_code == 404


def test_a_pack_that_cannot_be_made_says_why(model, client_as):
    request_pack(customer_ref="c1", actor="user:ana")
    Tamper(server_log().store).delete(3)
    run_tasks()
    assert "Row 3 is missing." in client_as("auditor").get("/audit/evidence/").text


def test_a_pack_is_not_kept_for_a_customer_erased_while_it_was_being_made(model, monkeypatch):
    def build_then_erase(*arguments, build=services.packing.build):
        archive = build(*arguments)
        erase(customer_ref="c1", actor="user:ana")
        return archive

    monkeypatch.setattr(services.packing, "build", build_then_erase)
    request_pack(customer_ref="c1", actor="user:ana")
    run_tasks()
    assert not EvidencePack.objects.exists()


@pytest.fixture
def embedded(tmp_path):
    """A pack from an embedded log, in which one row and a whole conversation were erased."""
    with AuditLog(tmp_path / "audit.db") as log:
        log.append([*history(), *turn("c1", "s-old"), *turn("c1", "s-c1", "nul \0, lone \ud800, \u2028 é")])
        log.erase(seqs=[2], session_ids=["s-old"], actor="user:ana")
        made = zolva("audit", "evidence", "--customer", "c1", tmp_path / "c1.zip", tmp_path / "audit.db")
        assert made.exit_code == 0, made.stderr
        return tmp_path / "c1.zip", log.signer.signing_key()


def test_the_script_takes_a_zip_or_a_folder_and_says_where_the_key_came_from(embedded, tmp_path):
    pack, key = embedded
    zipfile.ZipFile(pack).extractall(tmp_path / "unpacked")
    (tmp_path / "key.txt").write_text(f"\ufeff{key.public}\r\n")
    assert "the key came from the pack itself" in run_script(pack).stdout
    held = run_script(pack, "unpacked", "key.txt")
    assert (held.returncode, held.stdout[:13], "NOTE" in held.stdout) == (0, "OK: 12 row(s)", False)
    (tmp_path / "cut.zip").write_bytes(pack.read_bytes()[:900])
    other = str(SigningKey.generate(key.public.name).public)
    for arguments in ([pack, other], [pack, ""], [pack, "a+b+c"], ["cut.zip"], ["none.zip"]):
        failed = run_script(pack, *arguments)
        assert (failed.returncode, failed.stdout[:7], failed.stderr) == (1, "FAILED:", ""), arguments


def test_a_change_to_any_file_is_caught(embedded):
    files, key = unzipped(embedded[0]), str(embedded[1].public)
    for name, content in files.items():
        at = len(content) // 2
        for changed in ({name: content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]}, {name: None}):
            with pytest.raises(Invalid):
                verify({k: v for k, v in {**files, **changed}.items() if v is not None}, key)
    with pytest.raises(Invalid, match="added"):
        verify({**files, "letter.txt": b"hello"}, key)


def edit(index, field, old, new):
    def change(rows, pack):
        assert old in rows[index][field]
        rows[index][field] = rows[index][field].replace(old, new)

    return change


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (edit(2, "payload", "4,200", "1"), "the content of row 3 was changed"),
        (edit(2, "header", "flag", "allow"), "row 3 is not in the signed log"),
        (lambda rows, pack: rows[0]["proof"].pop(), "row 1 is not in the signed log"),
        (lambda rows, pack: rows[0].update(payload=None, erased_by=17), "row 1 lacks its content"),
        (lambda rows, pack: rows[0].update(role="supporting"), "row 1 should have no content"),
        (lambda rows, pack: rows.pop(), "row 2 lacks its content"),
        (lambda rows, pack: rows.append(rows[0]), "out of order"),
        (lambda rows, pack: rows.clear(), "no rows"),
        (lambda rows, pack: pack.update(customer_ref="c2", session_ids=[]), "about someone else"),
        (lambda rows, pack: pack["names"][0].update(name='customer:"c2"'), "the name of"),
    ],
)
def test_the_rows_rest_on_the_checkpoint_so_signing_the_pack_again_hides_no_change(
    embedded, change, complaint
):
    files, key = unzipped(embedded[0]), embedded[1]
    pack, rows = (
        json.loads(files["pack.json"]),
        [json.loads(line) for line in files["rows.jsonl"].splitlines()],
    )
    change(rows, pack)
    files["rows.jsonl"] = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    pack["files"]["rows.jsonl"] = sha256(files["rows.jsonl"]).hexdigest()
    files["pack.json"] = json.dumps(pack).encode()
    files["pack.note"] = key.note(
        f"zolva evidence pack\nsha256:{sha256(files['pack.json']).hexdigest()}\n"
    ).encode()
    with pytest.raises(Invalid, match=complaint):
        verify(files, str(key.public))


def test_a_pack_from_after_a_break_says_so(tmp_path):
    with AuditLog(tmp_path / "audit.db") as log:
        log.append(history())
        Tamper(log.store).delete(5)
        log.acknowledge(actor="user:root", reason="A bad disk")
    zolva("audit", "evidence", "--conversation", "s-later", tmp_path / "p.zip", tmp_path / "audit.db")
    assert "this is epoch 2" in run_script(tmp_path / "p.zip").stdout
    assert b"1 acknowledged break" in unzipped(tmp_path / "p.zip")["report.html"]


@pytest.mark.parametrize("column", ["header", "body"])
def test_a_row_whose_damage_was_acknowledged_is_left_out_and_named(tmp_path, column):
    with AuditLog(tmp_path / "audit.db") as log:
        log.append(history())
        Tamper(log.store).replace(2, column, "get_dues", "pay_dues")
        log.acknowledge(actor="user:root", reason="A bad disk")
    assert (
        zolva("audit", "evidence", "--customer", "c1", tmp_path / "p.zip", tmp_path / "audit.db").exit_code
        == 0
    )
    checked, files = run_script(tmp_path / "p.zip"), unzipped(tmp_path / "p.zip")
    assert (checked.returncode, "OK: 5 row" in checked.stdout, "left out: [[2, 2]]" in checked.stdout) == (
        0,
        True,
        True,
    )
    assert b"conversations below: 2." in files["report.html"]
    assert b"pay_dues" not in b"".join(files.values())
