"""The workspace that `zolva init` writes."""

from collections.abc import Sequence
from pathlib import Path

from agents_app.engine.config import ConfigError, Problems, editing, parse_document, read_text
from guardrails_app.engine.presets import Preset
from guardrails_app.engine.rule import SECTIONS

AGENT = "agents/support.yaml"
SETTINGS = "zolva.yaml"
POLICY = "policies/support.yaml"
_FILES = Path(__file__).parent / "files"
_GITIGNORE = "# The database and generated keys\n.zolva/\n__pycache__/\neval-results/\n"


def starter_files(presets: Sequence[Preset] = (), model: tuple[str, str] | None = None) -> dict[str, str]:
    """The text of each file, by path. `model` is a provider and a model's name."""
    paths = sorted(path for path in _FILES.rglob("*") if path.suffix in (".yaml", ".md", ".py"))
    files = {path.relative_to(_FILES).as_posix(): read_text(path) for path in paths}
    files[".gitignore"] = _GITIGNORE
    if model:
        files[AGENT] = editing.set_value(files[AGENT], ("model",), {"provider": model[0], "name": model[1]})
    if presets:
        # An agent has only one policy. Start from the first preset's text, and add the other rules to it.
        first, *others = presets
        # Each preset opens by saying what it covers and what it does not, which must stay with its rules.
        cautions = [preset.policy_text.partition("\n\n")[0] for preset in presets]
        policy = "\n\n".join([*cautions, first.policy_text.partition("\n\n")[2]])
        for other in others:
            policy = _with_rules_of(policy, other.policy_text)
        files[first.path] = _with_rules_of(policy, files.pop(POLICY))
        files[AGENT] = editing.set_value(files[AGENT], ("guardrails",), first.path)
        languages = list(dict.fromkeys(tag for preset in presets for tag in preset.languages))
        files[SETTINGS] = editing.set_value(files[SETTINGS], ("languages",), languages)
    for preset in presets:
        for key, english in preset.messages.items():
            wording = {"en": english, **preset.translations.get(key, {})}
            files[AGENT] = editing.set_value(files[AGENT], ("messages", key), wording)
    return files


def _with_rules_of(policy: str, other: str) -> str:
    for section in SECTIONS:
        for rule in _rules(other, section):
            if rule not in _rules(policy, section):
                policy = editing.append(policy, (section,), rule)
    return policy


def _rules(policy: str, section: str) -> list[object]:
    problems = Problems()
    if (document := parse_document(POLICY, policy, problems)) is None:
        raise ConfigError(problems.errors)
    return document.data.get(section) or []
