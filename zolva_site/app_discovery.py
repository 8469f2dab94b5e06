"""Finds the apps and their routes by convention, so that adding a screen edits no shared list."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).resolve().parent.parent

_PACKAGES = (
    "audit_app",
    "audit_app.scorecard",
    "agents_app.releases",
    "agents_app.conversations",
    "agents_app.desk",
    "agents_app.outbox",
    "agents_app.channels",
    "agents_app.procedures",
    "agents_app.knowledge",
    "guardrails_app",
    "evals_app",
    "feedback_app",
    "zolva_site",
)


def product_apps() -> list[str]:
    """The product's Django apps, lowest layer first. The settings call this, so it imports none of them."""
    return [name for name in _PACKAGES if _ROOT.joinpath(*name.split("."), "apps.py").is_file()]


def app_modules(name: str) -> list[ModuleType]:
    """The module called `name` (`urls`, `api`, `routing`) of each app below the site that has one."""
    paths = [f"{app}.{name}" for app in product_apps() if app != "zolva_site"]
    return [import_module(path) for path in paths if find_spec(path)]


def bundled(name: str) -> Path:
    """The path of a top-level folder, such as `templates`. A wheel has these inside this package."""
    packaged = _ROOT / "zolva_site" / "bundled" / name
    return packaged if packaged.is_dir() else _ROOT / name
