"""Turns cosines into nearness, which means the same for every model and every help centre.

Unrelated texts have a cosine near 0 in one model and near 0.7 in another. The articles cannot show which,
since there may be only one, or all may be on the query's subject. So a few other texts are embedded too.
"""

import math

import numpy as np

from agents_app.engine.knowledge.search.index import Scores

#: They are on different subjects, so that no query is near most of them.
UNRELATED_TEXTS = (
    "Glaciers\n\nA glacier forms where snow builds up over centuries, and it carves the valley below.",
    "Lentil soup\n\nSoften an onion in oil, stir in the lentils, and simmer them until they are tender.",
    "The violin\n\nIts four strings are tuned in fifths. You can bow them or pluck them.",
    "Octopuses\n\nAn octopus has three hearts, and it hides by matching the colour of the rocks.",
    "Prime numbers\n\nEuclid proved that there is no largest prime.",
    "Pruning roses\n\nCut each stem above a bud in early spring, with clean shears.",
    "Saturn's rings\n\nThey are made of ice and dust. Galileo saw them through his telescope.",
)


def nearness_of(cosines: Scores) -> Scores:
    """`cosines` are of the passages, and then of `UNRELATED_TEXTS`. The result is of the passages.

    It is 0 for a passage that is as far from the query as an unrelated text, and 1 for the query itself.
    """
    count = len(cosines) - len(UNRELATED_TEXTS)
    unrelated = float(np.median(cosines[count:]))
    return (cosines[:count] - unrelated) / max(1 - unrelated, 0.01)


def is_near(nearness: Scores) -> bool:
    """Whether any passage is relevant by its meaning alone."""
    # The more passages there are, the nearer one of them comes to any query by chance.
    needed = min(0.2 + 0.075 * math.log10(len(nearness) or 1), 0.45)
    return bool((nearness >= needed).any())
