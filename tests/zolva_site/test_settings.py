import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tests.support.server import until
from zolva_site import datadir

MANAGE = Path(__file__).parents[2] / "manage.py"


def run(folder, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ZOLVA_")}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=inherited | environment, capture_output=True, text=True
    )


@pytest.mark.django_db
@pytest.mark.skipif(connection.vendor != "sqlite", reason="SQLite's own settings")
def test_sqlite_is_durable_and_overwrites_what_is_deleted():
    with connection.cursor() as cursor:
        names = ("journal_mode", "synchronous", "secure_delete")
        assert [cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in names] == ["wal", 2, 1]


def test_an_https_address_is_all_that_djangos_deployment_check_needs(tmp_path):
    arguments = (MANAGE, "check", "--deploy", "--fail-level", "WARNING")
    result = run(tmp_path, *arguments, ZOLVA_PUBLIC_URL="https://zolva.bank.example")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / ".zolva").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / ".zolva" / "secret_key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ZOLVA_PUBLIC_URL", "zolva.bank.example"),
        ("ZOLVA_IDLE_MINUTES", "half an hour"),
        ("DATABASE_URL", "mysql://localhost/zolva"),
        ("ZOLVA_OIDC_ISSUER", "http://127.0.0.1"),
        ("ZOLVA_OIDC_ALGORITHM", "none"),
        ("ZOLVA_SECRET_KEY", "short"),
    ],
)
def test_a_bad_variable_is_named(tmp_path, name, value):
    result = run(tmp_path, "-c", "import zolva_site.settings", PYTHONPATH=str(MANAGE.parent), **{name: value})
    assert f"ImproperlyConfigured: {name}" in result.stderr


def test_the_body_limit_may_be_written_like_any_other_limit(tmp_path):
    code = "import zolva_site.settings as s; print(s.ZOLVA_BODY_BYTES)"
    result = run(tmp_path, "-c", code, PYTHONPATH=str(MANAGE.parent), ZOLVA_LIMIT_BODY_BYTES="2_000_000")
    assert result.stdout == "2000000\n", result.stderr


@pytest.mark.parametrize(
    ("value", "groups"),
    [
        ("it, risk", ["it", "risk"]),
        ("cn=it,dc=bank", ["cn=it,dc=bank"]),
        ("cn=it,dc=bank; cn=risk,dc=bank", ["cn=it,dc=bank", "cn=risk,dc=bank"]),
    ],
)
def test_groups_are_plain_or_distinguished_names(tmp_path, value, groups):
    code = "from zolva_site.settings import ZOLVA_OIDC_GROUPS as g; print(g['admin'])"
    result = run(tmp_path, "-c", code, PYTHONPATH=str(MANAGE.parent), ZOLVA_OIDC_ADMIN_GROUPS=value)
    assert result.stdout.strip() == str(groups)


def test_those_who_start_together_agree_on_one_secret_key(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(datadir.secret_key, [tmp_path] * 16))) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["secret_key"]


@pytest.mark.parametrize(
    "url", ["postgress://bank:hunter2@localhost/z", "postgres://bank:hunter2/x@localhost/z"]
)
def test_a_bad_database_address_is_refused_without_its_password(tmp_path, url):
    said = run(tmp_path, "-c", "import zolva_site.settings", PYTHONPATH=str(MANAGE.parent), DATABASE_URL=url)
    assert "ImproperlyConfigured: DATABASE_URL" in said.stderr
    assert "hunter2" not in said.stderr


def test_runserver_serves_the_whole_product(tmp_path):
    env = {"ZOLVA_WORKSPACE": str(MANAGE.parent / "examples" / "mockbank"), "DATABASE_URL": ""}
    env = {**os.environ, **env, "ZOLVA_DATA_DIR": str(tmp_path / "data")}
    with (log := tmp_path / "log").open("w") as output:
        server = subprocess.Popen([sys.executable, MANAGE, "runserver", "0"], env=env, stdout=output)
    try:
        url = until(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()), 180)[0]
        assert httpx.post(f"{url}/api/v1/agents/support-agent/messages", timeout=60).status_code == 401
    finally:
        server.kill()
        server.wait()


def test_collectstatic_succeeds_and_no_password_is_changed_off_the_record():
    assert "Nothing to collect" in call_command("collectstatic", "--noinput")
    with pytest.raises(CommandError, match="zolva user password amy"):
        call_command("changepassword", "amy")
