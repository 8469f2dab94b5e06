from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    """What the stand-in recognises and says in one language."""

    #: Regular expressions by name. They are matched against `plain` text, from the start of a word.
    cues: dict[str, str]
    #: Templates for `str.format`, by name. Every language has the same names.
    phrases: dict[str, str]
    #: The names of the months, with spaces between them.
    months: str
    #: The words for small numbers.
    counts: dict[str, int]
    #: The Snowball stemmer for its words in Latin letters.
    stemmer: str
    #: The words that say nothing of a question's subject, as `plain` text without apostrophes.
    stop_words: str
    #: The usual word for something, and a regular expression for the other ways to say it.
    synonyms: dict[str, str]
    #: A word that an answer probably has, and the cue in the question that suggests it.
    hints: dict[str, str]
