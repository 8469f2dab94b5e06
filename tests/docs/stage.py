"""Plays one page's Python and YAML snippets in order: `python -m tests.docs.stage PAGE FOLDER [SERVER]`.

It has a process of its own, because snippets register adapters, rules and a tracer for good.
"""

import ast
import asyncio
import inspect
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from agents_app.engine.config import Workspace
from agents_app.engine.signing import signed_headers
from tests.docs.pages import ADDRESS, ROOT, snippets
from tests.support.bank import write_files
from tests.support.loopback import Loopback
from zolva import AgentApp, AuditLog, ToolRegistry, tool
from zolva.assembly import check
from zolva.bridge.fake import FakeAdapter
from zolva.cli.commands.schema import _schemas
from zolva.starter import starter_files

AGENT = "name: {name}\ninstructions: support.md\nmodel: {{provider: openai, name: some-model}}\n"
COHORT = {"cohort": "example", "agent": "support-agent"}
#: What the YAML snippets may point to.
AROUND = {
    "agents/support.md": "Help.",
    "agents/collections.md": "Help.",
    "agents/support.yaml": AGENT.format(name="support-agent")
    + "guardrails: policies/example.yaml\nknowledge: [knowledge/]",
    "knowledge/late-fee.md": "A late payment costs 5.",
    "agents/collections.yaml": AGENT.format(name="collections-agent")
    + "tools: [get_dues, send_payment_link, waive_fee]",
    "agents/payments.yaml": AGENT.format(name="payments-agent") + "tools: [check_code]",
    "agents/disputes.yaml": AGENT.format(name="disputes-agent") + "procedures: [procedures/dispute.yaml]",
    "procedures/dispute.yaml": (
        "{name: card-dispute, when: x, steps: [{id: which, collect: {id: {}}}, {id: no_payments, say: x}]}"
    ),
    "policies/example.yaml": "post: [block_patterns: [x]]",
    "policies/collections.yaml": "post: [block_patterns: [x]]",
    "policies/redaction.yaml": "builtin: [card]",
    "evals/collections/one.yaml": "{cohort: one, agent: collections-agent, cases: [{input: a, expect: b}]}",
    "personas/overdue.md": "You are late.",
    "graders/resolution.md": "It is settled.",
    "zolva.yaml": "redaction: policies/redaction.yaml",
}
#: Where each kind of file goes. A snippet is of the first kind that has all of its keys.
PLACES = {
    "zolva": "zolva.yaml",
    "policy": "policies/example.yaml",
    "redaction": "policies/redaction.yaml",
    "channels": "channels.yaml",
    "cohort": "evals/example.yaml",
    "synthetic": "synthetics/example.yaml",
    "agent": "agents/collections.yaml",
}
TOOLS = ToolRegistry()


@TOOLS.register
def get_dues(customer_id: str) -> dict[str, int]: ...
@TOOLS.register
def get_decline(customer_id: str) -> dict[str, str]: ...
@TOOLS.register
def send_payment_link(customer_id: str, amount: int) -> str: ...
@TOOLS.register
def waive_fee(customer_id: str, amount: int) -> str: ...
@TOOLS.register
def freeze_card(customer_id: str) -> str: ...
@TOOLS.register
def close_account(customer_id: str) -> str: ...
@tool(registry=TOOLS, identifies=True)
def check_code(code: str) -> dict[str, bool]: ...
@TOOLS.register
def list_card_payments(customer_id: str) -> dict[str, list[dict[str, str]]]: ...
@TOOLS.register
def file_dispute(customer_id: str) -> str: ...
@TOOLS.register
def list_payees(customer_id: str) -> list[dict[str, str]]: ...
@TOOLS.register
def add_payee(customer_id: str, iban: str) -> str: ...
@TOOLS.register
def send_money(customer_id: str, recipient: str, amount: int) -> str: ...
@TOOLS.register
def check_dispute(customer_id: str, transaction_id: str) -> dict[str, bool]: ...
@TOOLS.register
def give_credit(customer_id: str, transaction_id: str) -> str: ...


