"""A release of many articles: what a change stores and reads, and the pages of a large change."""

import gc
import html
import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from agents_app.engine.config import ConfigError, Problems, Workspace, file_hash
from agents_app.engine.config.workspace import release_name
from agents_app.engine.knowledge.search import segments
from agents_app.releases import drafts, live, privacy, review, selectors, storage
from agents_app.releases.models import Blob, Draft, ManifestPart, Release
from agents_app.releases.safety_changes import find_safety_changes
from evals_app import services as eval_services
from evals_app import tasks
from guardrails_app.engine.file_kinds import POLICIES
from tests.support.bank import write_files
from tests.support.changes import AGENT, ANN, BOB, CASES, COHORT, MD, POLICY, bank, draft_of, ship, text_of
from tests.support.cli import zolva
from tests.support.evals import echo
from tests.support.server import publish

COUNT = 150
FIRST = "knowledge/a0.md"
ARTICLES = {f"knowledge/a{number}.md": f"# Fee {number}\n\nIt is ${number}.\n" for number in range(COUNT)}
FROM_A_FAILURE = CASES + "  - { input: my illness, expect: illness, source: '41' }\n"


def edited(ending):
    return {path: text + ending for path, text in ARTICLES.items()}


@pytest.fixture
def large(db, tmp_path, settings, monkeypatch, gate):
    """Release 1. Its parts are made small, so that its tree has as many levels as one of 10,000 articles."""
    monkeypatch.setattr(storage, "MAX_ENTRIES", 4)
    settings.ZOLVA_WORKSPACE = None
    files = bank(**ARTICLES, **{COHORT: FROM_A_FAILURE})
    files[AGENT] += "knowledge: [knowledge/]\n"
    yield publish(files, tmp_path / "bank", adapter=echo())
    live.forget()
    storage.forget()


def stored(release):
    """As a process that has just started reads it."""
    storage.forget()
    return selectors.workspace_of(Release.objects.get(pk=release.pk))


def pages(client, url, within=""):
    """Each page's text, following the first pager that comes after `within`."""
    query = ""
    while True:
        yield (text := client.get(url + query).text)
        pager = text.partition(within)[2].partition('class="pager"')[2].partition("</nav>")[0]
        if not (link := re.search(r'rel="next" href="([^"]*)"', pager)):
            return
        query = html.unescape(link[1])


def paths_with_lines(text):
    return re.findall(r'<p class="mono muted wraps">([^<]*)</p>', text)


def test_a_release_that_is_stored_in_parts_reads_back_whole_under_the_hash_of_its_manifest(large):
    release = Release.objects.get()
    assert FIRST not in release.entries and ManifestPart.objects.exclude(parts=[]).exists()
    assert release_name(release.manifest) == release.hash
    assert ARTICLES.items() <= stored(release).items()
    assert Workspace(dict(stored(release))).release == release.hash


def test_a_large_release_that_was_stored_in_one_row_still_opens_and_can_be_changed(large):
    manifest = Release.objects.get().manifest
    Release.objects.update(entries=manifest, parts=None)
    ManifestPart.objects.all().delete()
    assert stored(large.release).manifest() == manifest
    assert stored(ship({FIRST: "Free.\n"}).release).manifest() == {**manifest, FIRST: file_hash("Free.\n")}


def test_a_release_that_has_lost_a_part_is_not_read_without_it(large):
    ManifestPart.objects.filter(parts=[]).first().delete()
    with pytest.raises(KeyError):
        stored(large.release)


@pytest.mark.parametrize("key", ["", "k" * 32], ids=["plain", "encrypted"])
def test_a_change_to_one_article_writes_one_blob_and_at_most_a_part_of_each_level(large, monkeypatch, key):
    monkeypatch.setenv("ZOLVA_DATA_KEY", key)
    blobs, parts = Blob.objects.count(), ManifestPart.objects.count()
    with CaptureQueriesContext(connection) as queries:
        release = ship({FIRST: "Free.\n"}).release
    assert Blob.objects.count() == blobs + 1
    assert 0 < ManifestPart.objects.count() - parts <= storage.MAX_LEVELS
    assert [query for query in queries if "It is $" in query["sql"]] == []
    assert stored(release)[FIRST] == "Free.\n"


def test_only_config_files_are_read_again_and_only_the_article_that_is_new(large, monkeypatch):
    before = stored(large.release)
    draft = draft_of({FIRST: "Free.\n"})
    read, blobs = [], storage.blobs
    monkeypatch.setattr(storage, "blobs", lambda hashes: read.extend(hashes) or blobs(hashes))
    assert selectors.workspace_of(large.release) is before
    assert drafts.workspace(draft)[FIRST] == "Free.\n"
    config = {file_hash(before[path]) for path in before.config_files()}
    assert set(read) - config == {file_hash("Free.\n")}


def test_a_process_keeps_only_a_few_releases_in_memory(large):
    first = stored(large.release)
    for number in range(storage.KEPT_IN_MEMORY):
        release = storage.write(first.changed({FIRST: f"Fee {number}.\n"}))
        selectors.workspace_of(release)
    again = selectors.workspace_of(large.release)
    assert again is not first and again == first


