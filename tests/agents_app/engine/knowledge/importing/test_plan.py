"""Markdown, paths, audiences, and importing again."""

import pytest

from agents_app.engine.config import ConfigError, path_problem
from tests.support.documents import planned, refusal, zipped

FEES = "# Fees\n\nA wire costs $25.\n"


def with_settings(settings, body=FEES):
    return f"---\n{settings}\n---\n\n{body}"


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\nTitle: Our fees\nlang: no\ntags: [a, b]\nweight: 3\nuntil: 2027-03-31T10:00:00Z\n---\n",
        '+++\ntitle = "Our fees"\nlang = "no"\ntags = ["a"]\nweight = 3\nexpiryDate = 2027-03-31\n+++\n',
    ],
    ids=["YAML", "TOML"],
)
def test_another_tools_front_matter_is_imported_and_what_was_dropped_is_named(front_matter):
    (article,) = planned({"a.md": f"{front_matter}{FEES}<!-- ask legal -->"}).articles
    assert article.text == with_settings(
        'title: Our fees\naudience: customers\nuntil: "2027-03-31"\nlanguage: "no"'
    )
    assert article.notes == ["Dropped from its front matter: tags, weight.", "Left out: 1 comment."]


@pytest.mark.parametrize(
    ("settings", "audience"),
    [
        ("audience: staff", "staff"),
        ("Audience: Agent", "agent"),
        ("audiance: staff", "staff"),
        ("draft: true", "staff"),
        ("visibility: internal", "staff"),
        ("draft: false", "customers"),
    ],
)
def test_a_source_is_never_widened(settings, audience):
    (article,) = planned({"a.md": with_settings(settings)}).articles
    assert f"\naudience: {audience}\n" in article.text
    assert any('not "customers"' in note for note in article.notes) == (audience != "customers")


def test_an_existing_article_may_be_narrowed_and_is_never_widened():
    existing = {"a.md": with_settings("audience: agent")}
    outcomes = [planned({"a.md": FEES}, existing, asked).articles[0] for asked in ("customers", "staff")]
    assert [(each.status, each.audience) for each in outcomes] == [
        ("unchanged", "agent"),
        ("changed", "staff"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_settings("audience: partners"), "Write customers, agent or staff"),
        (with_settings("audience: [staff]"), "must be one value"),
        (with_settings("audience: staff\naudience: customers"), "stated twice"),
        (with_settings("title: Fees: all"), "not valid YAML on line 2"),
        (f"---\naudience: staff\n{FEES}", "never closed"),
        (f"audience: staff\n\n{FEES}", "would be read as part of the text"),
        (with_settings("title: Fees", ""), "no text"),
        ("word " * 300_000, "larger than 1 MB"),
    ],
    ids=lambda value: value[:25],
)
def test_markdown_that_might_be_misread_is_refused(text, cause):
    assert cause in refusal("a.md", text)


def test_settings_that_were_added_by_hand_are_kept():
    by_hand = "# Ann checked this.\naudience: customers\nurl: https://bank.example/fees\nuntil: 2027-03-31"
    existing = {"Card Fees.md": with_settings(by_hand)}
    assert planned({"card-fees.md": FEES}, existing).changes() == {}
    dearer = FEES.replace("$25", "$250")
    assert planned({"card-fees.md": dearer}, existing).changes() == {
        "Card Fees.md": with_settings(by_hand, dearer)
    }


def test_an_existing_article_whose_audience_cannot_be_read_is_not_replaced():
    plan = planned({"a.md": FEES}, {"a.md": with_settings("audience: staf")})
    assert (plan.changes(), "Fix that first" in plan.refused[0].cause) == ({}, True)


def test_names_become_safe_paths_that_tell_them_apart():
    readable = {"Card Fees (UK)": "card-fees-uk", "Комиссии": "комиссии", "शुल्क": "शुल्क", "Cafe\u0301": "café"}
    others = ["5%", "$5", "5", "CON", "???", "!!!", "長" * 90 + "a", "長" * 90 + "b", "../../up", "C:\\a\nb"]
    plan = planned({"a.zip": zipped({f"{name}.md": f"About {name!a}" for name in [*readable, *others]})})
    paths = {article.path for article in plan.articles}
    assert (len(paths), plan.refused) == (len(readable) + len(others), [])
    assert paths > {f"{name}.md" for name in readable.values()}
    assert not any(path_problem(path) or len(path.encode()) > 120 or path == "con.md" for path in paths)


def test_two_sources_for_one_path_are_both_refused():
    plan = planned({"Fees.md": FEES, "fees.html": "<p>A wire costs $30."})
    assert (plan.articles, [each.source for each in plan.refused]) == ([], ["Fees.md", "fees.html"])
    assert "would be the same article, fees.md" in plan.refused[0].cause


def test_a_zip_is_read_as_the_folder_that_it_holds():
    files = [
        "export/cards/Fees.md",
        "export/logo.png",
        "export/.git/a.md",
        "__MACOSX/._a.md",
        "export/~$a.docx",
    ]
    plan = planned({"a.zip": zipped(dict.fromkeys([*files, "export/rates.xlsx"], FEES))})
    assert (list(plan.changes()), plan.skipped) == (["cards/fees.md"], ["a.zip/export/logo.png"])
    assert [each.source for each in plan.refused] == ["a.zip/export/rates.xlsx"]
    assert "damaged" in refusal("a.zip", b"PK")


def test_articles_that_are_gone_are_removed_only_on_request_and_if_nothing_was_refused():
    existing, files = {"faq/old.md": FEES, "other.md": FEES}, {"faq.csv": "q,a\nNew?,Yes"}
    plan = planned(files, existing)
    assert (list(plan.changes()), plan.changes(True)["faq/old.md"]) == (["faq/new.md"], None)
    assert (plan.missing, planned({"a.md": FEES}, existing).missing) == (["faq/old.md"], [])
    with pytest.raises(ConfigError, match="Nothing was imported or removed"):
        planned({**files, "b.pdf": "?"}, existing).changes(True)


def test_limits_are_checked_before_anything_is_converted():
    assert "larger than 20 MB" in refusal("a.pdf", bytes(20 * 2**20 + 1))
    large = zipped({"a.md": bytes(19 * 2**20)})
    with pytest.raises(ConfigError, match="more than 200 MB when unpacked"):
        planned({f"{number}.zip": large for number in range(11)})
    with pytest.raises(ConfigError, match="more than 20,000 files"):
        planned({f"{number}.md": "a" for number in range(20_001)})
