"""One mistake gives one error: whatever refers to a broken file is not reported as well."""

import pytest

from tests.support.bank import write_files
from tests.support.cli import zolva

AGENT = "name: support\ninstructions: support.md\nmodel: { provider: openai, name: m }\n"
FILES = {
    "agents/support.yaml": AGENT,
    "agents/support.md": "Help.\n",
    "agents/front.yaml": AGENT.replace("name: support", "name: front") + "handoffs: [support]\n",
    "evals/own.yaml": "cohort: own\nagent: support\ngrader: contains\ncases: [{ input: a, expect: b }]\n",
    "evals/front.yaml": "cohort: f\nagent: front\ngrader: handoff\ncases: [{ input: a, expect: support }]\n",
    "channels.yaml": "channels: { web: { adapter: webchat } }\nagents: { support: [web] }\n",
    "synthetics/s.yaml": "agent: support\npersona: You are late.\ngoal: is helped\n",
}


def reported(folder, files):
    """The files that `zolva validate` names."""
    output = zolva("validate", write_files(folder, {**FILES, **files})).output
    return {line.partition(":")[0] for line in output.splitlines() if ".yaml:" in line}


@pytest.mark.parametrize(
    "broken",
    [
        AGENT + "tools: [\n",
        AGENT.replace("name: support", "nmae: support"),
        AGENT.replace("support\n", "a b\n"),
    ],
    ids=["syntax", "no name", "bad name"],
)
def test_a_broken_agent_file_is_the_only_one_reported(tmp_path, broken):
    assert reported(tmp_path, {"agents/support.yaml": broken}) == {"agents/support.yaml"}


@pytest.mark.parametrize("settings", ["plugins: [own\n", "plugins: own\n"], ids=["syntax", "no list"])
def test_broken_settings_do_not_make_what_their_plugins_register_unknown(tmp_path, settings):
    files = {"zolva.yaml": settings, "agents/support.yaml": AGENT.replace("openai", "from-a-plugin")}
    assert reported(tmp_path, files) == {"zolva.yaml"}


def test_a_renamed_agent_is_reported_wherever_its_old_name_is_used(tmp_path):
    renamed = AGENT.replace("name: support", "name: care")
    assert reported(tmp_path, {"agents/support.yaml": renamed}) == {
        "agents/front.yaml",
        "channels.yaml",
        "evals/own.yaml",
        "evals/front.yaml",
        "synthetics/s.yaml",
    }


@pytest.mark.parametrize("name", ["Support", "Human-Escalation", "human_escalation"])
def test_a_name_that_is_easily_taken_for_another_still_loads_with_a_warning(tmp_path, name):
    twin = AGENT.replace("name: support", f"name: {name}")
    result = zolva("validate", write_files(tmp_path, {**FILES, "agents/twin.yaml": twin}))
    assert result.exit_code == 0
    assert f'"{name}" is easily taken for' in result.output
