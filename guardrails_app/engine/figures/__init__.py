"""Finds the figures in a text, so that they can be compared by value and not by spelling.

`reading.py` is the place to start. It reads a reply, and `source.py` reads what may support one.
"""

from guardrails_app.engine.figures.figure import Figure, Kind
from guardrails_app.engine.figures.reading import Reader, load_words
from guardrails_app.engine.figures.source import Source

__all__ = ["Figure", "Kind", "Reader", "Source", "load_words"]
