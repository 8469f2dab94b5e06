"""Kills a real `zolva serve` with SIGKILL at random moments under load, then checks what it had promised.

python -m benchmarks.crash [--kills 50] [--customers 20] [--seed 1] [--database-url URL]
"""

import argparse
import json
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from benchmarks import crash_actions
from benchmarks.crash_load import ENV, WITH_HUMAN, Load, files, respond
from tests.support.bank import ran, write_files
from tests.support.loopback import Loopback
from tests.support.providers import MockProvider
from tests.support.server import Served, until

#: After the last restart, everything must have been recovered within this time.
RECOVERY_SECONDS = 30


def run(folder, *, kills, customers, seed, env=None, seconds=RECOVERY_SECONDS):
    """Gives counts of what happened, and the promises still broken `seconds` after the last restart."""
    chance, bank = random.Random(seed), Path(folder, "bank")
    with MockProvider(respond=respond, latency=0.1, record=False) as model, Loopback() as receiver:
        write_files(bank, crash_actions.with_actions(files(model.base_url, receiver.url)))
        with Served(bank, Path(folder, "data"), {**ENV, **(env or {})}) as server:
            key = server.key("chat", "desk")
            load = Load(server.url, key)
            confirming = crash_actions.Confirming(load, receiver)
            kinds = islice(cycle([load, load, confirming]), customers)
            people = [threading.Thread(target=kind.customer, args=[chance.random()]) for kind in kinds]
            people.append(threading.Thread(target=load.staff, args=[chance.random()]))
            for person in people:
                person.start()
            try:
                for number in range(1, kills + 1):
                    # On a slow machine, a kill by the clock alone would come before any promise is made.
                    enough = len(load.acknowledged) + customers // 2
                    until(lambda enough=enough: len(load.acknowledged) >= enough, 120)
                    until(lambda: {"send", "dispute"} <= _tools_begun(ran(bank)), 120)
                    time.sleep(chance.uniform(0, 3))
                    if number == 1:  # At least this one lands inside a tool, however chance falls.
                        (bank / "hold").touch()
                        until((bank / "held").exists, 120)
                    server.stop(signal.SIGKILL)
                    (bank / "hold").unlink(missing_ok=True)
                    if number == kills:
                        load.over.set()
                    server.start()
                restarted = time.monotonic()
            finally:
                load.over.set()
                for person in people:
                    person.join()
            with server.client(key) as client:
                # The wait outlasts every lease, so whatever recovery would wrongly repeat, it has.
                time.sleep(max(0, restarted + RECOVERY_SECONDS - time.monotonic()))
                while True:
                    # A ticket or reply that comes only later is missing from `arrived`, and so is broken.
                    arrived, calls, at = list(receiver.requests), ran(bank), time.monotonic()
                    sessions, tickets = _read(client, load.sessions)
                    broken = [
                        *_lost(load, sessions),
                        *_unattended(sessions, tickets),
                        *_tools(load, calls, tickets),
                        *crash_actions.broken_promises(confirming.answers, calls, tickets),
                        *_undelivered(arrived, sessions, tickets),
                    ]
                    if not broken or at >= restarted + seconds:
                        break
            server.stop()
            verified = server.cli("audit", "verify")
    broken += [
        *(f"The provider rejected a history: {why}" for why in model.rejected),
        *(f"Unexpected answer: {answer}" for answer in load.surprises),
        *([f"The chain does not verify: {verified.stdout}{verified.stderr}"] if verified.returncode else []),
    ]
    counts = {
        "kills": kills,
        "conversations": len(sessions),
        "acknowledged messages": len(load.acknowledged),
        "tool runs": sum(line.startswith("began") for line in calls),
        "tools killed while running": len(_cut_short(calls)),
        "approvals acknowledged": len(load.approved),
        "confirmations answered": len(confirming.answers),
        "confirmed calls": sum(line.startswith(("began send", "began dispute")) for line in calls),
        "webhooks received": len(arrived),
        "tickets": dict(Counter(ticket["reason"] for ticket in tickets)),
    }
    return counts, broken


