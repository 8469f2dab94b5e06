"""Every kind of file that a release can hold.

The loader, the assembly, the editors, the review page and `zolva schema` all loop over this list.
Screens show files in this order, and hooks run in it. A kind that adds tools goes before `AGENTS`,
so that agents and policies can name them.
"""

from agents_app.engine.channels.file_kind import CHANNELS
from agents_app.engine.file_kinds import AnyKind
from agents_app.engine.file_kinds.agents import AGENTS, INSTRUCTIONS
from agents_app.engine.file_kinds.settings import SETTINGS
from agents_app.engine.knowledge.file_kind import ARTICLES
from agents_app.engine.procedures.file_kind import PROCEDURES
from evals_app.engine.file_kinds import COHORTS, PERSONAS, SYNTHETICS
from guardrails_app.engine.file_kinds import POLICIES, REDACTION

FILE_KINDS: list[AnyKind] = [
    INSTRUCTIONS,
    ARTICLES,
    AGENTS,
    PROCEDURES,
    POLICIES,
    REDACTION,
    COHORTS,
    SYNTHETICS,
    PERSONAS,
    CHANNELS,
    SETTINGS,
]
