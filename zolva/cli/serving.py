"""What `serve`, `worker` and `demo` do before they start."""

import os
import shlex
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from zolva.cli import CommandError, cli_actor, setup_django, warn

if TYPE_CHECKING:
    from agents_app.engine.config import Workspace


def prepare(folder: Path, workspace: "Workspace | None" = None) -> int:
    """Migrate, import the folder if there is no release yet, and assemble the live release.

    Returns the live release's number.
    """
    from django.core.exceptions import ImproperlyConfigured

    from agents_app.engine.config import Problems, Workspace
    from zolva.assembly import assemble, limits_from_env
    from zolva_site import malloc

    malloc.use_one_arena()
    limits_from_env()
    problems = Problems()
    workspace = Workspace.from_folder(folder, problems) if workspace is None else workspace
    os.environ["ZOLVA_WORKSPACE"] = str(workspace.root)
    try:
        setup_django()
        from django.db import connection

        from agents_app.releases import live, selectors, services
        from audit_app import jobs
        from zolva_site import replicas

        replicas.join()
        jobs.start()
    except ImproperlyConfigured as error:
        raise CommandError(str(error)) from None
    if selectors.live_publication() is None and len(problems):
        assemble(workspace, problems)  # Raises, with the unreadable files and every other problem.
    publication = services.import_first(workspace=workspace, actor=cli_actor())
    if publication.release_id != workspace.release:
        warn(f"{folder} differs from release {publication.number}, which is live and stays so. To import it:")
        warn(f"  zolva config import {shlex.quote(str(folder))}")
    live.refresh()
    connection.close()
    return publication.number


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise CommandError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose with --host and --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setblocking(False)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