def _read(client, session_ids):
    ids, page = [], "/api/v1/tickets?limit=200"
    while page:
        found = client.get(page).json()
        ids, page = ids + [ticket["id"] for ticket in found["results"]], found["next"]
    with ThreadPoolExecutor(4) as pool:
        tickets = list(pool.map(lambda pk: client.get(f"/api/v1/tickets/{pk}").json(), ids))
        answers = pool.map(lambda name: client.get(f"/api/v1/sessions/{name}"), session_ids)
        pairs = zip(session_ids, answers, strict=True)
        return {name: got.json()["messages"] for name, got in pairs if got.status_code != 404}, tickets


def _lost(load, sessions):
    stored = Counter((name, m["role"], m["text"]) for name, said in sessions.items() for m in said)
    for promised in [*load.acknowledged, *load.replies]:
        if not stored[promised]:
            yield f"Acknowledged and lost: {promised}"
    for (name, role, text), times in stored.items():
        if role != "assistant" and times > 1:
            yield f"Stored {times} times in {name}: {text}"


def _unattended(sessions, tickets):
    """Each message is followed by more than "please wait", or is on a ticket that is still open."""
    held = {t["session_id"] for t in tickets if (t["kind"], t["status"]) == ("handover", "open")}
    for name, said in sessions.items():
        replies = [n for n, m in enumerate(said) if m["role"] != "user" and m["text"] != WITH_HUMAN]
        for place, message in enumerate(said):
            if message["role"] == "user" and message["turn_id"] is None:
                yield f"Never run in {name}: {message['text']}"
            elif message["role"] == "user" and name not in held and place > max(replies, default=-1):
                yield f"Neither a reply nor a ticket in {name}: {message['text']}"


def _tools_begun(calls):
    return {line.split()[1] for line in calls}


def _cut_short(calls):
    return {line.split()[-1] for line in calls} - {line.split()[-1] for line in calls if "ended" in line}


def _tools(load, calls, tickets):
    """Every amount is asked for once, so it names its call."""
    began = Counter(tuple(line.split()[1:3]) for line in calls if line.startswith("began"))
    unknown = " ".join(
        said.get("trigger") or said["text"]
        for ticket in tickets
        for said in [ticket, *ticket["events"]]
        if "tool_outcome_unknown" in (said.get("reason"), said.get("about"))
    )
    approved = {str(t["args"]["amount"]): t["id"] for t in tickets if t["status"] == "approved"}
    for (tool, amount), times in began.items():
        if times > 1:
            yield f"{tool}({amount}) ran {times} times"
        if tool == "refund" and amount not in approved:
            yield f"refund({amount}) ran without approval"
    for call_id in _cut_short(calls):
        if call_id not in unknown:
            yield f"No ticket says that the outcome of call {call_id} is unknown"
    for ticket_id in load.approved - set(approved.values()):
        yield f"The approval of {ticket_id} was acknowledged and lost"
    for amount, ticket_id in approved.items():
        if not began["refund", amount] and ticket_id not in unknown:
            yield f"refund({amount}) was approved, but never ran and no ticket says so"


def _undelivered(arrived, sessions, tickets):
    told = {(r.json["event"], r.json["id"]) for r in arrived if r.path == "/tickets"}
    for ticket in tickets:
        for event in ["ticket.opened", *(["ticket.resolved"] if ticket["closed_at"] else [])]:
            if (event, ticket["id"]) not in told:
                yield f"The webhook never got {event} for {ticket['id']}"
    # A repeat under the same message_id is allowed. The receiver drops it.
    once = {r.json["message_id"]: r.json for r in arrived if r.path == "/replies"}.values()
    for name, said in sessions.items():
        if name.startswith("app:"):
            got = [body["text"] for body in once if body["session_id"] in (name, name.removeprefix("app:"))]
            if got != (sent := [m["text"] for m in said if m["role"] != "user"]):
                yield f"The channel got {got} in {name}, not {sent}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--customers", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database-url", help="An empty PostgreSQL database. Default: SQLite.")
    options = parser.parse_args()
    env = {"DATABASE_URL": options.database_url} if options.database_url else {}
    with tempfile.TemporaryDirectory() as folder:
        counts, broken = run(
            folder, kills=options.kills, customers=options.customers, seed=options.seed, env=env
        )
    print(json.dumps({**counts, "broken promises": broken}, indent=2))
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