def check_yaml(text):
    lines = text.splitlines()
    if all(line.startswith("model:") for line in lines):  # alternatives, one on each line
        wholes = [f"name: collections-agent\ninstructions: collections.md\n{line}" for line in lines]
    elif isinstance(cases := yaml.safe_load(text), list):
        wholes = [yaml.safe_dump({**COHORT, "cases": cases})]
    else:
        wholes = [text]
    schemas = _schemas()
    for whole in wholes:
        keys = set(yaml.safe_load(whole))
        kind = next((kind for kind in PLACES if keys <= set(schemas[kind]["properties"])), None)
        assert kind, f"No kind of config file has all of the keys {sorted(keys)}"
        check(Workspace({**AROUND, PLACES[kind]: whole}), registry=TOOLS).problems.raise_if_any()


async def taken_for_granted(page, stack):
    """The names and files that a page's examples use without making them."""
    files = starter_files()
    if page == "feedback.md":
        files = {path: text.replace("support-agent", "support") for path, text in files.items()}
    write_files(Path("mybank"), files)
    if page != "evals.md":  # Its relative paths are the demo's.
        write_files(Path(), {path: text for path, text in files.items() if not path.endswith(".py")})
    shutil.copytree(ROOT / "examples/mockbank", "examples/mockbank")
    given = {"app": AgentApp.from_config("mybank", adapter=FakeAdapter(script=["Hello."] * 5))}
    if folder := {"confirmations.md": "payments", "procedures.md": "cards", "knowledge.md": "help"}.get(page):
        titled = {each.title: each.text for each in snippets(ROOT / "docs" / page) if each.title}
        write_files(Path(folder), {**titled, "agents/support.md": "Help."})
    if page == "scorecard.md":
        AuditLog("audit.db").attach(given["app"])
        await given["app"].run("support-agent", "s1", "Hello")
    if page == "channels.md":
        gateway, body = stack.enter_context(Loopback()), b'{"session_id": "s1", "text": "Hello"}'
        os.environ["SECRET"] = secret = "the channel's secret"
        channel = {"adapter": "webhook", "url": gateway.url}
        channel |= dict.fromkeys(("secret", "inbound_secret"), "${ENV:SECRET}")
        config = {"channels": {"app": channel}, "agents": {"support-agent": ["app"]}}
        write_files(Path(), {"channels.yaml": yaml.safe_dump(config)})
        given |= {"secret": secret, "inbound_secret": secret, "body": body, "url": gateway.url}
        given["headers"] = signed_headers(secret, body)
        exec("from zolva import ChannelHub", given)
    return given


async def play(page, server):
    with ExitStack() as stack:
        names = {"__name__": "example", **await taken_for_granted(page.name, stack)}
        for snippet in snippets(page):
            if snippet.excuse or not (snippet.title or snippet.language in ("python", "yaml")):
                continue
            print(f"Playing {snippet}", flush=True)
            if snippet.title:
                write_files(Path("titled"), {snippet.title: snippet.text})
            elif snippet.language == "yaml":
                check_yaml(snippet.text)
            else:
                source = "\n" * (snippet.line - 1) + snippet.text.replace(ADDRESS, server)
                ran = eval(compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
                if inspect.isawaitable(ran):
                    await ran
    if any(snippet.title for snippet in snippets(page)):  # The page's files make a workspace together.
        write_files(Path("titled"), {"agents/support.md": "Help."})
        check(Workspace.from_folder("titled"), need_tools=True).problems.raise_if_any()


def _loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"A snippet may reach loopback only, not {arguments[0]}")


if __name__ == "__main__":
    page, folder, *server = sys.argv[1:]
    sys.addaudithook(_loopback_only)
    os.chdir(folder)
    asyncio.run(play(Path(page), server[0] if server else "no-server:"))
