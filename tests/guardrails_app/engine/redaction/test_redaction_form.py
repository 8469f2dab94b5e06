import re

import pytest
from playwright.sync_api import expect

from tests.support.bank import bank_files
from tests.support.policies import ScriptedJudge
from tests.support.server import publish

pytestmark = pytest.mark.browser

FILE = "custom: { account: 'AC-\\d{6}' }\nnever_store: [card, cvv, pin, password]\n"


def test_an_officer_turns_on_the_masking_of_names(console, tmp_path):
    files = {"zolva.yaml": "redaction: policies/redaction.yaml", "policies/redaction.yaml": FILE}
    publish(bank_files(files=files), tmp_path, adapter=ScriptedJudge())
    page = console("compliance", "/policies/")
    page.get_by_role("link", name="Edit what is hidden from models").click()
    page.get_by_label("What is the change?").fill("Hide names")
    page.get_by_role("button", name="Start").click()
    hidden = page.get_by_role("group", name="Hidden from models")
    expect(hidden.get_by_label("PINs")).to_be_checked()
    expect(hidden.get_by_label("Account numbers (replaced by your own kind)")).to_be_visible()
    names = hidden.get_by_label("Names that tools return")
    expect(names).not_to_be_checked()
    names.check()
    page.get_by_role("button", name="Save redaction").click()
    expect(page.get_by_label("As YAML")).to_have_value(re.compile(r"builtin:[^#]*\bname\b"))
