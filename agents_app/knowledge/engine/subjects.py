"""Groups differently worded questions by the word stems that they share. It needs no model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from agents_app.engine.knowledge.search import words
from agents_app.engine.languages.vocabulary import written_form
from agents_app.knowledge.engine.personal_words import without_values

#: What a question is about: the key of each stem, and whether a question on any subject might have it.
Subject = frozenset[tuple[int, bool]]

#: Two subjects are grouped if their cosine is at least this. Sharing one word of two is not enough.
SIMILAR = 0.55
#: A stricter limit, for treating a new question as one that staff have already dismissed.
NEARLY_SAME = 0.8
_GENERAL_WEIGHT = 0.35
_MAX_STEMS = 16
#: These help a search, but as a question's only shared word they would join unrelated subjects.
_ASKING_WORDS = "offer provide sell available possible information question explain wondering interested cost"


class Reader:
    """Reads questions in a workspace's languages."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = list(dict.fromkeys(map(written_form, languages))) or ["en"]

    def language_of(self, text: str) -> str:
        return words.likeliest_language(text, self._languages)

    def subject(self, text: str, language: str | None) -> Subject:
        """Empty for a greeting, and for anything else that has only stop words."""
        stems = dict.fromkeys((key, is_general) for _word, key, is_general in self.stems(text, language))
        return frozenset(list(stems)[:_MAX_STEMS])

    def stems(self, text: str, language: str | None) -> Iterator[tuple[str, int, bool]]:
        """Each word that says something, with its stem's key and whether it is a general word."""
        form = written_form(language) if language else self.language_of(text)
        syllable = ""
        for token in words.tokens(without_values(text)):
            word = words.word(token, form)
            if word.kind == words.Kind.CONTENT:
                yield token, word.key, _is_general(token, form) or word.key in _asking_keys()
            elif word.kind == words.Kind.SYLLABLE and syllable:
                key = words.pair_key(words.word(syllable, form).key, word.key)
                yield syllable + token, key, _is_general(token, form)
            syllable = token if word.kind == words.Kind.SYLLABLE else ""


def _is_general(token: str, language: str) -> bool:
    return words.is_vague(token, language) or words.is_bank_word(token, language)


@lru_cache(maxsize=1)
def _asking_keys() -> frozenset[int]:
    return frozenset(words.word(each, "en").key for each in _ASKING_WORDS.split())


class SubjectIndex:
    """Finds, among the subjects added so far, the one that is most like another."""

    def __init__(self, subjects: Iterable[Subject] = ()) -> None:
        self._subjects: list[Subject] = []
        self._same: dict[Subject, Subject] = {}
        #: By stem: the position of each subject that has it, and the stem's weight in that subject.
        self._postings: defaultdict[tuple[int, bool], dict[int, float]] = defaultdict(dict)
        for subject in subjects:
            self.add(subject)

    def add(self, subject: Subject) -> None:
        if subject not in self._same:
            for stem, weight in _unit_weights(subject).items():
                self._postings[stem][len(self._subjects)] = weight
            self._subjects.append(subject)
            self._same[subject] = subject

    def nearest(self, subject: Subject, at_least: float) -> Subject | None:
        if subject in self._same or not self._subjects:
            return self._same.get(subject)
        weights = _unit_weights(subject)
        scores: dict[int, float] = {}
        # Rare stems first. Once the rest could not reach the limit alone, they only add to earlier matches.
        remaining = 1.0
        for stem in sorted(weights, key=lambda each: len(self._postings.get(each, ()))):
            weight, postings = weights[stem], self._postings.get(stem, {})
            positions = postings if remaining >= at_least**2 else postings.keys() & scores.keys()
            for position in positions:
                scores[position] = scores.get(position, 0) + weight * postings[position]
            remaining -= weight**2
        # Rounding makes equal scores tie, so that the earlier subject wins in every process.
        matches = [(-round(score, 6), position) for position, score in scores.items() if score >= at_least]
        return self._subjects[min(matches)[1]] if matches else None


def _unit_weights(subject: Subject) -> dict[tuple[int, bool], float]:
    weights = {stem: _GENERAL_WEIGHT if stem[1] else 1.0 for stem in subject}
    length = math.hypot(*weights.values())
    return {stem: weight / length for stem, weight in weights.items()}


def group(times_asked: Mapping[Subject, int]) -> dict[Subject, Subject]:
    """For each subject, the one that leads its group.

    A subject is compared only with leaders, so a chain of small differences cannot join unrelated questions.
    """
    frequency: Counter[tuple[int, bool]] = Counter()
    for subject, times in times_asked.items():
        frequency.update(dict.fromkeys(subject, times))

    def fitness_to_lead(subject: Subject) -> tuple[bool, int, int, int]:
        """A single word, such as "fee", would gather too much. After that, the most typical comes first."""
        specific = [frequency[stem] for stem in subject if not stem[1]]
        return len(specific) > 1, min(specific, default=0), times_asked[subject], -len(subject)

    leaders, leader_of = SubjectIndex(), {}
    for subject in sorted(times_asked, key=fitness_to_lead, reverse=True):
        leader = leaders.nearest(subject, SIMILAR)
        if leader is None:
            leaders.add(leader := subject)
        leader_of[subject] = leader
    return leader_of
