"""The readable part of an evidence pack: one HTML file that runs no script and fetches nothing."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from html import escape
from typing import Any

from audit_app.engine.evidence import actions
from audit_app.engine.evidence.articles import articles_of
from audit_app.engine.evidence.contents import Contents, ReleaseEvidence
from audit_app.engine.gaps import Gap
from audit_app.engine.jsontext import to_json
from audit_app.engine.rows import Row
from audit_app.engine.steps import Check, ResponseSource, StepType
from audit_app.engine.verifier import Epoch
from zolva_base.encryption import clean_text

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evidence pack</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff; max-width: 60rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; padding-bottom: .25rem; border-bottom: 2px solid #1c2330 }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .45rem .75rem .45rem 0;
  border-top: 1px solid #dde1e7 }
th, .when { white-space: nowrap; width: 1% }
pre, blockquote { white-space: pre-wrap; margin: .25rem 0; padding: .5rem .75rem; background: #f3f5f8 }
pre { font-size: 12.5px } blockquote { border-left: 3px solid #3b5bdb; unicode-bidi: plaintext }
.when, .aside, summary { color: #535d6e; font-size: 13px } .stop { color: #a61e1e; white-space: pre-line }
.words { white-space: pre-wrap; unicode-bidi: plaintext }
.note { padding: .75rem; border: 1px solid #b7791f; background: #fff8e6 }
</style>
<h1>Evidence pack</h1>"""

_SPEAKERS: dict[str, str] = {
    ResponseSource.MODEL: "The agent replied",
    ResponseSource.NOTICE: "The bank's set wording was used",
    ResponseSource.STAFF: "A member of staff replied",
    ResponseSource.OUTREACH: "The bank wrote to the customer",
    ResponseSource.PROCEDURE: "The agent replied in a procedure's fixed words",
    ResponseSource.CONFIRMATION: "The agent sent a request to confirm",
}
_EVENTS: dict[str, str] = {
    StepType.USER_MSG: "The customer wrote",
    StepType.MODEL_CALL: "The model was asked",
    StepType.MODEL_RESULT: "The model answered",
    StepType.TOOL_CALL: "The agent asked for a tool",
    StepType.TOOL_RESULT: "The tool call ended",
    StepType.KNOWLEDGE_SEARCH: "The agent searched the articles",
    StepType.ALERT: "An alert was raised",
    StepType.HANDOFF: "Passed to another agent",
    StepType.HANDOVER: "Handed to a person",
    StepType.APPROVAL_REQUEST: "A person was asked to approve",
    StepType.APPROVAL_DECISION: "The approval was decided",
    StepType.APPROVAL_REOPENED: "The approved call did not start, so its approval was opened again",
    StepType.CHANNEL: "The message passed through the channel",
    StepType.FEEDBACK: "The reply was rated",
    StepType.RESUME: "Given back to the agent",
    StepType.REPLY_DEFERRED: "The customer wrote again at once, so this message got no separate reply",
    StepType.DRAFT_DROPPED: "A draft was dropped, and not sent",
}
_VERDICTS = {
    "allow": "Allowed",
    "amend": "Amended",
    "flag": "Flagged",
    "approval": "Held for approval",
    "confirmation": "Held for the customer's confirmation",
    "verify": "Not run until the customer is verified",
    "retry": "Sent back to the model",
    "person": "Sent to a person",
    "block": "Blocked",
    "error": "Could not be checked",
}


