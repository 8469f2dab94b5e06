"""`zolva demo`."""

import json
import os
import shlex
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zolva.cli import CommandError, say, setup_django
from zolva.cli.serving import address, listen, prepare

if TYPE_CHECKING:
    from agents_app.engine.config import Workspace
    from zolva.demo.logins import Logins

Model = Annotated[str | None, typer.Option(metavar="PROVIDER:NAME", help="A real model for the agents.")]
JudgeModel = Annotated[
    str | None, typer.Option(metavar="PROVIDER:NAME", help="A real model to judge rules and evals.")
]


def register(app: typer.Typer) -> None:
    app.command("demo")(demo)


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    model: Model = None,
    base_url: Annotated[str | None, typer.Option(help="A gateway to use in place of the provider.")] = None,
    judge: JudgeModel = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Start a fictional bank, with two weeks of history. It needs no model key."""
    from agents_app.engine.config import Workspace
    from zolva.assembly import assemble
    from zolva.demo import logins, models
    from zolva_site.app_discovery import bundled

    if base_url and not (model or judge):
        raise CommandError("--base-url needs --model PROVIDER:NAME.")
    chosen = (
        models.parse("--model", model, base_url, "agent"),
        models.parse("--judge", judge, base_url, "judge"),
    )
    folder = bundled("examples/mockbank")
    bank = Workspace.from_folder(folder)
    assemble(models.switched(bank, *chosen))  # Fails early on a missing key or an unknown provider.
    data_dir = Path(os.environ.get("ZOLVA_DATA_DIR") or ".zolva-demo")
    with listen(host, port) as listener:
        file = logins.claim(data_dir)
        os.environ.update(ZOLVA_DATA_DIR=str(data_dir), ZOLVA_WORKSPACE=str(folder))
        os.environ.update(DATABASE_URL="", REDIS_URL="")
        # The demo's deliberate faults would log so many lines that the logins would scroll away.
        os.environ.setdefault("ZOLVA_LOG_LEVEL", "error")
        setup_django()
        _create_history_once(folder, bank, file)
        live = _switch_models(folder, *chosen)
        banner = _banner(address(listener), logins.ensure(file), data_dir, model, judge)
        banner += note_on_missing_agents(bank, live, data_dir)

        async def announce() -> None:
            say(banner)

        from zolva_site import server

        server.run(listener, tasks=True, on_ready=announce)


def _create_history_once(folder: Path, bank: "Workspace", logins_file: Path) -> None:
    from django.conf import settings

    from agents_app.releases.selectors import live_publication
    from zolva.demo import clock, history, logins

    settings.ZOLVA_DEMO = True
    page = import_module("mockbank_chat_page")
    settings.ZOLVA_DEMO_CUSTOMERS = page.CUSTOMERS
    settings.ZOLVA_DEMO_LANGUAGES = page.LANGUAGES
    settings.ZOLVA_DEMO_SUGGESTIONS = page.SUGGESTIONS
    settings.ZOLVA_DEMO_VISITOR_MOBILE = page.VISITOR_MOBILE
    settings.ZOLVA_DEMO_LATEST_TEXT = import_module("mockbank_codes").latest_text
    if live_publication() is not None:
        return
    say("Running scripted customers through the runtime, to fill two weeks of history…")
    now = datetime.now(UTC)
    with clock.set_back() as move_to:
        move_to(now - timedelta(days=history.DAYS, hours=1))
        prepare(folder, bank.changed(import_module("mockbank_history").redated_articles(bank, now.date())))
        logins.ensure(logins_file)
        history.fill(now, move_to)


def _switch_models(folder: Path, model: dict[str, str], judge: dict[str, str]) -> Collection[str]:
    """Change only the models, so that whatever was published in the console survives a restart.

    Returns the paths of the live release's files.
    """
    from agents_app.releases import selectors, services
    from zolva.demo import models

    current = selectors.live_publication()
    if current is None:
        raise CommandError("The demo's database holds no release.")
    live = selectors.workspace_of(current.release)
    wanted = models.switched(live, model, judge)
    if dict(wanted) == dict(live):
        wanted = live
    else:
        note = f"The demo was started with the model {model['provider']}:{model['name']}."
        services.publish(workspace=wanted, after=current.number, how="pipeline", actor="system", note=note)
    prepare(folder, wanted)
    return list(wanted)


def note_on_missing_agents(bundled: Iterable[str], live: Collection[str], data_dir: Path) -> str:
    """Data from an earlier version keeps its release, so some of the chat page's suggestions cannot work."""
    agents = [path for path in bundled if path.startswith("agents/") and path.endswith(".yaml")]
    missing = sorted(Path(path).stem for path in agents if path not in live)
    if not missing:
        return ""
    return f"\n\nThis data lacks the demo's agents for {', '.join(missing)}. Delete {data_dir} to get them."


def _banner(url: str, logins: "Logins", data_dir: Path, model: str | None, judge: str | None) -> str:
    from zolva.demo.logins import ROLES

    body = json.dumps({"session_id": "demo-1", "customer_ref": "c1", "text": "What do I owe?"})
    stand_in = "a rule-based stand-in, not a language model"
    return "\n".join(
        [
            f"\nMockbank, which is fictional, is ready at {url}",
            f"Agents: {model or f'{stand_in} (see --model)'}",
            f"Judge:  {judge or f'{stand_in} (see --judge)'}\n",
            f"  {'Username':<12}{'Password':<18}Role",
            *(f"  {name:<12}{logins.passwords[name]:<18}{role}" for name, role in ROLES.items()),
            f"\nAPI key: {logins.api_key}\n",
            f"curl {url}/api/v1/agents/collections-agent/messages -H 'Authorization: Bearer {logins.api_key}'"
            f" -H 'Content-Type: application/json' -d '{body}'\n",
            f"Its data is in {data_dir}: delete that to start afresh. Other commands reach it with"
            f" ZOLVA_DATA_DIR={shlex.quote(str(data_dir))}. Stop with Ctrl+C.",
        ]
    )
