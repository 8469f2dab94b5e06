import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest
from typer.testing import CliRunner

from agents_app.engine.config import ConfigError, Problem
from tests.support.cli import zolva
from zolva.cli import CommandError, build_app, cli_actor, group, load_app, print_json, print_table, say


def run(command):
    app = build_app()
    group(app, "trial").command("go")(command)
    return CliRunner().invoke(app, ["trial", "go"])


def test_help_loads_neither_django_nor_the_engine():
    code = (
        "import sys; from zolva.cli import build_app; build_app()(['--help'], standalone_mode=False);"
        "print([name for name in ('django', 'pydantic', 'httpx') if name in sys.modules])"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "validate" in output
    assert output.endswith("[]\n")


def test_the_version_is_printed_and_wrong_usage_exits_with_2():
    assert zolva("--version").stdout.startswith("zolva 0.")
    assert [zolva(*words).exit_code for words in (["valdate"], ["validate"], ["--nope"])] == [2, 2, 2]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (CommandError("No [/such] user."), "No [/such] user.\n"),
        (ConfigError([Problem("a.yaml", 3, "Wrong.")]), "a.yaml:3: Wrong.\n"),
        (PermissionError(13, "Permission denied", "out.json"), "out.json: Permission denied\n"),
    ],
)
def test_a_failure_the_user_can_mend_is_a_message_and_exit_1(error, message):
    def command():
        raise error

    result = run(command)
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", message)


def test_a_bug_is_not_passed_off_as_bad_input():
    assert isinstance(run(lambda: 1 / 0).exception, ZeroDivisionError)


def test_several_modules_can_add_to_one_group():
    app = build_app()
    group(app, "trial").command("one")(lambda: say(1))
    group(app, "trial", help="Try things.").command("two")(lambda: say(2))
    assert [CliRunner().invoke(app, ["trial", name]).stdout for name in ("one", "two")] == ["1\n", "2\n"]
    assert "Try things." in CliRunner().invoke(app, ["--help"]).stdout


def test_text_is_printed_as_text(capsys):
    say("[red]₹5[/red] :smile: \x1b[2J\ud800", style="bold")
    print_table(["Name", "N"], [["[b]long\nname", 1]])
    assert capsys.readouterr().out.splitlines() == [
        "[red]₹5[/red] :smile: \\x1b[2J\\ud800",
        "Name          N",
        "[b]long name  1",
    ]


def test_json_output_takes_dates_and_dataclasses(capsys):
    print_json([date(2030, 1, 5), Problem("a", 1, "b")])
    assert json.loads(capsys.readouterr().out) == ["2030-01-05", {"file": "a", "line": 1, "message": "b"}]


def test_the_actor_is_the_person_at_the_terminal(monkeypatch):
    monkeypatch.setenv("LOGNAME", "operator")
    assert cli_actor() == "cli:operator"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("json", "MODULE:ATTR"), ("no_such_module:app", "No module named"), ("json:app", 'has no "app"')],
)
def test_an_app_that_cannot_be_imported_says_why(spec, cause):
    with pytest.raises(CommandError, match=cause):
        load_app(spec)


def test_processes_that_start_together_migrate_once(tmp_path):
    (tmp_path / "trial_settings.py").write_text(
        "INSTALLED_APPS = ['django.contrib.contenttypes', 'django.contrib.auth']\n"
        "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'trial.db'}}\n"
    )
    command = [sys.executable, "-c", "from zolva.cli import setup_django; setup_django(); setup_django()"]
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "trial_settings"}
    processes = [subprocess.Popen(command, cwd=tmp_path, env=environment) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    with closing(sqlite3.connect(tmp_path / "trial.db")) as database:
        applied = database.execute("SELECT app, name FROM django_migrations").fetchall()
    assert len(applied) == len(set(applied)) > 0
