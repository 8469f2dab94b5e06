"""Changes to a help centre of many articles, through the pages of a real `zolva serve` on Mockbank.

Run: python -m benchmarks.articles [--articles 10000] [--postgres] [--encrypted]
Exits 1 if a page takes over 300 ms, or one article takes over 5 s to go live or stores over 50 KB.
A page is judged by its first view and by its median. The one exception is the first Review of all articles.
"""

import argparse
import base64
import json
import os
import random
import re
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from statistics import median
from uuid import uuid4

import httpx
import psutil
import psycopg

from tests.support.bank import write_files
from tests.support.server import Served, until
from tests.support.services import Postgres

MOCKBANK = Path(__file__).parent.parent / "examples" / "mockbank"
PASSWORD = "a fictional passphrase"
PAGE_MS, LIVE_SECONDS, STORED_KB = 300, 5, 50
VIEWS = 5
NEW_SECTION = "\n## The zanzibar tariff\n\nThe zanzibar tariff is quixotically low.\n"
#: The tables that hold releases and changes. The gate's results do not depend on the number of articles.
RELEASE_TABLES = "releases_"


def path_of(number):
    return f"knowledge/generated/topic-{number % 100}/article-{number}.md"


def generated(count):
    """Articles of about 1.2 KB, in made-up words that are as unevenly frequent as real ones."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def some(count):
        return " ".join(chance.choices(words, cum_weights=weights, k=count)).capitalize()

    def article():
        sections = (f"## {some(3)}\n\n{some(25)}.\n{some(25)}.\n" for _ in range(3))
        return f"---\ntitle: {some(5)}\naudience: customers\n---\n\n" + "\n".join(sections)

    return {path_of(number): article() for number in range(count)}


def cli(server, *args, input=None):
    began = time.perf_counter()
    done = server.cli(*args, input=input)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


class Person:
    """A signed-in browser."""

    def __init__(self, server, name):
        cli(server, "user", "create", name, "--role", "admin", "--password-stdin", input=PASSWORD)
        self.server = psutil.Process(server.process.pid)
        self.client = httpx.Client(base_url=server.url, timeout=300, trust_env=False)
        self.get("/login/")
        self.post("/login/", username=name, password=PASSWORD)

    def get(self, url):
        return self.client.get(url).raise_for_status().text

    def post(self, url, **data):
        """The address that the form leads to, which is not opened."""
        token = next(value for name, value in self.client.cookies.items() if "csrf" in name)
        response = self.client.post(url, data={**data, "csrfmiddlewaretoken": token})
        if not response.is_redirect:
            sys.exit(
                f"{url} answered {response.status_code}: {re.findall(r'role=.alert.>(.*?)<', response.text)}"
            )
        return response.headers["location"]

    def time_pages(self, pages):
        """Print the time and CPU of each page's first view, and their medians over the next views."""
        measured = []
        for name, url in pages.items():
            times, cpu_times = [], []
            for _ in range(1 + VIEWS):
                began, cpu_before = time.perf_counter(), sum(self.server.cpu_times()[:2])
                text = self.get(url)
                times.append(1000 * (time.perf_counter() - began))
                cpu_times.append(1000 * (sum(self.server.cpu_times()[:2]) - cpu_before))
            measured += [times[0], median(times[1:])]
            figures = (times[0], cpu_times[0], median(times[1:]), median(cpu_times[1:]))
            print(f"  {name:<12}{''.join(f'{each:>10.0f}' for each in figures)}{len(text) / 1000:>8.0f}")
        return measured


def heading(title):
    print(f"{title}\n  {'':<12}{'first ms':>10}{'CPU ms':>10}{'median ms':>10}{'CPU ms':>10}{'KB':>8}")


def stored_bytes(server):
    """The size of each table's rows."""
    if url := server.env.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            tables = database.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            ).fetchall()
            size = 'SELECT coalesce(sum(octet_length(t::text)), 0) FROM "{}" t'
            return {name: database.execute(size.format(name)).fetchone()[0] for (name,) in tables}
    with closing(sqlite3.connect(Path(server.env["ZOLVA_DATA_DIR"], "zolva.sqlite3"))) as database:
        return dict(database.execute("SELECT name, sum(payload) FROM dbstat GROUP BY name"))


def edit(author, path, text):
    """Start a change and save one article. Returns the change's address."""
    change = author.post("/changes/new/", title=f"Edit {path}").removesuffix("files/")
    editor = f"{change}file/?path={path}"
    seen = re.search(r'name="seen" value="(\w+)"', author.get(editor))[1]
    author.post(editor, _do="text", text=text, seen=seen)
    return change


def pass_gate(author, change, revision):
    """Wait for the gate's result, and ask for approval."""
    began = time.perf_counter()
    author.post(f"/evals{change}start/")
    while "The gate is running" in (text := author.get(f"{change}checklist/?seen={revision}")):
        time.sleep(1)
    if not (result := re.search(r"Green: [^<]*", text)):
        sys.exit(f"The gate did not pass: {' '.join(re.sub('<[^>]*>', ' ', text).split())}")
    print(f"  gate, {time.perf_counter() - began:.1f} s. {result[0]}")
    author.post(change, do="submit", seen=revision)


