"""One `zolva demo` for all the browser tests, because filling its history takes many seconds."""

import json

import pytest

from tests.support.server import Served


@pytest.fixture(scope="session")
def running_demo(tmp_path_factory):
    """The server, with its users' `passwords`. Tests may add conversations to it, and nothing else."""
    data = tmp_path_factory.mktemp("demo") / "data"
    with Served(None, data, command=["demo"]) as server:
        server.passwords = json.loads((data / "demo-logins.json").read_text())["passwords"]
        yield server
