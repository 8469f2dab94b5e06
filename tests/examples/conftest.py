from pathlib import Path

import pytest

from agents_app.engine.plugins import import_plugin
from zolva import AgentApp

ROOT = Path(__file__).parents[2] / "examples" / "mockbank"


def code_sent_to(session_id):
    return import_plugin("mockbank_codes", ROOT).module.codes.latest(session_id).code


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def bank(monkeypatch):
    """The tools' bank, as new."""
    tools = import_plugin("tools", ROOT).module
    for name in ("bank", "disputes", "records", "accounts"):
        monkeypatch.setattr(tools, name, type(getattr(tools, name))())
    return tools.bank


@pytest.fixture
def app(bank):
    """Mockbank with its real tools, keeping its steps and tickets."""
    return AgentApp.from_config(ROOT).rehearsal()
