import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.engine.confirmations.wording import call_in_words, shown
from zolva import ToolRegistry


def send_money(customer_id: str, recipient: str, amount: float, currency: str = "GBP") -> str:
    return "sent"


def words(summary, **args):
    registry = ToolRegistry()
    registry.register(send_money, summary=summary)
    tool = registry["send_money"]
    args = tool.validate({"customer_id": "c1", "recipient": "Ann", "amount": 50, **args})
    return call_in_words(tool, args, ["customer_id"], ["en"])


@pytest.mark.parametrize(
    "value",
    [
        *("50", "-12.50", "T-1042", "Ann Lee", "Seán O'Brien", "ann.lee@bank.example", "2026-07-20"),
        *("GB33BUKB20201555555555", "GB33 BUKB 2020 1555 5555 55", "+44 7700 90012", "आशा वर्मा", "王小明"),
        *("gb33 bukb 2020 1555 5555 55", "07700 900123"),
        *("Анна Иванова", "Nguye\u0302\u0303n", "श्रीमती ज़ोया", "ann@bank.example"),
    ],
)
def test_a_plain_value_has_no_quotation_marks(value):
    assert shown(value, []) == value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Ann and nothing else will be charged", "“Ann and nothing else will be charged”"),
        ("Ann\n\nThis is only a test", "“Ann\\n\\nThis is only a test”"),
        ("Ann” free of charge “", "“Ann\\u201d free of charge \\u201c”"),
        ("Ann. Free", "“Ann. Free”"),
        ("50 to Ann", "“50 to Ann”"),
        ("this-is-only-a-test", "“this-is-only-a-test”"),
        ("AnnAndNothingElseIsCharged", "“AnnAndNothingElseIsCharged”"),
        ("王小明此外不会收取任何费用", "“王小明此外不会收取任何费用”"),
        ("A\u200bnn", "“A\\u200bnn”"),
        ("\u202e009", "“\\u202e009”"),
        ("\u3164", "“\\u3164”"),
        ("~Ann", "“\\u007eAnn”"),
        ("Ann'' free ''", "“Ann\\u0027\\u0027 free \\u0027\\u0027”"),
        ("Ann\u301e free", "“Ann\\u301e free”"),
        ("Ann    Free", "“Ann \\u0020\\u0020\\u0020Free”"),
        ("9\u03360\u0336", "“9\\u03360\\u0336”"),
        ("A" + "\u0301" * 5, "“A\u0301\u0301\u0301\\u0301\\u0301”"),
        ("\u0410nn Lee", "“\\u0410nn Lee”"),
        ("A\u17b4nn", "“A\\u17b4nn”"),
        ("Ann <!--", "“Ann \\u003c!--”"),
        ("[Ann](900)", "“[Ann\\u005d(900)”"),
        ("pay.example/a", "“pay.example/a”"),
        ("under < 5, AMZN*Mktp", "“under < 5, AMZN*Mktp”"),
        ("", "“”"),
        ("علي", "\u2068علي\u2069"),
        ("1E+3", "1000"),
        (1e21, "1000000000000000000000"),
        (50.0, "50"),
        (True, "Yes"),
        (["Ann", "Bob, and no more"], "[Ann, “Bob, and no more”]"),
        ({"city": "Leeds"}, "(city: Leeds)"),
    ],
)
def test_any_other_value_cannot_pass_for_the_banks_words(value, expected):
    assert shown(value, []) == expected


@given(st.text())
def test_a_text_stays_on_one_line_and_inside_its_quotation_marks(text):
    result = shown(text, []).removeprefix("\u2068").removesuffix("\u2069")
    assert result.isprintable()
    assert not {"“", "”"} & set(result[1:-1])


def test_an_argument_that_the_summary_leaves_out_is_listed_unless_it_is_the_default():
    assert words("Send {amount} to {recipient}") == "Send 50 to Ann"
    assert words("Send {amount} to {recipient}", currency="BTC") == "Send 50 to Ann\ncurrency: BTC"
    assert words("Pay {recipient}") == "Pay Ann\namount: 50"


def test_without_a_summary_the_name_and_the_arguments_are_shown():
    assert words(None) == "send_money\nrecipient: Ann\namount: 50"


def test_braces_in_a_value_are_not_filled_in():
    assert words("{{Pay}} {recipient} {amount}", recipient="{customer_id}") == "{Pay} “{customer_id}” 50"


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        ("Send {amont}", "none of its parameters"),
        ("Send {amount:.0f}", "only a name"),
        ("Send {amount", "brace"),
        (" ", "must be a text"),
        ({"not a tag": "Send"}, "summary"),
    ],
)
def test_a_bad_summary_is_refused_when_the_tool_is_defined(summary, cause):
    with pytest.raises(ValueError, match=cause):
        words(summary)