def test_a_release_in_memory_loses_each_case_that_another_process_erases(large):
    assert "illness" in selectors.workspace_of(large.release)[COHORT]
    privacy.erase_cases(sources=["41"])
    assert selectors.workspace_of(large.release)[COHORT] == CASES
    assert selectors.erased_paths(large.release) == [COHORT]
    later = ship({FIRST: "Free.\n"}).release
    assert (later.manifest[COHORT], selectors.erased_paths(later)) == (file_hash(CASES), [])
    Blob.objects.filter(erased=True).update(text="")
    assert selectors.workspace_of(large.release)[COHORT] == ""


def test_a_queued_run_keeps_only_the_files_that_erasure_could_change(large):
    run = tasks.start_run(actor=ANN)
    assert run.files == {COHORT: FROM_A_FAILURE}
    privacy.erase_cases(sources=["41"])
    files = eval_services.files_of_run(run)
    assert (files.release, Workspace(dict(files)).release) == (large.release_id, large.release_id)


def test_two_edits_of_one_article_are_merged_and_no_other_files_text_can_be_asked_for(large):
    opened = draft_of({})
    drafts.save_files(draft=opened, changes={FIRST: ARTICLES[FIRST] + "\nAsk us.\n"}, actor=ANN)
    drafts.save_files(draft=opened, changes={FIRST: ARTICLES[FIRST].replace("Fee", "Charge")}, actor=BOB)
    assert text_of(opened, FIRST) == "# Charge 0\n\nIt is $0.\n\nAsk us.\n"
    assert drafts.text_at(opened, FIRST, file_hash(ARTICLES["knowledge/a1.md"])) is None


@pytest.mark.parametrize(
    ("path", "text", "error"),
    [
        ("knowledge/A0.md", "x", "only in letter case"),
        ("knowledge/a0.md/inner.md", "x", "the name of a folder"),
        ("knowledge/../x.md", "x", "must stay inside"),
        (FIRST, "\0", "Not UTF-8"),
    ],
)
def test_a_stored_release_still_checks_what_is_written_to_it(large, path, text, error):
    with pytest.raises(ConfigError, match=error):
        stored(large.release).changed({path: text})


def test_an_articles_error_is_reported_each_time_that_it_is_asked_for(large):
    files = drafts.workspace(draft_of({FIRST: "---\naudience: nobody\n---\nText.\n"}))
    assert [[each.file for each in drafts.problems_in(files).errors] for _ in range(2)] == [[FIRST]] * 2


def test_a_dropped_rule_is_found_whether_or_not_articles_change_too(large):
    files = stored(large.release)
    assert find_safety_changes(files, files.changed(edited("More.\n"))) == []
    found = find_safety_changes(files, files.changed({**edited("More.\n"), POLICY: "post: []\n"}))
    assert [each.path for each in found] == [POLICY]


def test_an_article_whose_folder_takes_over_the_path_of_the_tests_is_not_taken_for_harmless(large):
    agent = re.sub(r"(?m)^evals:.*\n", "", bank()[AGENT]) + "evals: help/tests\nknowledge: [help/]\n"
    files = {AGENT: agent, "help/tests/c.yaml": CASES, "agents/help/a.md": "Free.\n"}
    before = stored(large.release).changed({**files, **dict.fromkeys([*ARTICLES, COHORT])})
    assert find_safety_changes(before, before.changed({"agents/help/other/b.md": "Free.\n"})) == []
    found = find_safety_changes(before, before.changed({"agents/help/tests/b.md": "Free.\n"}))
    assert "help/tests/c.yaml" in [each.path for each in found]


def test_a_release_in_memory_is_loaded_once_until_a_case_is_erased_from_it(large):
    loaded = storage.load(stored(large.release))
    assert storage.load(selectors.workspace_of(large.release)) is loaded
    privacy.erase_cases(sources=["41"])
    after = storage.load(selectors.workspace_of(large.release)).workspace
    assert len(after.document(COHORT, Problems()).data["cases"]) == 1


def test_a_release_that_was_loaded_with_errors_is_loaded_again(large):
    files = drafts.workspace(draft_of({POLICY: "post: [{ rule_of_a_plugin: {} }]\n"}))
    loaded = storage.load(files)
    assert loaded.get(POLICIES).files[POLICY] is None
    assert storage.load(files) is not loaded


def test_import_names_every_config_file_and_counts_most_articles(large, tmp_path):
    folder = tmp_path / "bank"
    write_files(folder, {**edited("More.\n"), POLICY: "post: []\n", "knowledge/new.md": "New.\n"})
    lines = zolva("config", "import", folder).stdout.splitlines()
    assert len(lines) == 53
    assert lines[50:52] == [
        f"  edited  {POLICY}",
        "  More Markdown files: 1 added, 100 edited. --json lists every file.",
    ]
    assert len(json.loads(zolva("config", "import", folder, "--json").stdout)["files"]) == COUNT + 2


