"""Follows docs/tutorial.md in an empty folder: its files, its commands, their output and its clicks."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agents_app.engine.bridge import registry
from agents_app.engine.config import editing
from tests.docs.pages import ADDRESS, ROOT, code_spans, read, snippets
from tests.support.browser import sign_in
from tests.support.providers import MockProvider
from tests.support.server import until

TEXT = read("tutorial.md")
_BROWSER_ENDS = TEXT[: TEXT.index("<!-- the browser's part ends here -->")].count("\n")
_STEPS = [step for step in snippets(ROOT / "docs/tutorial.md") if not step.excuse]
BEFORE = [step for step in _STEPS if step.line < _BROWSER_ENDS]
AFTER = _STEPS[len(BEFORE) :]


class Terminal(ExitStack):
    """One shell session: its folder and variables last from one block to the next."""

    def __init__(self, scratch):
        super().__init__()
        self.scratch, self.url, self.output, self.everything = scratch, ADDRESS, "", ""
        (scratch / "empty").mkdir()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {"PATH": path, "PWD": str(scratch / "empty"), "LC_ALL": "C.UTF-8"}

    @property
    def folder(self):
        return Path(self.env["PWD"])

    def follow(self, steps):
        for step in steps:
            if step.title:
                self._write(step)
            elif step.language == "sh":
                self.output = self._serve(step) if step.text.strip().endswith("&") else self._run(step)
                self.everything += self.output
            else:
                assert step.language == "text", f"{step} is neither a file, a command nor output"
                shown = re.escape(step.text.replace(ADDRESS, self.url).strip())
                pattern = shown.replace(r"\ \.\.\.", ".*").replace("\\\n", ".*")
                assert re.search(pattern, self.output, re.DOTALL), f"{step}:\n{self.output}"

    def _write(self, step):
        name, _, how = step.title.partition(" ")
        with (self.folder / name).open("a" if how == "(add at the end)" else "w") as file:
            file.write(step.text)

    def _run(self, step):
        saved = self.scratch / "env"
        done = subprocess.run(
            ["bash", "-aec", f"trap 'env -0 > \"$0\"' EXIT\n{step.text.replace(ADDRESS, self.url)}", saved],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == int("# exits with 1" in step.text), f"{step}:\n{done.stdout}"
        self.env = dict(entry.split("=", 1) for entry in saved.read_text().split("\0") if entry)
        return done.stdout

    def _serve(self, step):
        said = self.scratch / "said"
        command = f"exec {step.text.strip().removesuffix('&')} --port 0"
        with said.open("w") as out:
            server = subprocess.Popen(["bash", "-c", command], cwd=self.folder, env=self.env, stdout=out)
        self.callback(server.wait)
        self.callback(server.kill)

        def announced():
            assert server.poll() is None, (self.folder / "server.log").read_text()
            return re.search(r"http://\S+(?=\n)", said.read_text())

        self.url = until(announced, 180)[0]
        return said.read_text()


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal


def test_the_commands_give_an_answer_a_red_gate_and_a_failure_to_triage(terminal):
    terminal.follow(BEFORE)
    assert terminal.everything.count("GATE: FAIL") == 1
    waiting = subprocess.check_output(["zolva", "triage", "--json"], cwd=terminal.folder, env=terminal.env)
    assert b"No help" in waiting


def test_with_a_key_the_same_commands_work_without_the_stand_in(terminal, monkeypatch):
    """The provider is a loopback mock of Anthropic's API, with the stand-in's answers behind it."""
    init, stand_in, plugin, *rest = BEFORE
    assert "stand_in" in plugin.text
    monkeypatch.setattr(registry, "_factories", {})
    exec(stand_in.text, saved := {})
    provider = terminal.enter_context(MockProvider(adapter=saved["StandIn"]()))
    terminal.follow([init])
    agent = terminal.folder / "agents/support.yaml"
    model = {"provider": "anthropic", "name": "some-model", "base_url": provider.base_url}
    agent.write_text(editing.set_value(agent.read_text(), ("model",), model))
    terminal.env["ANTHROPIC_API_KEY"] = provider.key
    terminal.follow(rest)
    assert provider.calls and not provider.rejected


def named(label):
    assert f"**{label}**" in " ".join(TEXT.split()), f"The tutorial no longer mentions {label}"
    return label


def typed(opening):
    return next(span for span in code_spans(TEXT) if span.startswith(opening))


def press(scope, label):
    scope.get_by_role("button", name=named(label)).first.click()


def follow(scope, label):
    scope.get_by_role("link", name=named(label)).first.click()


def open_first_of(page, screen):
    follow(page.get_by_role("navigation"), screen)
    page.locator(".row-link").first.click()


@pytest.mark.browser
@pytest.mark.timeout(600)
def test_the_whole_tutorial_ends_with_the_fix_live_and_in_the_folder(terminal, open_page):
    terminal.follow(BEFORE)
    # With no terminal to ask at, `zolva user create` prints a password.
    passwords = re.findall(r"[Pp]assword.*: (\S+)", terminal.everything)
    author, approver = open_page(terminal.url), open_page(terminal.url)

    sign_in(author, "author", passwords[0])
    open_first_of(author, "Failures")
    author.get_by_label(named("Wrong answer")).check()
    author.get_by_label(named("What should the agent have done?")).fill(typed("says "))
    press(author, "Accept")

    open_first_of(author, "Changes")
    press(author, "Run the gate")
    expect(author.get_by_text("The gate is red.")).to_be_visible(timeout=60_000)
    follow(author.locator("#edit-more"), "Instructions")
    text = author.get_by_label("Text", exact=True)
    text.fill(text.input_value() + typed("If asked about"))
    press(author, "Save text")
    follow(author, "Review the change")
    press(author, "Run the gate")
    expect(author.get_by_text("The gate is green.")).to_be_visible(timeout=60_000)
    press(author, "Ask for approval")

    sign_in(approver, "approver", passwords[1])
    open_first_of(approver, "Changes")
    press(approver, "Approve and publish")
    assert "A dialog says that customers will get it within five seconds" in " ".join(TEXT.split())
    expect(approver.get_by_role("dialog")).to_contain_text("within five seconds")
    press(approver.get_by_role("dialog"), "Approve and publish")
    expect(approver.get_by_text("Release 3 is live.")).to_be_visible()

    terminal.follow(AFTER)
    assert "Monday to Friday" in (terminal.folder / "evals/support/regressions.yaml").read_text()
