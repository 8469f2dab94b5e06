import pytest

from tests.support.bank import bank_files, write_files
from tests.support.cli import zolva

CHANNELS = """\
channels:
  web:
    adapter: webchat
    messages:
      opted_out: Done
agents: { support: [web] }
"""


@pytest.fixture
def validate(tmp_path):
    def run(languages, messages="{}", **files):
        files["zolva.yaml"] = f"languages: [{languages}]"
        model = "{ provider: openai, name: m }"
        write_files(tmp_path, bank_files(model, support=f"messages: {messages}", files=files))
        result = zolva("validate", tmp_path)
        return result.exit_code, " ".join(result.output.split())

    return run


@pytest.mark.parametrize(
    ("languages", "messages"),
    [("en, es, hi", "{}"), ("en, es", "{ handover: { en: Wait } }"), ("en-GB, en-US", "{ handover: Wait }")],
)
def test_nothing_is_said_while_every_customer_gets_their_own_language(validate, languages, messages):
    code, output = validate(languages, messages)
    assert code == 0 and "notice" not in output


def test_one_text_for_several_languages_is_a_warning_on_its_line(validate):
    code, output = validate("en, es, hi", "{ handover: Wait }", **{"channels.yaml": CHANNELS})
    assert code == 0 and "agents/support.yaml:7" in output and "channels.yaml:5" in output
    for name in ("handover", "opted_out"):
        assert (
            f'"{name}" is one text, so it is also sent to customers who write in Spanish or Hindi' in output
        )


def test_a_language_with_no_standard_notices_is_a_warning_that_names_what_is_missing(validate):
    code, output = validate("en, it", "{ handover: { it: Attenda } }")
    assert code == 0
    assert 'no wording in Italian, and will be sent in another language: "blocked", "with_human"' in output


def test_a_language_that_cannot_be_detected_is_a_warning(validate):
    code, output = validate("en, cy, ta")
    assert code == 0 and "Welsh cannot be told" in output and "Tamil cannot be told" not in output


@pytest.mark.parametrize(
    ("languages", "messages", "complaint"),
    [
        ("en, EN", "{}", '"en" is listed twice'),
        ("en", "{ handover: { spanish: Espere } }", "must be a language tag"),
        ("en", "{ handover: { es: '' } }", "empty"),
        ("en", "{ handover: {} }", "must hold at least 1"),
    ],
)
def test_a_mistake_is_an_error(validate, languages, messages, complaint):
    code, output = validate(languages, messages)
    assert code != 0 and complaint in output


@pytest.mark.parametrize(
    ("languages", "words", "is_warned"),
    [("en, it", "[]", True), ("en, it", "[basta]", False), ("en-GB, es-MX, hi", "[]", False)],
)
def test_a_language_in_which_nobody_can_opt_out_is_a_warning(validate, languages, words, is_warned):
    channels = CHANNELS.replace("webchat", f"webchat\n    opt_out_words: {words}")
    code, output = validate(languages, **{"channels.yaml": channels})
    assert (code, "opts a customer out" in output) == (0, is_warned)
