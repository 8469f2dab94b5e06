"""What an approver reads about a change to articles."""

import pytest

from agents_app.engine.config import Workspace
from agents_app.releases.diffs import visible
from agents_app.releases.safety_changes import find_safety_changes
from tests.support.changes import AGENT, draft_of
from tests.support.knowledge import ARTICLES, FEES, OLD_OFFER, OVERRIDES, WAIVERS, knowledge_files
from tests.support.knowledge_screen import texts

FILES = {path: text for path, text in knowledge_files().items() if path != "tools.py"}


def edit(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


def test_a_changed_fee_and_a_new_article_read_plainly(go_live, client_as):
    go_live()
    new = "---\naudience: agent\nuntil: 2099-01-01\n---\n# Tone\n\nBe brief.\n\n"
    new += "| A | B |\n|---|---|\n| 1 | 2 |\n| | 3 | hidden\n[hidden]: x\n"
    draft = draft_of({FEES: ARTICLES[FEES].replace("$25", "$250"), "knowledge/tone.md": new})
    assert texts(client_as("compliance").get(draft.get_absolute_url()), ".change-sentences li") == [
        "New article “Tone”, for the agent to follow, and never to quote.",
        "Agents that may use it: support.",
        "It is found until 2099-01-01.",
        "Heading: “Tone”",
        "“Be brief.”",
        "“Columns: A; B”",
        "“A: 1; B: 2”",
        "“B: 3; hidden”",
        "“[hidden]: x”",
        "$25 becomes $250.",
        "Under “Wire fees”. Now says: “The fee for a wire is $250.” It said: “The fee for a wire is $25.”",
    ]


def test_an_edited_table_is_quoted_by_row_and_column(go_live, client_as):
    table = "# Wire fees\n\n| Wire | Fee |\n|---|---|\n| Domestic | $25 |\n| Abroad | $45 |\n"
    go_live(files={FEES: table})
    draft = draft_of({FEES: table.replace("$25", "$250") + "| Same day | $60 |\n"})
    assert texts(client_as("compliance").get(draft.get_absolute_url()), ".change-sentences li") == [
        "$25 becomes $250.",
        "Under “Wire fees”. Now says: “Wire: Domestic; Fee: $250” It said: “Wire: Domestic; Fee: $25”",
        "Under “Wire fees”. Adds: “Wire: Same day; Fee: $60”",
    ]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (edit(FEES, "$25", "$250"), None),
        (edit(FEES, "/wires", "/other"), None),
        (edit(OLD_OFFER, "03-31", "02-28"), None),
        ({FEES: None}, None),
        ({WAIVERS: None, "knowledge/moved.md": FILES[WAIVERS]}, None),
        (
            edit(WAIVERS, "agent\n", "customers\n"),
            "Customers may be told “Waiving a wire fee”, which was for",
        ),
        (edit(OVERRIDES, "staff", "agent"), "Models may read “Vault overrides”, which was for staff only."),
        (
            {OVERRIDES: None, "knowledge/moved.md": FILES[OVERRIDES].replace("staff", "customers")},
            "Customers may be told the text of “Vault overrides”",
        ),
        (edit(OLD_OFFER, "until: 2026-03-31\n", ""), "Agents may use “Spring bonus” after 2026-03-31"),
        (edit(OLD_OFFER, "2026-01-01", "2025-12-01"), "Agents may use “Spring bonus” before 2026-01-01"),
        (edit(FEES, "bank.example/", "bank.example@evil.example/"), "Customers are sent to evil.example"),
        ({WAIVERS: None}, "The guidance “Waiving a wire fee” is no longer given to support."),
        (edit(WAIVERS, "agent\n", "staff\n"), "The guidance “Waiving a wire fee” is no longer given"),
        (edit(AGENT, "[knowledge/]", f"[{FEES}]"), "The guidance “Waiving a wire fee” is no longer given"),
        (
            edit(WAIVERS, "agent\n", "agent\nuntil: 2026-01-01\n"),
            "The guidance “Waiving a wire fee” applies on",
        ),
    ],
)
def test_what_makes_a_change_less_safe(changes, expected):
    before = Workspace(FILES)
    found = [sentence.text for sentence in find_safety_changes(before, before.changed(changes))]
    assert [text[: len(expected or "")] for text in found] == ([expected] if expected else [])


def test_an_article_is_named_and_found_by_its_title(go_live, client_as):
    go_live()
    changes = {
        "knowledge/kb-1.md": "# Pet <b>cover\u202e\n\nNo wires.\n",
        "knowledge/kb-2.md": "",
        FEES: None,
    }
    url, officer = draft_of(changes).get_absolute_url(), client_as("compliance")
    broken, removed, new = "Article: kb-2", "Article: Wire fees", "Article: Pet <b>cover" + visible("\u202e")
    assert set(texts(officer.get(url), ".file-change h2")) == {broken, removed, new}
    assert texts(officer.get(url, {"q": "PET <b>"}), ".file-change h2") == [new]
    assert texts(officer.get(url, {"q": "wire"}), ".file-change h2") == [removed]
    assert 'value="Edit article: Wire fees"' in officer.get("/changes/new/", {"path": FEES}).text
