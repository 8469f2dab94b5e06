"""`zolva serve` and `zolva worker`."""

from pathlib import Path
from typing import Annotated

import typer

from zolva.cli import say
from zolva.cli.serving import address, listen, prepare

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The workspace, or its agents/ folder.")]


def register(app: typer.Typer) -> None:
    app.command("serve")(serve)
    app.command("worker")(worker)


def serve(
    folder: Folder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    with_worker: Annotated[
        bool, typer.Option("--worker/--no-worker", help="Also run long jobs, such as evals, in this process.")
    ] = True,
) -> None:
    """Migrate the database, then serve the API and the console."""
    with listen(host, port) as listener:
        url = address(listener)
        number = prepare(folder)
        from zolva_site import server

        async def announce() -> None:
            say(f"Serving release {number} at {url}")

        server.run(listener, tasks=with_worker, on_ready=announce)


def worker(folder: Folder) -> None:
    """Run long jobs, deliveries and recovery, without listening."""
    number = prepare(folder)
    from zolva_site import lifecycle

    lifecycle.run_worker(on_ready=lambda: say(f"Working on release {number}"))
