"""A recorded release's files, read from a folder today, make the same release."""

import json
import sqlite3
from contextlib import closing

import pytest

from agents_app.engine.config import Workspace
from agents_app.engine.file_kinds import LoadedWorkspace
from tests.support.bank import write_files
from tests.upgrade.record import RECORDINGS, unpack

#: A bank's repository may hold these, whatever kinds of file are added later.
STRAY = dict.fromkeys(["alerts.yaml", "desk.yaml", "signals.yaml", "toolsets/core.yaml"], "a: b\n")


@pytest.mark.parametrize("recording", sorted(RECORDINGS.glob("*.tar.xz")), ids=lambda path: path.name)
def test_the_recorded_mock_bank_keeps_its_hash_and_every_file_has_a_kind(recording, tmp_path):
    with closing(sqlite3.connect(unpack(recording, tmp_path / "data") / "zolva.sqlite3")) as database:
        texts = dict(database.execute("SELECT hash, text FROM releases_blob"))
        release, manifest = database.execute(
            "SELECT hash, manifest FROM releases_release"
            " JOIN releases_publication ON release_id = hash WHERE number = 1"
        ).fetchone()
    files = {path: texts[digest] for path, digest in json.loads(manifest).items()}
    workspace = Workspace.from_folder(write_files(tmp_path / "bank", {**files, **STRAY}))
    assert workspace.release == release
    assert LoadedWorkspace.without_code(workspace).unclaimed == []