def is_answered(customer, words):
    """Whether the agent's reply to a new customer has these words."""
    message = {"session_id": uuid4().hex, "text": "What is the zanzibar tariff?"}
    return (
        words in customer.post("/api/v1/agents/support-agent/messages", json=message).raise_for_status().text
    )


def change_pages(change, path):
    return {
        "review": change,
        "files": f"{change}files/",
        "file search": f"{change}files/?q=zanzibar",
        "editor": f"{change}file/?path={path}",
        "playground": f"{change}playground/",
    }


def release_pages(number):
    return {
        "list": "/changes/",
        "history": "/changes/releases/",
        "release": f"/changes/releases/{number}/",
        "rollback": f"/changes/releases/{number - 1}/roll-back/",
    }


def import_all(server, bank, author, approver):
    """Change 1 adds every article, and becomes release 2. Returns the pages' times."""
    print(f"config import: {cli(server, 'config', 'import', str(bank)):.1f} s")
    heading("The change that adds them all")
    change = "/changes/1/"
    # The first view of Review checks every new article, and is not held to the target.
    _first_review, *times = author.time_pages(change_pages(change, path_of(0)))
    pass_gate(author, change, 1)
    began = time.perf_counter()
    approver.post(change, do="approve_publish", seen=1)
    print(f"  published in {time.perf_counter() - began:.1f} s")
    return times + author.time_pages(release_pages(2))


def change_one(server, articles, author, approver):
    """Returns the pages' times, the seconds from approval to live, and the kilobytes that were stored."""
    heading("A change to one article")
    outdated = edit(author, path_of(1), articles[path_of(1)] + "\nOne more line.\n")
    customer = server.client(server.key("chat"))
    before = stored_bytes(server)
    change = edit(author, path_of(0), articles[path_of(0)] + NEW_SECTION)
    times = author.time_pages(change_pages(change, path_of(0)))
    pass_gate(author, change, 2)
    began = time.perf_counter()
    approver.post(change, do="approve_publish", seen=2)
    until(lambda: is_answered(customer, "quixotically"), 120)
    seconds = time.perf_counter() - began
    grown = {name: size - before.get(name, 0) for name, size in stored_bytes(server).items()}
    kilobytes = sum(size for name, size in grown.items() if RELEASE_TABLES in name) / 1000
    policy = "policies/support.yaml"
    stricter = (MOCKBANK / policy).read_text().replace("\npost:", "\npost:\n  - block_patterns: [zanzibar]")
    others = {"of a policy": edit(author, policy, stricter)}
    others |= {"agents": "/agents/", "an agent": "/agents/support-agent/", "policies": "/policies/"}
    others |= {"tests": "/evals/", "overview": "/"}
    times += author.time_pages({**release_pages(3), "rebase": f"{outdated}update/", **others})
    print(f"approval to a reply with the new text: {seconds:.2f} s")
    print(f"stored: {kilobytes:.0f} KB for the change, {sum(grown.values()) / 1000:.0f} KB in all")
    return times, seconds, kilobytes


def publish_by_command(server, bank, articles, word):
    """Another process publishes these articles, and puts `word` into the first, while a customer chats.

    Returns the seconds from the publication to a reply that has the word.
    """
    write_files(
        bank, {**articles, path_of(0): articles[path_of(0)] + NEW_SECTION.replace("quixotically", word)}
    )
    customer = server.client(server.key("chat"))
    done = server.cli("config", "import", str(bank), "--publish", "--json")
    published = datetime.fromisoformat(json.loads(done.stdout)["live"]["at"]).timestamp()
    turns = []

    def is_live():
        began = time.perf_counter()
        has_word = is_answered(customer, word)
        turns.append(time.perf_counter() - began)
        return has_word

    until(is_live, 120)
    seconds = time.time() - published
    print(f"{len(articles):,} published by command: live in {seconds:.2f} s, slowest turn {max(turns):.2f} s")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=10_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--encrypted", action="store_true", help="set ZOLVA_DATA_KEY")
    options = parser.parse_args()
    articles = generated(max(options.articles, 2))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bank = shutil.copytree(MOCKBANK, folder / "bank")
        env = {"ZOLVA_WORKSPACE": str(bank)}
        if options.postgres:
            env["DATABASE_URL"] = stack.enter_context(Postgres()).database()
        if options.encrypted:
            env["ZOLVA_DATA_KEY"] = base64.b64encode(os.urandom(32)).decode()
        server = stack.enter_context(Served(bank, folder / "data", env))
        author, approver = Person(server, "author"), Person(server, "approver")
        empty_mb = author.server.memory_info().rss / 1e6
        write_files(bank, articles)
        print(f"{len(articles):,} articles, {sum(map(len, articles.values())) / 1e6:.1f} MB")
        times = import_all(server, bank, author, approver)
        more_times, seconds, kilobytes = change_one(server, articles, author, approver)
        print(f"server: {author.server.memory_info().rss / 1e6:.0f} MB, from {empty_mb:.0f} MB at its start")
        by_command = publish_by_command(server, bank, {path_of(0): articles[path_of(0)]}, "curiously")
        publish_by_command(
            server, bank, {path: f"{text}Edited.\n" for path, text in articles.items()}, "oddly"
        )
    is_slow = max(times + more_times) > PAGE_MS or max(seconds, by_command) > LIVE_SECONDS
    return int(is_slow or kilobytes > STORED_KB)


if __name__ == "__main__":
    sys.exit(main())
