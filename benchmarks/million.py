"""A server with a long history: verification, every console page, live traffic beside them, and privacy.

    python -m benchmarks.million --rows 100000 1000000

It builds each database in a temporary folder, or in the empty one that DATABASE_URL names (one size a run).
It exits with 1 if a target is missed. Memory is read as Linux reports it.
"""

import argparse
import html
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from statistics import mean, median

ROWS_A_SECOND, MEGABYTES, PAGE_MS, SLOWDOWN = 100_000, 150, 300, 0.10
PASSWORD = "a fictional passphrase"
#: Besides the pages found from the navigation: the filters that have the most to read.
HARD_PAGES = [
    "/scorecard/?since=all",
    "/scorecard/?since=90d&agent=hardship&channel=app&release=103",
    "/scorecard/conversations/?since=all&figure=false_refusal",
    "/scorecard/conversations/?since=all&figure=sarr&agent=nobody",
    "/scorecard/export.csv?since=all",
    "/audit/?show=all",
    "/audit/?q=c9",
    "/audit/?show=all&since=2020-01-01",
    "/audit/?actor=user:staff&type=response",
    "/conversations/?q=history-9",
    "/conversations/?q=words+that+nobody+wrote",
    "/conversations/?agent=bench&status=blocked",
]


def _stage(name, data_dir, rows, env):
    """In a process of its own, since Django is bound to one database, and so that its memory is its own."""
    inherited = {key: value for key, value in os.environ.items() if key not in ("DATABASE_URL", "REDIS_URL")}
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.million", "--stage", name, "--rows", str(rows)],
        env={**inherited, **(env or {}), "ZOLVA_DATA_DIR": str(data_dir)},
        cwd=Path(__file__).parent.parent,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


def _timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _build(rows):
    from django.db import connection

    from audit_app.scorecard import aggregation
    from benchmarks.history import fill

    conversations, written = _timed(lambda: fill(rows))
    _, counted = _timed(aggregation.catch_up)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:  # As autovacuum would have, over 90 days.
            cursor.execute("VACUUM ANALYZE")
    return {"conversations": conversations, "write_seconds": written, "count_seconds": counted}


def _peak(process):
    """In bytes. Not from getrusage, whose peak a child inherits from its parent."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0  # A process that has ended gives none.


def _verify(rows):
    from audit_app import verification

    peaks, children = {}, Path(f"/proc/self/task/{os.getpid()}/children")

    def watch(*_):
        for child in children.read_text().split():
            with suppress(OSError):
                peaks[child] = _peak(child) or peaks.get(child, 0)

    # A timer, since a second thread would change how the rows are read.
    signal.signal(signal.SIGALRM, watch)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    result, seconds = _timed(verification.verify_log)
    signal.setitimer(signal.ITIMER_REAL, 0)
    if not result or result.rows != rows:
        raise SystemExit(result.summary())
    return {"rate": rows / seconds, "mb": (_peak("self") + sum(peaks.values())) / 1e6}


def _verify_in_one_process(rows):
    from audit_app.chain import server_log

    result, seconds = _timed(server_log().verify)
    if not result or result.rows != rows:
        raise SystemExit(result.summary())
    return {"rate": rows / seconds}


def _privacy(rows):
    from django.conf import settings

    from audit_app.evidence.services import export
    from audit_app.privacy import compaction, erasure
    from audit_app.subjects import owners

    [(_, customer)] = owners(["history-9"])
    settings.ZOLVA_COMPACT_MB = 0  # timed apart
    _, pack = _timed(lambda: export(customer_ref=customer, actor="cli:benchmark", write=len))
    _, erase = _timed(lambda: erasure.erase(customer_ref=customer, actor="cli:benchmark"))
    return {
        "pack": pack,
        "erase": erase,
        "mb": compaction.size() / 1e6,
        "compact": _timed(compaction.compact)[1],
    }


def _agree(rows):
    from audit_app.chain import server_log
    from audit_app.scorecard import aggregation, selectors
    from zolva import scorecard

    aggregation.catch_up()
    kept = selectors.scorecard(selectors.scope())
    whole, seconds = _timed(lambda: scorecard(server_log(), now=kept.scope.now))
    return {"same": kept == whole, "seconds": seconds}


STAGES = {
    "build": _build,
    "verify": _verify,
    "verify-alone": _verify_in_one_process,
    "privacy": _privacy,
    "agree": _agree,
}


def sign_in(server):
    import httpx

    made = server.cli("user", "create", "benchmark", "--role", "admin", "--password-stdin", input=PASSWORD)
    if made.returncode:
        raise SystemExit(made.stderr)
    client = httpx.Client(base_url=server.url, timeout=120, trust_env=False)
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get("/login/").text)[1]
    client.post("/login/", data={"username": "benchmark", "password": PASSWORD, "csrfmiddlewaretoken": token})
    return client


def fetch(client, path):
    """The page's text, and the milliseconds that it took."""
    response, seconds = _timed(lambda: client.get(path, follow_redirects=True))
    if response.status_code != 200 or response.url.path == "/login/":
        raise SystemExit(f"{path} answered {response.status_code} from {response.url.path}")
    return response.text, seconds * 1000


def find_pages(client):
    """Every screen in the navigation, each of its tabs, and the first row and second page of each list."""

    def links(pattern, text):
        return [html.unescape(link) for link in re.findall(pattern, text, re.S)]

    def within(block, text):
        return [
            link for part in re.findall(block, text, re.S) for link in links(r'<a [^>]*href="(/[^"]*)"', part)
        ]

    screens = within(r'<aside class="sidebar">.*?</aside>', fetch(client, "/")[0])
    tabs = [tab for path in screens for tab in within(r'<nav class="tabs".*?</nav>', fetch(client, path)[0])]
    pages = []
    for path in dict.fromkeys([*screens, *tabs, *HARD_PAGES]):
        text = fetch(client, path)[0]
        pages += [path, *links(r'class="row-link" href="(/[^"]*)"', text)[: path not in HARD_PAGES]]
        pages += [path.partition("?")[0] + query for query in links(r'rel="next" href="(\?[^"]*)"', text)[:1]]
    return list(dict.fromkeys(pages))