def render(contents: Contents, public_key: str, epoch: Epoch, gaps: Mapping[str, Sequence[Gap]]) -> str:
    by_session: dict[str, list[Row]] = {}
    for row in contents.rows:
        by_session.setdefault(row.step.session_id, []).append(row)
    parts = [_HEAD, *_summary(contents, public_key, len(by_session.keys() - {""}))]
    if epoch.damaged:
        listed = ", ".join(f"{a:,}" if a == b else f"{a:,} to {b:,}" for a, b in epoch.damaged.pairs)
        parts.append(
            '<p class="note">These rows are on record as damaged or lost, and are left out. '
            f"They may have belonged to the conversations below: {listed}.</p>"
        )
    for first, last in epoch.cut:
        parts.append(
            f'<p class="note">The log was cut off after row {first - 1:,}, and {last - first + 1:,} row(s) '
            "were lost. They may have belonged to the conversations below.</p>"
        )
    # Rows outside any conversation come last.
    for session, rows in sorted(by_session.items(), key=lambda item: not item[0]):
        parts.append(f"<h2>Conversation {_text(session)}</h2>" if session else "<h2>Other actions</h2>")
        parts += _confirmations(rows, epoch)
        parts += ["<table>", *_rows(rows, contents.releases, epoch, gaps.get(session, ())), "</table>"]
    for name, release in contents.releases.items():
        parts += _release(name, release)
    if contents.records:
        parts.append("<h2>Other records</h2><p>These are kept outside the log, so no proof covers them.</p>")
        parts += [_collapsible(_title_case(name), _json(data)) for name, data in contents.records.items()]
    return "\n".join([*parts, "</html>\n"])


def _summary(contents: Contents, public_key: str, conversations: int) -> Iterator[str]:
    rows, checkpoint = contents.rows, contents.checkpoint
    yield _facts(
        [
            ("Customer", contents.customer_ref),
            ("Conversations", conversations),
            ("Period", f"{_time(rows[0].header.at)} to {_time(rows[-1].header.at)}"),
            ("Rows", f"{len(rows):,} of the {checkpoint.size:,} under the enclosed checkpoint"),
            ("Made", f"{_time(contents.at)} by {contents.actor}"),
            ("Public key", public_key),
        ]
    )
    if checkpoint.epoch > 1:
        yield (
            f'<p class="note">The log has had {checkpoint.epoch - 1} acknowledged break(s). Rows from before '
            "the latest are proved as they stood when it was acknowledged.</p>"
        )
    yield (
        "<p>To check this pack, get the bank's public key by another route and run "
        "<code>python3 verify.py PACK.zip KEY</code>. That proves each row to be in the signed log, and this "
        "report to be as the server made it. That no row was left out rests on the server's signature.</p>"
    )


def _confirmations(rows: Sequence[Row], epoch: Epoch) -> Iterator[str]:
    """Each confirmation in one place. Its rows are also among the conversation's, in their order."""
    confirmations = actions.confirmations_in(rows)
    for confirmation in confirmations:
        yield f"<h3>Request to confirm {_text(confirmation.tool)}</h3>"
        if any(row.seq in epoch.rewritten for _, _, row in confirmation.facts):
            yield '<p class="note">Some of its rows are on record as rewritten. Do not rely on it.</p>'
        yield "<table>"
        for label, words, row in confirmation.facts:
            when = f'<span class="aside">{_time(row.header.at)} · row {row.seq:,}</span>'
            yield f'<tr><th>{_text(label)}</th><td><div class="words">{_text(words)}</div>{when}</td></tr>'
        yield "</table>"
    if confirmations:
        yield "<h3>Every step</h3>"


def _rows(
    rows: Sequence[Row], releases: Mapping[str, ReleaseEvidence], epoch: Epoch, gaps: Sequence[Gap]
) -> Iterator[str]:
    def gaps_before(seq: int | None) -> Iterator[str]:
        for gap in gaps:
            if gap.before == seq:
                note = f"{_text(gap.message)} This conversation may be incomplete here."
                yield f'<tr><td colspan="2"><p class="note">{note}</p></td></tr>'

    for row in rows:
        yield from gaps_before(row.seq)
        yield _row(row, releases, rewritten=row.seq in epoch.rewritten)
    yield from gaps_before(None)