def test_import_counts_most_of_the_articles_that_a_stale_checkout_would_undo(large, tmp_path):
    ship(edited("More.\n"))
    warnings = zolva("config", "import", tmp_path / "bank").stderr.splitlines()
    assert len(warnings) == 51
    assert warnings[-1] == "This undoes what release 2, made in the console, did to 100 more of its files."


@pytest.mark.parametrize(
    "changes",
    [{FIRST: "Free.\n"}, {FIRST: None, POLICY: "post: []\n"}, edited("More.\n"), dict.fromkeys(ARTICLES)],
    ids=["one", "with a policy", "all", "none left"],
)
def test_two_releases_are_compared_by_the_parts_that_they_do_not_share(large, changes):
    other = storage.write(stored(large.release).changed(changes))
    old, new = storage.unshared_entries(large.release, other)
    assert drafts.differing(old, new) == sorted(changes)
    assert len(old) < len(changes) + COUNT / 5


def test_the_pages_of_a_large_change_show_every_file_once_with_articles_last(large, client_as):
    client = client_as("compliance")
    made = ship({**edited("More.\n"), POLICY: "post: []\n"})
    for url in (
        made.draft.get_absolute_url(),
        made.get_absolute_url(),
        reverse("changes:rollback", args=[1]),
    ):
        shown = [paths_with_lines(text) for text in pages(client, url, 'id="many-files"')]
        assert max(map(len, shown)) == 20
        assert [path for page in shown for path in page] == [POLICY, *sorted(ARTICLES)]


def test_a_large_change_is_counted_and_can_be_searched(large, client_as):
    client = client_as("compliance")
    url = draft_of({**edited("More.\n"), FIRST: None, "knowledge/new.md": "New.\n"}).get_absolute_url()
    assert "1 new, 149 edited, 1 removed" in client.get(url).text
    assert paths_with_lines(client.get(url, {"q": "A149"}).text) == ["knowledge/a149.md"]
    assert paths_with_lines(client.get(url, {"status": "removed"}).text) == [FIRST]
    nothing = client.get(url, {"q": "absent"}).text
    assert "No file matches" in nothing and "Nothing is edited yet" not in nothing
    for number, count in [("999", 11), ("0", 20), ("-1", 20), ("x", 20), ("9" * 5000, 11)]:
        assert len(paths_with_lines(client.get(url, {"page": number}).text)) == count


def test_articles_that_are_opened_to_customers_never_bury_a_dropped_rule(large, client_as):
    ship({path: f"---\naudience: staff\n---\n{text}" for path, text in ARTICLES.items()})
    url = draft_of({**ARTICLES, POLICY: "post: []\n"}).get_absolute_url()
    first, second = pages(client_as("compliance"), url, 'id="loosens"')
    assert f"loosens safety in {COUNT + 1} ways" in first
    assert first.index("forbidden") < first.index("Customers may be told")
    assert (first + second).count("Customers may be told") == COUNT


def test_the_files_tab_lists_only_the_articles_that_change_or_are_searched_for(large, client_as):
    client = client_as("compliance")
    url = reverse("changes:files", args=[draft_of({FIRST: "Free.\n", "knowledge/a1.md": None}).pk])

    def articles(**query):
        rows = client.get(url, query).context["rows"]
        return {row["file"].path: row["status"] for row in rows if row["file"].path in ARTICLES}

    assert articles() == {FIRST: "edited", "knowledge/a1.md": "removed"}
    assert articles(q="is $77") == {"knowledge/a77.md": ""}
    text = client.get(url).text
    assert MD in text and f"{COUNT - 2} articles that this change leaves alone" in text


def test_a_releases_page_lists_all_its_files_a_page_at_a_time(large, client_as):
    texts = list(pages(client_as("auditor"), large.get_absolute_url(), "card manifest"))
    listed = [path for text in texts for path in re.findall(r'<tr><td class="wraps">([^<]*)', text)]
    assert (len(texts), sorted(listed)) == (2, sorted(large.release.manifest))


def test_conflicts_beyond_one_page_are_settled_by_one_choice(large, client_as):
    client = client_as("compliance")
    draft = draft_of({path: text.replace("It is", "Mine is") for path, text in ARTICLES.items()})
    ship({path: text.replace("It is", "Theirs is") for path, text in ARTICLES.items()})
    url = reverse("changes:rebase", args=[draft.pk])
    shown = [entry["path"] for entry in client.get(url).context["conflicts"]]
    choices = {"seen": "1.2", **{f"take:{path}": "mine" for path in shown}}
    assert client.post(url, choices).status_code == 409
    assert client.post(url, {"seen": "1.2", "take_others": "theirs"}).status_code == 409
    assert client.post(url, {**choices, "take_others": "theirs"}).status_code == 302
    assert len(shown) == 50
    assert review.ReviewStatus(Draft.objects.get(pk=draft.pk)).paths == shown


def test_going_live_reuses_the_keyword_index_that_publishing_built(large, monkeypatch):
    live.runtime(newest=True)
    ship(edited("More.\n"))
    gc.collect()
    monkeypatch.setattr(segments, "Segment", None)
    assert live.runtime(newest=True).knowledge.articles[FIRST].text.endswith("More.\n")
