"""Which files are articles, and what their settings mean."""

import pytest

from agents_app.engine.config import ConfigError, Problems, Workspace, folder
from agents_app.engine.knowledge.articles import read_article
from agents_app.engine.knowledge.file_kind import ARTICLES
from tests.support import knowledge
from tests.support.bank import bank_files, write_files
from zolva.assembly import check


def checked(tmp_path, files):
    problems = Problems()
    return check(
        Workspace.from_folder(write_files(tmp_path, files), problems), problems, check_providers=False
    )


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: Given\n---\n# Heading\n", "Given"),
        ("Intro\n\n## **Heading** ##\n", "Heading"),
        ("Heading\n=====\ntext", "Heading"),
        ("```\n# a comment\n```\ntext", "wire-fees"),
    ],
)
def test_the_title_is_the_setting_then_the_first_heading_then_the_files_name(text, title):
    assert read_article("knowledge/wire-fees.md", text, Problems()).title == title


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("---\naudiance: staff\n---\nx", 2, 'Did you mean "audience"'),
        ("---\naudience:\n---\nx", 2, '"audience" must be'),
        ("---\naudience: staff\naudience: customers\n---\nx", 3, "audience"),
        ("---\naudience: staff\n\nx", 1, "never closed"),
        ("# Title\n---\naudience: staff\n---\nx", 3, "part of the text"),
        ('+++\naudience = "staff"\n+++\nx', 2, "part of the text"),
        ("---\nuntil: 03/04/2027\n---\nx", 2, "year-month-day"),
        ("---\nuntil: 2027\n---\nx", 2, "year-month-day"),
        ("---\nfrom: 2027-02-01\nuntil: 2027-01-01\n---\nx", 2, "never be found"),
        ("---\nurl: javascript:alert(1)\n---\nx", 2, "https://"),
        ("---\ntitle: Empty\n---\n\n", 1, "no text"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_the_article_is_not_read(text, line, cause):
    problems = Problems()
    assert read_article("knowledge/a.md", text, problems) is None
    assert any(each.line == line and cause in each.message for each in problems.errors), problems.errors


def test_a_folder_that_no_agent_lists_does_not_change_the_release(tmp_path):
    before = checked(tmp_path, bank_files()).workspace.release
    after = checked(tmp_path, bank_files(files=knowledge.ARTICLES))
    assert (after.workspace.release, after.problems.warnings) == (before, [])


def test_only_markdown_is_taken_from_a_listed_folder(tmp_path):
    strays = {"knowledge/keys.yaml": "password: x", "knowledge/terms.pdf": "x"}
    loaded = checked(tmp_path, knowledge.knowledge_files(strays))
    assert set(loaded.get(ARTICLES)) == set(knowledge.ARTICLES)
    assert strays.keys().isdisjoint(loaded.workspace)
    assert [each.file for each in loaded.problems.warnings] == ["knowledge/terms.pdf"]


@pytest.mark.parametrize("listed", ["knowlege/", "../", "/etc", "zolva.yaml"])
def test_listing_a_place_with_no_articles_is_an_error(tmp_path, listed):
    loaded = checked(tmp_path, knowledge.knowledge_files(support=f"knowledge: ['{listed}']\n"))
    assert ["There is no article at" in each.message for each in loaded.problems.errors] == [True]


@pytest.mark.parametrize("listed", [".", "agents/", "support.md"])
def test_instructions_cannot_become_an_article_for_customers(tmp_path, listed):
    loaded = checked(tmp_path, knowledge.knowledge_files(support=f"knowledge: ['{listed}']\n"))
    assert ["holds the agent's instructions" in each.message for each in loaded.problems.errors] == [True]


def test_articles_have_a_limit_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "MAX_FILES", 8)
    assert not checked(tmp_path, knowledge.knowledge_files()).problems
    monkeypatch.setattr(folder, "MAX_ARTICLES", 5)
    with pytest.raises(ConfigError, match="articles, which is the limit"):
        checked(tmp_path, knowledge.knowledge_files())