def _row(row: Row, releases: Mapping[str, ReleaseEvidence], *, rewritten: bool) -> str:
    step, labels = row.step, row.header.labels
    if step.type != StepType.RESPONSE:
        title = actions.title_of(row) or _EVENTS.get(step.type) or _title_case(step.type)
    elif labels.get("retried"):
        title = "A draft was sent back to the model, and not to the customer"
    elif labels.get("blocked"):
        title = "A draft was blocked, and not sent"
    else:
        title = _SPEAKERS.get(str(labels.get("source")), "A reply was written")
    shown = ("tool", "model", "direction", "signal", "decision", "outcome", "reason", "mode")
    about = [labels[key] for key in shown if key in labels]
    aside = " · ".join(_text(part) for part in [step.actor or step.agent, *about] if part)
    if step.type == StepType.RESPONSE and step.release:
        name = _text(step.release[:12])
        aside += f' · release <a href="#r{name}">{name}</a>' if step.release in releases else f" · {name}"
    body = [f'<strong>{_text(title)}</strong> <span class="aside">{aside}</span>']
    data = dict(step.data) if isinstance(step.data, dict) else {"data": step.data}
    if rewritten:
        body.append('<p class="note">This row is among those on record as rewritten. Do not rely on it.</p>')
    if row.erased:
        body.append(f"<p>The content was erased, as row {row.erased_by} records.</p>")
    if step.type in (StepType.USER_MSG, StepType.RESPONSE, StepType.DRAFT_DROPPED) and "text" in data:
        body.append(f"<blockquote>{_text(data.pop('text'))}</blockquote>")
    if step.type in actions.WITH_SUMMARY and "summary" in data:
        body.append(f"<blockquote>{_text(data.pop('summary'))}</blockquote>")
    if step.type == StepType.KNOWLEDGE_SEARCH and "query" in data:
        body.append(f"<blockquote>{_text(data.pop('query'))}</blockquote>")
    body += _articles(row, releases.get(step.release))
    passed = []
    for check in step.checks:
        if check.outcome != "allow":
            body.append(f'<div class="stop">{_text(_describe_check(check))}</div>')
        elif check.reason or check.detail:
            passed.append(_describe_check(check))
    if passed:
        body.append(_collapsible(f"Judged checks passed: {len(passed)}", "\n".join(passed)))
    if data:
        body.append(_collapsible("Details", _json(data)))
    when = f'<td class="when">{_time(row.header.at)}<br>Row {row.seq:,}</td>'
    return f"<tr>{when}<td>{''.join(body)}</td></tr>"


def _articles(row: Row, release: ReleaseEvidence | None) -> Iterator[str]:
    """A line for each article that the row cites or gave to the model, linked to its text if enclosed."""
    for path, version in articles_of(row).items():
        name = f"{_text(path)}, version {_text(version[:12])}"
        if release and path in release.files and release.manifest[path] == version:
            name = f'<a href="#{_file_anchor(row.step.release, release, path)}">{name}</a>'
        yield f"<div>{'Cites' if row.step.type == StepType.RESPONSE else 'Given to the model:'} {name}</div>"


def _file_anchor(name: str, release: ReleaseEvidence, path: str) -> str:
    return _text(f"f{name[:12]}-{list(release.files).index(path)}")


def _describe_check(check: Check) -> str:
    verdict = _VERDICTS.get(check.outcome, check.outcome)
    return "\n".join(filter(None, [f"{verdict} ({check.hook}). {check.reason}".strip(), check.detail]))


def _release(name: str, release: ReleaseEvidence) -> Iterator[str]:
    yield f'<h2 id="r{_text(name[:12])}">Release {_text(name[:12])}</h2>'
    for publication in release.publications:
        yield _facts((_title_case(key), value) for key, value in publication.items()) + "<br>"
    for path, text in release.files.items():
        yield _collapsible(path, text, _file_anchor(name, release, path))


def _facts(facts: Iterable[tuple[str, Any]]) -> str:
    cells = (
        f"<tr><th>{_text(label)}</th><td>{_text(_time(value) if isinstance(value, datetime) else value)}</td>"
        for label, value in facts
        if value not in (None, "")
    )
    return f"<table>{''.join(cells)}</table>"


def _collapsible(summary: str, text: str, anchor: str = "") -> str:
    """A browser opens it when a link leads to `anchor`."""
    pre = f'<pre id="{anchor}">' if anchor else "<pre>"
    return f"<details><summary>{_text(summary)}</summary>{pre}{_text(text)}</pre></details>"


def _json(data: Any) -> str:
    return json.dumps(json.loads(to_json(data)), indent=2, ensure_ascii=False)


def _title_case(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _time(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _text(value: object) -> str:
    return escape(clean_text(str(value)))
