"""Starter policies for some regulations. Each file says what it covers, and that counsel must confirm it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files

from agents_app.engine.config import ConfigError, did_you_mean
from agents_app.engine.languages.standard_notices import STANDARD_NOTICES

_DISCLOSURE = STANDARD_NOTICES["ai_disclosure"]


@dataclass(frozen=True)
class Preset:
    name: str
    title: str
    #: Wording for the agent's own `messages:`.
    messages: Mapping[str, str] = field(default_factory=dict)
    #: The same wording in other languages, by the notice's name and the language. It is model-translated.
    translations: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: What a new workspace lists under `languages`. The policy has wording in each.
    languages: tuple[str, ...] = ("en",)

    @property
    def path(self) -> str:
        return f"policies/{self.name}.yaml"

    @property
    def policy_text(self) -> str:
        return (files(__name__) / f"{self.name}.yaml").read_text(encoding="utf-8")


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("rbi", "India: RBI rules on loan recovery", languages=("en", "hi")),
        Preset("reg-f", "United States: Regulation F", languages=("en", "es")),
        Preset("uk-conc", "United Kingdom: FCA CONC 7"),
        Preset(
            "eu-ai",
            "European Union: AI Act disclosure",
            messages={"ai_disclosure": _DISCLOSURE["en"]},
            translations={"ai_disclosure": {tag: _DISCLOSURE[tag] for tag in ("es", "pt", "fr", "de")}},
        ),
    )
}


def get_preset(name: str) -> Preset:
    if name not in PRESETS:
        hint = did_you_mean(name, PRESETS)
        raise ConfigError(f'There is no preset "{name}".{hint} Choose from {", ".join(PRESETS)}.')
    return PRESETS[name]


def preset_files(name: str) -> dict[str, str]:
    """The text of each of the preset's files, by its path in the workspace."""
    preset = get_preset(name)
    return {preset.path: preset.policy_text}
