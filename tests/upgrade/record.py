"""Keeps this version's demo database and chain for later versions to open: `python -m tests.upgrade.record`.

Everything in it is fictional, its audit key included. A recording is never replaced once it is released.
"""

import json
import re
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.support.server import Served

RECORDINGS = Path(__file__).parent / "recordings"
#: What a bank's programs can read. Later versions may add to these answers, but change nothing in them.
ROUTES = ["/api/v1/tickets?status=resolved", "/api/v1/failures"]


def row_counts(database):
    with closing(sqlite3.connect(database)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in tables
        }


def unpack(recording, data):
    """Make `data` the data folder that was recorded."""
    with tarfile.open(recording) as archive:
        archive.extractall(data, filter="data")
    with closing(sqlite3.connect(data / "zolva.sqlite3")) as connection:
        connection.executescript((data / "zolva.sql").read_text(encoding="utf-8"))
    return data


def _anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def record(scratch):
    data = scratch / "data"
    with Served(None, data, command=["demo"]) as demo:
        with demo.client(re.search(r"API key: (\S+)", demo.output)[1]) as client:
            answers = {route: client.get(route).raise_for_status().json() for route in ROUTES}
            for ticket in answers[ROUTES[0]]["results"]:
                route = f"/api/v1/sessions/{ticket['session_id']}"
                answers[route] = client.get(route).raise_for_status().json()
        demo.stop()
    with closing(sqlite3.connect(data / "zolva.sqlite3")) as connection:
        (data / "zolva.sql").write_text("\n".join(connection.iterdump()), encoding="utf-8")
    expected = {"answers": answers, "rows": row_counts(data / "zolva.sqlite3")}
    (data / "expected.json").write_text(json.dumps(expected))
    RECORDINGS.mkdir(exist_ok=True)
    with tarfile.open(RECORDINGS / f"{version('zolva-console')}.tar.xz", "x:xz") as archive:
        for name in ("zolva.sql", "checkpoints", "audit.key", "expected.json"):
            archive.add(data / name, name, filter=_anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
