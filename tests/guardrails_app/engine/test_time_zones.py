import pytest

from agents_app.engine.config import ConfigError
from guardrails_app.engine import Policy


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("IST", 'Did you mean "Asia/Kolkata" or "Europe/Dublin" or "Asia/Jerusalem"?'),
        ("pst", 'Did you mean "America/Los_Angeles"?'),
        ("New York", 'Did you mean "America/New_York"?'),
        ("utc", 'Did you mean "UTC"?'),
        ("Asia/Kolkatta", 'Did you mean "Asia/Kolkata"?'),
        ("NST", "Use a name such as Asia/Kolkata or Europe/London."),
        # The sign of Etc/GMT+5 is the opposite of what its writer means.
        ("GMT+5", "Use a name such as Asia/Kolkata or Europe/London."),
    ],
)
def test_a_wrong_time_zone_gets_a_hint_that_keeps_the_clock_that_was_meant(typed, hint):
    with pytest.raises(ConfigError) as raised:
        Policy.from_data({"pre": [{"block_outside_window": {"hours": "08:00-19:00", "tz": typed}}]})
    assert str(raised.value).endswith(hint)
