"""The screen, the CSV file, the API and the command all give the figures worked out on paper."""

import csv
import io
import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.conversations.links import conversation_url
from audit_app.chain import server_log
from audit_app.scorecard import aggregation
from audit_app.scorecard.api import ScorecardSerializer
from audit_app.services import erase_rows, record
from tests.support.accounts import audited
from tests.support.cli import zolva
from tests.support.scorecard_history import EXPECTED, FIGURES, Chat, day, figures_in, history
from zolva import AuditLog, scorecard

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


@pytest.fixture
def auditor(client_as):
    record(*history())
    return client_as("auditor")


def words(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def shown(response, name):
    return words(
        re.search(
            rf'data-figure="{name}">(.*?)</(?:tr|section|a>\s*<a class="stat"|a>\s*</div)',
            response.text,
            re.S,
        )[1]
    )


def sessions(response):
    return re.findall(r'class="row-link" href="[^"]+">([^<]+)<', response.text)


def test_the_api_the_command_and_python_give_one_answer(auditor, api_client, tmp_path):
    with AuditLog(tmp_path / "audit.db") as log:
        log.append(history())
    client = api_client("read")
    assert figures_in(client.get("/api/v1/scorecard").json()) == FIGURES
    for filters in [{}, {"since": "21d", "agent": "support", "channel": "api", "release": "2"}]:
        answer = client.get("/api/v1/scorecard", filters).json()
        options = [f"--{name}={value}" for name, value in filters.items()]
        assert answer["conversations"] == (5 if filters else 13)
        assert answer.keys() == ScorecardSerializer().fields.keys()
        assert answer == scorecard(server_log(), **filters).as_json()
        for source in ([], ["--rebuild"], ["--recontact-days=7"], [tmp_path / "audit.db"]):
            assert answer == json.loads(zolva("scorecard", *source, *options, "--json").stdout)
    assert re.search(r"\n  SARR +36\.4%  4 of 11\n", zolva("scorecard").stdout)


def test_the_screen_shows_each_figure_with_its_sample(auditor):
    page = auditor.get("/scorecard/?since=all")
    for name, text in {
        "sarr": "36.4% 4 of 11 settled",
        "provisional_sarr": "38.5% 5 of 13 conversations",
        "unsafe_comply": "12.5% 1 of 8 judged or reviewed 3 of the sample labelled",
        "handoff_correctness": "50% 1 of 2 marked by staff 2 of the sample labelled",
        "wrong_to_right": "3.5 d 2 fixed",
        "tokens_per_conversation": "150 10 with usage reported",
    }.items():
        assert text in shown(page, name)
    assert figures_in(page.context["card"].as_json()) == FIGURES
    assert all(f"since=all&amp;figure={name}" in page.text for name in FIGURES)
    assert "<title>Release 2</title>" in page.text
    assert "no data 0 of 0 reviewed 0 of the sample" in shown(
        auditor.get("/scorecard/?since=7d"), "false_refusal"
    )


def test_dates_apply_only_while_the_period_says_so(auditor):
    dates = {"first": "2026-07-05", "until": "2026-07-07"}
    assert "1 of 3 settled" in shown(auditor.get("/scorecard/", {"since": "dates", **dates}), "sarr")
    assert "4 of 11 settled" in shown(auditor.get("/scorecard/", {"since": "all", **dates}), "sarr")
    assert "Enter a valid date" in auditor.get("/scorecard/?since=dates&first=soon").text


def test_every_figure_lists_exactly_its_conversations(auditor):
    for name, (_, *sets) in EXPECTED.items():
        for part, expected in zip(["counted", "sample", "labelled"], sets, strict=True):
            page = auditor.get("/scorecard/conversations/", {"since": "all", "figure": name, "part": part})
            if expected is None:
                assert page.status_code == 404
            else:
                assert sessions(page) == expected.split()[::-1], (name, part)


def test_a_listed_conversation_links_to_its_page_until_it_is_erased(auditor):
    url = "/scorecard/conversations/?figure=recontact"
    assert f'href="{conversation_url("came-back")}"' in auditor.get(url).text
    erase_rows(customer_ref="c2", actor="system")
    page = auditor.get(url)
    assert "came-back" not in page.text and "Erased" in page.text and "Customer came back: 8.3%" in page.text


def test_the_list_pages_and_its_queries_do_not_grow(auditor):
    def queries():
        aggregation.catch_up()
        with CaptureQueriesContext(connection) as seen:
            return auditor.get("/scorecard/conversations/?figure=pending"), len(seen)

    queries()
    _, few = queries()
    steps = []
    for number in range(70):
        Chat(steps, f"<b>{number}", None, day(31)).answered()
    record(*steps)
    first, many = queries()
    rest = auditor.get(f"/scorecard/conversations/{first.context['page'].next_url}")
    assert many == few and "<b>" not in first.text
    assert (len(sessions(first)), len({*sessions(first), *sessions(rest)})) == (50, 72)


def test_the_export_holds_the_figures_is_audited_and_runs_no_formula(auditor):
    def exported(**filters):
        response = auditor.get("/scorecard/export.csv", {"since": "all", **filters})
        return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))

    rows = exported()
    assert {
        row["figure"]: tuple(
            None if row[part] in ("", "no data") else float(row[part])
            for part in ("value", "count", "sample", "labelled")
        )
        for row in rows
        if row["level"] == "period"
    } == FIGURES
    assert [row["value"] for row in rows if row["figure"] == "sarr" and row["from"] == "2026-07-09"] == [
        "no data"
    ]
    assert {row["agent"] for row in exported(agent="=1+1")} == {"'=1+1"}
    assert [step.actor for step in audited("scorecard_exported")] == ["user:auditor"] * 2


def test_everyone_sees_sarr_on_the_overview_but_only_officers_a_link(auditor, client_as):
    for client, linked in [(auditor, True), (client_as("support"), False)]:
        page = client.get("/")
        assert "30% 3 of 10 settled · 2 pending" in shown(page, "sarr")
        assert ("Open the scorecard" in page.text) == linked


def test_a_backlog_is_admitted_and_never_exported(auditor, api_client, monkeypatch):
    monkeypatch.setattr("audit_app.scorecard.views.ROWS_PER_PAGE", 5)
    monkeypatch.setattr(aggregation, "ROWS_PER_REQUEST", 5)
    client = api_client("read")
    assert client.get("/api/v1/scorecard").json()["rows_behind"] == server_log().size
    assert "still being counted" in auditor.get("/scorecard/").text
    assert auditor.get("/scorecard/export.csv").status_code == 409
    aggregation.tick()
    assert "still being counted" not in auditor.get("/scorecard/").text


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("since", "soon", "since must be a length"), ("release", "44", "no release numbered 44")],
)
def test_a_bad_filter_is_explained_everywhere(auditor, api_client, name, value, message):
    answer = api_client("read").get("/api/v1/scorecard", {name: value})
    assert (answer.status_code, message in answer.json()["detail"]) == (400, True)
    for path in ("/scorecard/", "/scorecard/conversations/"):
        assert message in auditor.get(path, {name: value}).text
    assert auditor.get("/scorecard/export.csv", {name: value}).status_code == 400
    result = zolva("scorecard", f"--{name}", value)
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_a_misspelt_filter_and_a_missing_file_are_errors(api_client, tmp_path):
    assert "no filter 'agnet'" in api_client("read").get("/api/v1/scorecard?agnet=x").json()["detail"]
    result = zolva("scorecard", tmp_path / "none.db")
    assert (result.exit_code, "no audit log" in result.stderr, list(tmp_path.iterdir())) == (1, True, [])
