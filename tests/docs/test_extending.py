"""Follows "Extending Zolva": in a new workspace, and in a copy of the source."""

import os
import shutil
import subprocess
import sys

from tests.docs.pages import ROOT, read, snippets
from tests.support.bank import write_files
from tests.support.cli import zolva

PAGE = ROOT / "docs/extending.md"
SOURCE_BEGINS = read(PAGE.name).partition("## Extend Zolva's source")[0].count("\n")
PACKAGES = ["zolva*", "*_app", "templates", "static", "pyproject.toml"]
TEST_FILES = ["conftest.py", "settings.py", "support", "zolva_site/test_routes.py"]


def run(folder, *arguments):
    env = {**os.environ, "DATABASE_URL": "", "PYTHONPATH": str(folder)}
    env = {name: value for name, value in env.items() if not name.startswith(("PYTEST", "COV"))}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def apply(snippet, folder):
    if snippet.language != "diff":
        return write_files(folder, {snippet.title: snippet.text})
    lines = snippet.text.splitlines(keepends=True)
    old = "\n" + "".join(line[1:] for line in lines if line[0] != "+")
    new = "\n" + "".join(line[1:] for line in lines if line[0] != "-")
    text = (folder / snippet.title).read_text(encoding="utf-8")
    assert text.count(old) == 1, f"{snippet} does not fit {snippet.title}"
    return write_files(folder, {snippet.title: text.replace(old, new)})


def test_the_rule_the_provider_and_the_channel_print_what_the_page_shows(tmp_path):
    zolva("init", tmp_path)
    examples = [each for each in snippets(PAGE) if each.line < SOURCE_BEGINS]
    for snippet in filter(lambda each: each.title, examples):
        apply(snippet, tmp_path)
    [shown] = [each.text for each in examples if each.language == "text"]
    assert run(tmp_path, "try_it.py") == shown


def test_the_screen_and_the_kind_of_file_pass_the_pages_own_tests(tmp_path):
    sources = [path for pattern in PACKAGES for path in ROOT.glob(pattern)]
    for source in [*sources, *(ROOT / "tests" / name for name in TEST_FILES)]:
        target = tmp_path / source.relative_to(ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy2)(source, target)
    examples = [each for each in snippets(PAGE) if each.line > SOURCE_BEGINS]
    for snippet in examples:
        apply(snippet, tmp_path)
    written = [each.title for each in examples if each.title.startswith("tests/") and each.language != "diff"]
    assert "2 passed" in run(tmp_path, "-m", "pytest", "-q", *written)