@contextmanager
def browsing(client, pages, times):
    """Someone who opens the next page every second, without ever stopping to read one."""
    done, failures = threading.Event(), []

    def browse():
        try:
            while not done.is_set():
                path = next(pages)
                times.append((fetch(client, path)[1], path))
                done.wait(1 - times[-1][0] / 1000)
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=browse)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    if failures:
        raise failures[0]


def live_traffic(server, client, pages, options):
    """Closed and open take turns at going first, so that a growing log favours neither."""
    from benchmarks.harness import drive

    key, rates, times, visiting = server.key("chat"), {False: [], True: []}, [], cycle(pages)

    def rate(seconds=options.seconds):
        load = drive([server], key, options.conversations, seconds)
        if load.errors:
            raise SystemExit(f"{len(load.errors)} turns failed, the first with {load.errors[0]}")
        return load.rate

    rate(2)
    for number in range(options.rounds):
        for is_open in (False, True) if number % 2 == 0 else (True, False):
            if is_open:
                with browsing(client, visiting, times):
                    rates[True].append(rate())
            else:
                rates[False].append(rate())
    return rates[False], rates[True], times


def measure(rows, options):
    """Prints what it finds, and yields whether each target was met."""
    from benchmarks.harness import served
    from benchmarks.mock_model import mock_model

    def target(met, text):
        print(f"{'ok    ' if met else 'MISSED'} {text}", flush=True)
        return met

    env = {name: os.environ[name] for name in ("DATABASE_URL",) if os.environ.get(name)}
    with tempfile.TemporaryDirectory() as folder, mock_model() as model:
        data = Path(folder, "data")
        built = _stage("build", data, rows, env)
        print(
            f"\n{rows:,} rows, {built['conversations']:,} conversations: "
            f"written in {built['write_seconds']:.0f} s, "
            f"counted for the scorecard at {rows / built['count_seconds']:,.0f} rows/s"
        )
        verified, alone = [], []
        for _ in range(3):
            verified.append(_stage("verify", data, rows, env))
            alone.append(_stage("verify-alone", data, rows, env)["rate"])
        slow, rate, fast = sorted(run["rate"] for run in verified)
        peak = max(run["mb"] for run in verified)
        yield target(
            rate >= ROWS_A_SECOND, f"full verification: {rate:,.0f} rows/s ({slow:,.0f}–{fast:,.0f})"
        )
        yield target(peak < MEGABYTES, f"full verification: {peak:.0f} MB at the peak")
        print(f"       without a second process: {median(alone):,.0f} rows/s")
        with served(folder, model, env) as server, closing(sign_in(server)) as client:
            pages, medians = find_pages(client), {}
            for path in pages:
                times = [fetch(client, path)[1] for _ in range(5)]
                medians[path] = median(times)
                took = f"{median(times):4.0f} ms (slowest of 5: {max(times):4.0f})"
                yield target(median(times) < PAGE_MS, f"{took}  {path[:90]}")
            slowest = max(medians, key=medians.get)
            print(f"       slowest of {len(pages)} pages: {medians[slowest]:.0f} ms  {slowest[:90]}")
            model.reset(options.latency)
            closed, opened, times = live_traffic(server, client, pages, options)
        loss = 1 - mean(opened) / mean(closed)
        for name, rates in (("closed", closed), ("open", opened)):
            print(f"       console {name}: {', '.join(f'{rate:.1f}' for rate in rates)} turns/s")
        print(f"       {len(times)} pages during that traffic: median {median(ms for ms, _ in times):.0f} ms")
        for ms, path in sorted(times, reverse=True)[:3]:
            print(f"       {ms:4.0f} ms, among the slowest  {path[:90]}")
        yield target(loss < SLOWDOWN, f"live throughput with the console open: {-loss:+.1%}")
        took = _stage("privacy", data, rows, env)
        print(
            f"       one customer's evidence pack: {took['pack'] * 1000:.0f} ms; "
            f"erasing them: {took['erase'] * 1000:.0f} ms; "
            f"compacting {took['mb']:,.0f} MB of files: {took['compact']:.1f} s"
        )
        agreed = _stage("agree", data, rows, env)
        yield target(
            agreed["same"], f"the kept figures equal scorecard(log), which took {agreed['seconds']:.1f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--conversations", type=int, default=200, help="live customers at once")
    parser.add_argument("--latency", type=int, default=500, help="of each model call, in ms")
    parser.add_argument("--seconds", type=float, default=15, help="of each run of live traffic")
    parser.add_argument("--rounds", type=int, default=4, help="pairs of runs, console closed and open")
    parser.add_argument("--stage", choices=STAGES, help="run only this, on the server in ZOLVA_DATA_DIR")
    options = parser.parse_args()
    if min(options.rows) < 1000 or options.rounds < 1:
        parser.error("--rows takes at least 1000, and --rounds at least 1")
    if options.stage:
        from zolva.cli import setup_django

        setup_django()
        print(json.dumps(STAGES[options.stage](options.rows[0])))
        return 0
    if len(options.rows) > 1 and os.environ.get("DATABASE_URL"):
        parser.error("DATABASE_URL names one database, so give --rows one size")
    met = [met for rows in options.rows for met in measure(rows, options)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
