"""Every page's snippets are run, or checked by the code that would read them."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.docs.pages import ADDRESS, PAGES, ROOT, code_spans, read, snippets
from tests.support import surface
from tests.support.bank import write_files
from tests.support.server import Served
from zolva import AgentApp
from zolva.bridge import LLMResponse, ToolCall
from zolva.bridge.fake import FakeAdapter

SECRET = {"ZOLVA_RESUME_SECRET": "the manual's secret"}
#: The files of these pages build on one another, so each page has a test of its own.
OWN_TEST = {ROOT / "docs/tutorial.md", ROOT / "docs/extending.md", ROOT / "docs/dispute-procedure.md"}
PLAYED = sorted({each.page for each in snippets() if each.language in ("python", "yaml")} - OWN_TEST)


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    with Served(ROOT / "examples/mockbank", tmp_path_factory.mktemp("manual") / "data", SECRET) as server:
        yield server


def play(page, folder, *server):
    command = [sys.executable, "-m", "tests.docs.stage", page, folder, *server]
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", **SECRET}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("page", PLAYED, ids=lambda page: page.name)
def test_a_pages_python_runs_and_its_yaml_loads(page, tmp_path, request):
    calls = any(ADDRESS in each.text for each in snippets(page) if each.language == "python")
    code, output = play(page, tmp_path, *([request.getfixturevalue("bank").url] if calls else []))
    assert code == 0, output


@pytest.mark.parametrize(
    ("snippet", "cause"),
    [
        ("```python\nawait app.runn()\n```", "runn"),
        ("```yaml\npost: [max_lenght: 3]\n```", "max_lenght"),
        ("```yaml\nretenshun: {}\n```", "retenshun"),
    ],
)
def test_a_wrong_snippet_is_caught(snippet, cause, tmp_path):
    (page := tmp_path / "page.md").write_text(f"# Wrong\n\n{snippet}\n")
    code, output = play(page, tmp_path)
    assert code == 1 and cause in output


def test_the_desks_example_hands_a_conversation_back(bank, tmp_path):
    with bank.client(bank.key("chat")) as api:
        asked = {"session_id": "s1", "customer_ref": "c1", "text": "I want to speak to a person"}
        api.post("/api/v1/agents/support-agent/messages", json=asked)
        assert api.get("/api/v1/sessions/s1").json()["state"] == "with_human"
        assert play(ROOT / "docs/ticketing.md", tmp_path, bank.url)[0] == 0
        assert api.get("/api/v1/sessions/s1").json()["state"] == "active"


async def test_the_example_tools_refuse_anothers_card_and_fit_their_fixtures(tmp_path):
    from agents_app.engine.plugins import load_fixtures

    files = {each.title: each.text for each in snippets(ROOT / "docs/tools.md")}
    write_files(tmp_path, {**files, "agents/support.md": "Help."})

    async def refunded(last_four, fixtures=None):
        call = ToolCall(id="1", name="refund_fee", args={"last_four": last_four, "amount": 5})
        model = FakeAdapter(script=[LLMResponse(tool_calls=[call]), "Done."])
        app = AgentApp.from_config(tmp_path, adapter=model).rehearsal(fixtures=fixtures)
        asked = await app.respond("cards-agent", "s1", "Refund it", customer_ref="c1")
        await app.approve("s1", asked.ticket_id, actor="user:staff")
        return [entry.content for entry in await app.history("s1") if entry.role == "tool"][-1]

    assert "reference" in await refunded("4242")
    assert "no such card" in await refunded("1111")
    assert "fictional-5" in await refunded("4242", load_fixtures(tmp_path))


def test_the_rest_pages_requests_get_the_answers_shown(tmp_path):
    from zolva.starter import starter_files

    stand_in = next(each for each in snippets(ROOT / "docs/tutorial.md") if each.title == "stand_in.py")
    files = starter_files(model=("stand-in", "keywords")) | {stand_in.title: stand_in.text}
    write_files(tmp_path / "mybank", files | {"zolva.yaml": "plugins: [stand_in]"})
    examples = [each for each in snippets(ROOT / "docs/rest.md") if each.language in ("http", "json")]
    with Served(tmp_path / "mybank", tmp_path / "data") as server:
        api = server.client(server.key("chat", "desk"))
        for example, following in zip(examples, [*examples[1:], None], strict=True):
            if example.language == "json":
                continue
            head, _, body = example.text.partition("\n\n")
            first, *headers = head.splitlines()
            headers = dict(header.split(": ") for header in headers)
            answer = api.request(*first.split(), headers=headers, json=json.loads(body) if body else None)
            if following and following.language == "json":
                assert answer.json() == json.loads(following.text), example
            else:
                assert answer.status_code == 200, example


@pytest.mark.parametrize("route", ["/api/v1/feedback", "/api/v1/tickets/take-over"])
def test_both_kinds_of_route_give_the_error_codes_that_the_rest_page_lists(bank, route):
    with bank.client(bank.key("chat", "desk")) as api, bank.client(bank.key("read")) as reader:
        answers = {
            "unauthorized": api.post(route, json={}, headers={"Authorization": "Bearer wrong"}),
            "missing_scope": reader.post(route, json={}),
            "invalid": api.post(route, json={}),
            "invalid_json": api.post(route, content="{", headers={"Content-Type": "application/json"}),
            "unsupported_media_type": api.post(route, data={"a": "b"}),
        }
    for code, answer in answers.items():
        assert answer.json()["code"] == code
        assert re.search(rf"^\| {answer.status_code} \|[^|]*`{code}`", read("rest.md"), re.MULTILINE)


def test_every_json_snippet_parses():
    found = [each for each in snippets() if each.language == "json" and not each.excuse]
    assert found and all(json.loads(each.text) for each in found)


def _typed(page):
    """What a page tells its reader to type: lines of shell, and code in its sentences."""
    blocks = [each.text for each in snippets(page) if each.language in ("sh", "bash", "")]
    lines = "\n".join(blocks).replace("\\\n", " ").splitlines()
    return [*(line.partition(" #")[0] for line in lines), *code_spans(page.read_text(encoding="utf-8"))]


def test_every_command_option_and_make_target_that_a_page_names_exists():
    commands = surface.commands()
    # Besides groups of commands, this is the first line of a signed note.
    groups = {"zolva evidence pack", *(name.rpartition(" ")[0] for name in commands)}
    targets = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    wrong, seen = [], 0
    for page in PAGES:
        for line in _typed(page):
            for typed in re.findall(r"(?:^|\$\(|&& |\| |bin/)(zolva [a-z][^|&;)]*)", line.strip()):
                seen += 1
                name = next((name for name in commands if f"{typed} ".startswith(f"{name} ")), None)
                options = set(re.findall(r"(?<![\w-])--[a-z-]+", typed)) - {"--help"}
                if typed not in groups and (name is None or options - surface.flags(commands[name])):
                    wrong.append(f"{page.name}: {typed}")
            if (made := re.match(r"make ([a-z-]+)", line)) and made[1] not in targets:
                wrong.append(f"{page.name}: {line}")
            for script in re.findall(r"python (?:-m )?(benchmarks[./]\w+)", line):
                module = ROOT / script.replace(".", "/")
                if not (module.with_suffix(".py").is_file() or (module / "__main__.py").is_file()):
                    wrong.append(f"{page.name}: {line}")
    assert seen > 50 and wrong == []


def test_every_fence_is_found_and_few_are_excused():
    for page in PAGES:
        fences = re.findall(r"^ *```", page.read_text(encoding="utf-8"), re.MULTILINE)
        assert len(fences) == 2 * len(list(snippets(page))), page.name
    languages = {each.language for each in snippets()}
    assert not languages & {"py", "python3", "pycon", "yml", "shell", "console"}, "Use python, yaml or sh"
    assert len([each for each in snippets() if each.excuse]) <= 5
