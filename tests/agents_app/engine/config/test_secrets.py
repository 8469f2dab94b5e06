import pytest

from agents_app.engine.config import ConfigError, Workspace, resolve_env
from agents_app.releases.admin_only import connections_of
from tests.support.config_files import AGENT, FILES, load


def with_model(setting):
    return f"name: support\ninstructions: support.md\nmodel:\n  provider: openai\n  name: m\n  {setting}\n"


@pytest.mark.parametrize(
    "setting",
    [
        "max_tokens: 500",
        "api_key: ${ENV:KEY}",
        "base_url: http://u:${ENV:PASSWORD}@host",
        "base_url: ${ENV:URL}",
        "base_url: https://host:8443/v1?api-version=1",
        'headers: { Authorization: "Bearer ${ENV:KEY}", X-Team: 7 }',
        "extra_body: { max_completion_tokens: 9, thinking: { budget_tokens: 1024 } }",
    ],
)
def test_settings_that_hold_no_secret_are_accepted(setting):
    assert load(with_model(setting))[1] == []


@pytest.mark.parametrize(
    "setting",
    [
        "api_key: 123456",
        "api_key: sk-123456",
        "api_key: [123456]",
        "api_key: 123456${ENV:KEY}",
        "api_key: ${ENV:KEY:-123456}",
        "base_url: http://u:123456@host",
        "base_url: http://u:123456@${ENV:HOST}",
        "base_url: https://host/v1?key=123456",
        "headers: { Authorization: Bearer 123456 }",
        "headers: { X-API-KEY: 123456 }",
        "extra_body: { deep: [{ secret: 123456 }] }",
    ],
)
def test_a_secret_in_the_file_is_refused_and_not_repeated(setting):
    [error] = load(with_model(setting))[1]
    assert error.startswith("agents/support.yaml:6: ")
    assert "${ENV:" in error
    assert "123456" not in error


@pytest.mark.parametrize("reference", ["${URL}", "${env:URL}", "$ENV:URL", "${ENV: URL}"])
def test_a_malformed_reference_is_not_taken_for_text(reference):
    assert "malformed reference" in load(with_model(f'headers: {{ X-Url: "{reference}" }}'))[1][0]


def test_a_reference_cannot_be_put_in_what_a_customer_reads():
    [error] = load(AGENT + 'messages: { handover: "Bye ${ENV:KEY}" }')[1]
    assert error.startswith('agents/support.yaml:4: "handover" cannot use ${ENV:...}')


def test_references_are_filled_in_at_start_up_and_never_in_markdown():
    config, _ = load(with_model("api_key: ${ENV:KEY}"), {"agents/support.md": "Say ${ENV:KEY}"})
    agent = resolve_env(config.agents["support"], {"KEY": "s3cret ${ENV:KEY}"})
    assert agent.model.api_key == "s3cret ${ENV:KEY}"
    assert agent.instructions == "Say ${ENV:KEY}"
    assert config.agents["support"].model.api_key == "${ENV:KEY}"
    assert "s3cret" not in repr(agent)


def test_each_missing_variable_is_named_with_its_file_and_line():
    config, _ = load(with_model("api_key: ${ENV:KEY}\n  base_url: ${ENV:URL}\n  headers:\n    X: ${ENV:X}"))
    with pytest.raises(ConfigError) as raised:
        resolve_env(config.agents, {"URL": "host/v1", "X": ""})
    assert str(raised.value).splitlines() == [
        "agents/support.yaml:6: The environment variable KEY is not set.",
        'agents/support.yaml:7: With the value of URL, "base_url" must be a URL that begins with https:// or '
        "http:// and has no spaces.",
        "agents/support.yaml:9: The environment variable X is empty.",
    ]


def test_a_key_that_ends_in_a_line_break_is_refused_before_it_is_sent():
    config, _ = load(with_model("api_key: ${ENV:KEY}"))
    with pytest.raises(ConfigError, match=r"KEY.*one line"):
        resolve_env(config.agents, {"KEY": "s3cret\n"})


@pytest.mark.parametrize(
    ("file", "text", "grants_access"),
    [
        ("agents/support.yaml", with_model("timeout: 5\n  max_tokens: 9"), False),
        ("evals/a.yaml", "cases: [{ input: 'see https://a.example ${ENV:X}' }]", False),
        ("policies/a.yaml", "post: [{ match_reason: { reasons: { bad_token: [x] } } }]", False),
        ("agents/support.yaml", with_model("base_url: https://a.example"), True),
        ("agents/support.yaml", with_model("headers: { X: y }"), True),
        ("agents/support.yaml", AGENT.replace("name: m", 'name: "\\x24{ENV:X}"'), True),
        ("policies/a.yaml", "judge: { provider: openai, name: m, api_key: '${ENV:X}' }", True),
        ("zolva.yaml", "plugins: [mybank.rules]", True),
        ("channels.yaml", "channels: { app: { url: 'https://a.example' } }", True),
    ],
)
def test_a_change_to_what_a_release_can_reach_is_told_from_any_other(file, text, grants_access):
    before = Workspace(FILES)
    assert (connections_of(before.changed({file: text})) != connections_of(before)) is grants_access
