"""What `zolva knowledge import` was asked and did, as text and as JSON."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zolva.cli import say, warn

if TYPE_CHECKING:
    from agents_app.engine.knowledge.front_matter import Audience
    from agents_app.engine.knowledge.importing.plan import ImportPlan

_MISSING_LISTED = 20


@dataclass(frozen=True)
class Request:
    sources: list[Path]
    into: Path
    audience: "Audience"
    agents: list[str]
    prune: bool
    dry_run: bool


@dataclass(frozen=True)
class Result:
    plan: "ImportPlan"
    #: What the plan's paths are relative to. None for a release's root.
    folder: Path | None
    agents: list[str]
    next_step: str
    change: int | None = None


def _shown(result: Result, path: str) -> str:
    return (result.folder / path).as_posix() if result.folder else path


def report(request: Request, result: Result) -> None:
    plan = result.plan
    for article in plan.articles:
        if article.status != "unchanged":
            say(f"  {article.status:9}{_shown(result, article.path)}")
            for note in article.notes:
                say(f"{'':11}{note}")
    for path in plan.missing if request.prune else ():
        say(f"  {'removed':9}{_shown(result, path)}")
    for refused in plan.refused:
        warn(f"Refused {refused.source}: {refused.cause}", style="red")
    counts = [f"{len(plan.with_status(status)):,} {status}" for status in ("new", "changed", "unchanged")]
    counts += [f"{len(plan.missing):,} removed"] if request.prune else []
    say(f"{', '.join(counts)}, {len(plan.refused):,} refused.")
    if narrower := sum(article.audience != request.audience for article in plan.articles):
        say(f'Kept for a narrower audience than "{request.audience}": {narrower:,}.')
    if plan.skipped:
        say(f"Pictures, styles and scripts, which were passed over: {len(plan.skipped):,}.")
    if plan.missing and not request.prune:
        say(f"Kept, though not in the source: {len(plan.missing):,}. Add --prune to remove them.")
        for path in plan.missing if len(plan.missing) <= _MISSING_LISTED else ():
            say(f"  {'kept':9}{_shown(result, path)}")
    if request.dry_run:
        say("This was a dry run: nothing was written.")
    elif result.next_step:
        say(result.next_step)


def report_as_json(request: Request, result: Result) -> dict[str, Any]:
    plan = result.plan

    def entries(status: str) -> list[dict[str, Any]]:
        return [
            {
                "article": _shown(result, each.path),
                "title": each.title,
                "audience": each.audience,
                "source": each.source,
                "notes": each.notes,
            }
            for each in plan.with_status(status)
        ]

    missing = [_shown(result, path) for path in plan.missing]
    return {
        "new": entries("new"),
        "changed": entries("changed"),
        "unchanged": len(plan.with_status("unchanged")),
        "refused": [asdict(each) for each in plan.refused],
        "skipped": plan.skipped,
        "missing": [] if request.prune else missing,
        "removed": missing if request.prune else [],
        "agents": result.agents,
        "change": result.change,
        "dry_run": request.dry_run,
    }
