from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.actions import action_files
from tests.support.browser import in_a_thread
from tests.support.desk import Model
from tests.support.served_actions import record_run
from tests.support.server import publish

pytestmark = pytest.mark.browser


def test_an_officer_widens_the_period_and_follows_a_figure_to_its_conversations(console, tmp_path):
    def set_up():
        publish(action_files(), tmp_path, adapter=Model())
        record_run("recent", "which", "check", "file", "done", event="completed")
        record_run("long-ago", "which", "check", "file", ago=timedelta(days=50), event="declined")

    in_a_thread(set_up)
    page = console("compliance", "/procedures/card-dispute/", viewport={"width": 390, "height": 800})
    expect(page.get_by_role("link", name="Completed: 1 of 1")).to_be_visible()

    page.get_by_label("Runs that began").select_option("90d")
    page.get_by_role("link", name="Declined: 1 of 2").click()

    expect(page.get_by_role("heading", name="Declined at the step “file”")).to_be_visible()
    expect(page.get_by_role("link", name="long-ago")).to_be_visible()
    expect(page.get_by_role("link", name="recent")).to_have_count(0)
