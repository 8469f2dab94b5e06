"""The built manual, and the files beside it."""

import json
import re
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from markdown.extensions.toc import slugify
from playwright.sync_api import expect

from tests.docs.pages import ROOT, read
from tests.support import surface


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


def test_the_files_for_language_models_hold_every_page(site):
    index, full = ((site / name).read_text(encoding="utf-8") for name in ("llms.txt", "llms-full.txt"))
    entries = dict(re.findall(r"^- \[.+?]\((\S+)\): (.*)$", index, re.MULTILINE))
    assert set(entries) == {page.name for page in (ROOT / "docs").glob("*.md")}
    for name, summary in entries.items():
        written, *generated = re.split(r"^::: .+", read(name), flags=re.MULTILINE)
        built = (site / name).read_text(encoding="utf-8")
        assert summary and built in full, name
        assert built.startswith(written) if generated else built == written, name


@pytest.fixture(scope="module")
def reference(site):
    """Each heading of the generated Python reference that is a public name, with the text under it."""
    text = (site / "python-reference.md").read_text(encoding="utf-8")
    return dict(re.findall(r"^### (\S+)[^\n]*\n(.*?)(?=^###? |\Z)", text, re.MULTILINE | re.DOTALL))


def test_the_python_reference_has_exactly_the_public_names(site, reference):
    html = (site / "python-reference/index.html").read_text(encoding="utf-8")
    assert set(reference) == set(surface.names())
    assert [name for name in reference if f'id="{name}"' not in html] == []


def test_the_python_reference_has_each_recorded_method_and_parameter(reference):
    recorded = json.loads((ROOT / "tests/public_api.json").read_text(encoding="utf-8"))
    paths = [path.split(" > ")[1:] for path in recorded if path.startswith("python > ")]
    missing = [
        " > ".join([name, *members])
        for name, *members in paths
        if members
        and (member := re.fullmatch(r"\(?(\w+)\)?", members[-1]))
        and not re.search(rf"\b{member[1]}\b", reference[name])
    ]
    assert paths and missing == []


def test_every_public_name_has_a_docstring(reference):
    def docstring(section):
        introduction = section.partition("\n#### ")[0]
        return re.sub(r"```.*?```|^Bases: [^\n]*", "", introduction, flags=re.MULTILINE | re.DOTALL).strip()

    assert [name for name, section in reference.items() if not docstring(section)] == []


def test_no_page_or_stylesheet_loads_anything_from_outside(site):
    outside = r"""(<(?!a )\w+ [^>]*(src|href)=|url\(|@import )["']?(https?:)?//"""
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert files and [path for path in files if re.search(outside, path.read_text(encoding="utf-8"))] == []


def test_the_links_of_the_files_beside_the_manual_lead_somewhere():
    for page in ROOT.glob("*.md"):
        for path, anchor in re.findall(
            r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = ROOT / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [slugify(heading, "-") for heading in headings], f"{page.name}: {anchor}"


@pytest.mark.browser
def test_reading_and_searching_make_no_request_off_the_host(site, open_page):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = open_page(f"http://127.0.0.1:{server.server_port}")
            page.goto("/tutorial/")
            page.get_by_role("textbox", name="Search").press_sequentially("lockout")
            expect(page.locator(".md-search-result")).to_contain_text("Lifts a lockout", timeout=30_000)
            assert page.problems == []
        finally:
            server.shutdown()
