"""What can be checked of the Dockerfile and compose.yaml without building an image."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.loopback import Loopback, Reply

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("status", "exit_code"), [(200, 0), (503, 1)])
def test_the_health_check_asks_the_server_itself_and_not_the_proxy(status, exit_code):
    _python, *arguments = json.loads(
        re.search(r"HEALTHCHECK .* CMD (.*)", (ROOT / "Dockerfile").read_text())[1]
    )
    with Loopback() as server, Loopback() as proxy:
        server.script(Reply(status))
        command = [
            sys.executable,
            *(part.replace("8000", server.url.rpartition(":")[2]) for part in arguments),
        ]
        done = subprocess.run(command, env={"HTTP_PROXY": proxy.url}, capture_output=True)
    assert (done.returncode, [request.path for request in server.requests]) == (exit_code, ["/readyz"])
    assert not proxy.requests


def test_compose_waits_for_a_stop_as_long_as_the_manual_says():
    documented = re.search(r"TimeoutStopSec=(\d+)", (ROOT / "docs" / "deployment.md").read_text())[1]
    assert f"stop_grace_period: {documented}s" in (ROOT / "compose.yaml").read_text()
