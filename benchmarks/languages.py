"""How well a conversation's language is detected from short messages, and what that costs.

Run `python -m benchmarks.languages`. The messages in languages.txt are model-written and model-labelled.
Each line is a language, or `-` for none, and then messages with `|` between them.
"""

import time
from collections import Counter
from pathlib import Path

from agents_app.engine.languages import base_language
from agents_app.engine.languages.detection import detect

LANGUAGES = ["en", "es", "pt", "fr", "de", "hi"]


def messages() -> dict[str, list[str]]:
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    return {label: texts for label, *texts in (line.split("|") for line in lines)}


def changed_to(text: str, current: str) -> str | None:
    """The language to which `text` moves a conversation that is known to be in `current`."""
    found = detect(text, LANGUAGES, current)
    return found.language if found and found.is_sentence and found.has_clear_lead else None


def score(label: str, texts: list[str]) -> Counter[str]:
    language, counts = base_language(label), Counter[str]()
    for text in texts:
        found = detect(text, LANGUAGES)
        counts["undecided" if found is None else "right" if found.language == language else "wrong"] += 1
        counts["switches"] += changed_to(text, "es" if language == "en" else "en") == language
        counts["false switches"] += changed_to(text, language) is not None
    return counts


def main() -> None:
    started = time.process_time()
    detect("hello", LANGUAGES)
    print(f"Loading: {time.process_time() - started:.2f} s")
    labelled = messages()
    neutral = labelled.pop("-")
    for label, texts in labelled.items():
        print(f"{label}, of {len(texts)}: {dict(score(label, texts))}")
    moved = [text for text in neutral if any(changed_to(text, current) for current in LANGUAGES)]
    print(f"Of {len(neutral)} names, numbers and single words, these changed a language: {moved}")
    every = [text for texts in labelled.values() for text in texts]
    started = time.process_time()
    for text in every:
        detect(text, LANGUAGES)
    print(f"One message: {(time.process_time() - started) / len(every) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
